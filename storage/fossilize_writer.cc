#include "storage/fossilize_writer.h"

#include <zlib.h>

#include <bit>
#include <cstring>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "storage/fossilize_format.h"

namespace shadercache::fossilize {
namespace {

constexpr size_t kEntryNameBytes = offsetof(EntryHeader, stored_size);

std::string EntryName(uint32_t tag, uint64_t hash) {
  return absl::StrCat("00000000", absl::Hex(tag, absl::kZeroPad16),
                      absl::Hex(hash, absl::kZeroPad16));
}

absl::Status SystemError() {
  return absl::UnavailableError(std::generic_category().message(errno));
}

}  // namespace

absl::StatusOr<Writer> Writer::Open(const std::filesystem::path& path) {
  const std::string file_header = std::string(kMagic).append(3, '\0') + '\6';
  Writer writer;
  size_t whole_bytes = 0;
  size_t file_bytes = 0;
  if (const auto file = platform::MappedFile::Open(path, platform::MappedFile::Access::kRead)) {
    const std::string_view bytes = file->bytes();
    if (!bytes.starts_with(file_header))
      return absl::InvalidArgumentError(
          "the file is there already, and is no Fossilize archive of version 6");
    file_bytes = bytes.size();
    EntryHeader header{};
    for (whole_bytes = kFileHeaderBytes; file_bytes - whole_bytes >= sizeof(header);
         whole_bytes += sizeof(header) + header.stored_size) {
      std::memcpy(&header, &bytes[whole_bytes], sizeof(header));
      if (!bytes.substr(whole_bytes).starts_with("00000000") ||
          (header.format == kRaw && header.stored_size != header.unpacked_size))
        return absl::InvalidArgumentError("the archive is damaged");
      if (header.stored_size > file_bytes - whole_bytes - sizeof(header)) break;
      writer.names_.emplace(bytes.substr(whole_bytes, kEntryNameBytes));
    }
  }
  // A game that crashes leaves half an entry, behind which no reader would find the next.
  std::error_code error;
  if (whole_bytes < file_bytes) resize_file(path, whole_bytes, error);
  if (error) return absl::UnavailableError(error.message());
  writer.file_ = platform::OpenFileToAppend(path);
  if (writer.file_ == nullptr) return SystemError();
  if (file_bytes == 0) RETURN_IF_ERROR(writer.Append(file_header));
  return writer;
}

// One write, so that another process's entry cannot come between.
absl::Status Writer::Append(std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size() ? absl::OkStatus()
                                                                                 : SystemError();
}

absl::Status Writer::Add(uint32_t tag, uint64_t hash, std::string_view payload) {
  std::string entry = EntryName(tag, hash);
  if (!names_.insert(entry).second) return absl::OkStatus();
  const auto size = static_cast<uint32_t>(payload.size());
  const std::array<uint32_t, 4> fields = {
      size, kRaw,
      static_cast<uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(payload.data()), size)), size};
  return Append(
      entry.append(reinterpret_cast<const char*>(fields.data()), sizeof(fields)).append(payload));
}

absl::Status Writer::AddObject(uint32_t tag, const char* key, uint64_t hash,
                               std::string_view json) {
  if (names_.contains(EntryName(tag, hash))) return absl::OkStatus();
  return Add(tag, hash,
             absl::StrCat(R"({"version":6,")", key, "\":{\"", absl::Hex(hash, absl::kZeroPad16),
                          "\":", std::string(json), "}}"));
}

absl::Status Writer::AddLink(uint64_t application, uint32_t tag, uint64_t hash) {
  return Add(kLinkTag, std::rotl(application, 1) ^ hash,
             absl::StrCat(R"({"version":6,"link":{"application":")",
                          absl::Hex(application, absl::kZeroPad16), R"(","tag":)", tag,
                          R"(,"hash":")", absl::Hex(hash, absl::kZeroPad16), "\"}}"));
}

absl::Status Writer::AddModule(uint64_t hash, std::string_view spirv) {
  if (names_.contains(EntryName(kModuleTag, hash))) return absl::OkStatus();
  std::string varints;
  for (size_t at = 0; at + sizeof(uint32_t) <= spirv.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, &spirv[at], sizeof(word));
    for (; word >= 0x80; word >>= 7) varints += static_cast<char>(word | 0x80);
    varints += static_cast<char>(word);
  }
  return Add(kModuleTag, hash,
             absl::StrCat(R"({"version":6,"shaderModules":{")", absl::Hex(hash, absl::kZeroPad16),
                          R"(":{"varintOffset":0,"varintSize":)", varints.size(), ",\"codeSize\":",
                          spirv.size(), ",\"flags\":0}}}", std::string(1, '\0'), varints));
}

}  // namespace shadercache::fossilize
