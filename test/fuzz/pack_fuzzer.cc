#include <cstdlib>
#include <cstring>

#include "storage/pack/decompress.h"
#include "storage/pack/reader.h"
#include "storage/pack/transcoding.h"
#include "test/fuzz/scratch_file.h"

namespace shadercache::pack {
namespace {

void CheckTranscoding(std::string_view bytes) {
  std::string module;
  for (const size_t limit : {bytes.size(), kMaxShaderBytes}) {
    if (Untranscode(bytes, limit, module) && module.size() > limit) std::abort();
    if (DecompressShader(bytes, nullptr, limit, module) && module.size() > limit) std::abort();
  }
  const std::string coded = Transcode(bytes);
  if (coded.size() > MaxTranscodedBytes(bytes.size())) std::abort();
  if (!Untranscode(coded, bytes.size(), module) || module != bytes) std::abort();
}

// No mutation would get past the header's checksum.
std::string WithSoundHeader(std::string bytes) {
  Header header;
  if (bytes.size() < sizeof(header)) return bytes;
  std::memcpy(&header, bytes.data(), sizeof(header));
  header.file_bytes = bytes.size();
  header.checksum = Checksum(header);
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

void ReadAll(const std::string& bytes) {
  static const testing::ScratchFile file;
  file.Write(bytes);
  const auto opened = Reader::Open(file.path());
  const auto* reader = std::get_if<std::unique_ptr<Reader>>(&opened);
  if (reader == nullptr) return;
  std::string buffer;
  (*reader)->Names();
  for (uint32_t entry = 0; entry < std::min((*reader)->size(), 16U); ++entry) {
    (*reader)->Read(entry, buffer);
    const std::string id = bytes.substr(sizeof(Header) + entry * sizeof(Entry), sizeof(ShortId));
    (*reader)->FindByName(id);
    if ((*reader)->FindById(id + id) >= (*reader)->size()) std::abort();
  }
}

}  // namespace
}  // namespace shadercache::pack

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace pack = shadercache::pack;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  pack::CheckTranscoding(bytes);
  pack::ReadAll(pack::WithSoundHeader(bytes));
  return 0;
}
