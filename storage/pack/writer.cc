#include "storage/pack/writer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <zdict.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "storage/pack/format.h"
#include "storage/pack/transcoding.h"

namespace shadercache::pack {
namespace {

constexpr int kLevel = 19;
// The dictionary grows with the transcoded shaders, up to a limit.
constexpr size_t kBytesPerDictionaryByte = 40;
constexpr size_t kMaxDictionaryBytes = 112 << 10;
// zstd advises samples of 100 times the dictionary's size.
constexpr size_t kMaxTrainingBytes = 100 * kMaxDictionaryBytes;

// Empty if there is too little to learn from.
std::string TrainDictionary(const std::vector<std::string>& coded) {
  size_t total = 0;
  for (const std::string& each : coded) total += each.size();
  std::string samples;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < coded.size(); i += total / kMaxTrainingBytes + 1) {
    samples += coded[i];
    sizes.push_back(coded[i].size());
  }
  std::string dictionary(std::min(total / kBytesPerDictionaryByte, kMaxDictionaryBytes), '\0');
  const size_t size = ZDICT_trainFromBuffer(dictionary.data(), dictionary.size(), samples.data(),
                                            sizes.data(), sizes.size());
  dictionary.resize(ZDICT_isError(size) != 0 ? 0 : size);
  return dictionary;
}

void CompressEach(std::vector<std::string>& blobs, const std::string& dictionary) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_dictIDFlag, 0);
  ZSTD_CCtx_loadDictionary(context.get(), dictionary.data(), dictionary.size());
  for (std::string& blob : blobs) {
    std::string frame(ZSTD_compressBound(blob.size()), '\0');
    frame.resize(
        ZSTD_compress2(context.get(), frame.data(), frame.size(), blob.data(), blob.size()));
    blob = std::move(frame);
  }
}

struct Contents {
  std::vector<Entry> entries;
  // For each entry, its place in `blobs`.
  std::vector<size_t> blob_numbers;
  std::vector<std::string> blobs;
  std::vector<NameSlot> names;
  std::string name_list;
  std::string dictionary;
};

absl::Status ListNames(std::vector<Shader>& shaders, Contents& contents) {
  std::ranges::sort(shaders, {}, &Shader::name);
  std::vector<std::string> list(1);
  for (size_t i = 0; i < shaders.size(); ++i) {
    const std::string& name = shaders[i].name;
    if (name.find('\0') != std::string::npos || (i > 0 && name == shaders[i - 1].name)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the name ", name, " is repeated, or holds a zero byte"));
    }
    list[0] += name + '\0';
  }
  CompressEach(list, "");
  contents.name_list = std::move(list[0]);
  return absl::OkStatus();
}

absl::Status ListEntries(std::vector<Shader>& shaders, Contents& contents) {
  // Strings compare as unsigned bytes, which is the order that the reader searches in.
  std::ranges::stable_sort(shaders, {},
                           [](const Shader& shader) { return shader.request_id.view(); });
  absl::flat_hash_map<std::string_view, size_t> blob_numbers;
  for (const Shader& shader : shaders) {
    ShortId id;
    std::memcpy(id.data(), shader.request_id.view().data(), id.size());
    const auto [blob, is_new] = blob_numbers.try_emplace(shader.bytes, contents.blobs.size());
    if (is_new) contents.blobs.push_back(shader.bytes);
    if (contents.entries.empty() || contents.entries.back().id != id) {
      contents.entries.push_back({.id = id, .checksum = Checksum(id, shader.bytes)});
      contents.blob_numbers.push_back(blob->second);
    } else if (contents.blob_numbers.back() != blob->second) {
      return absl::InvalidArgumentError(
          absl::StrCat(shader.name, " has the request id of a different shader"));
    }
    contents.names.push_back({HashOfName(shader.name),
                              static_cast<uint32_t>(contents.entries.size() - 1),
                              Checksum(id, shader.name)});
  }
  std::ranges::stable_sort(contents.names, {}, &NameSlot::hash);
  return absl::OkStatus();
}

template <typename T>
std::string_view BytesOf(const T* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

absl::StatusOr<std::string> LayOut(Contents& contents, const Digest& fingerprint, bool compressed,
                                   bool proved, uint16_t journal_loss_id) {
  std::string file(NamesOffset(contents.entries.size()), '\0');
  file.append(BytesOf(contents.names.data(), contents.names.size()))
      .append(contents.name_list)
      .append(contents.dictionary);
  std::vector<uint32_t> positions;
  for (const std::string& blob : contents.blobs) {
    const uint64_t position = (file.size() + kAlignment - 1) / kAlignment;
    if (position > UINT32_MAX) return absl::InvalidArgumentError("a pack can hold at most 16 GiB");
    positions.push_back(position);
    file.resize(position * kAlignment);
    file += blob;
  }
  for (size_t i = 0; i < contents.entries.size(); ++i) {
    contents.entries[i].position = positions[contents.blob_numbers[i]];
    contents.entries[i].stored_bytes = contents.blobs[contents.blob_numbers[i]].size();
  }
  Header header{.compressed = compressed ? 1U : 0U,
                .file_bytes = file.size(),
                .entries = static_cast<uint32_t>(contents.entries.size()),
                .names = static_cast<uint32_t>(contents.names.size()),
                .name_list_bytes = static_cast<uint32_t>(contents.name_list.size()),
                .dictionary_bytes = static_cast<uint32_t>(contents.dictionary.size())};
  header.proved = proved ? 1 : 0;
  header.journal_loss_id = journal_loss_id;
  std::ranges::copy(fingerprint.view(), header.fingerprint.begin());
  header.checksum = Checksum(header);
  std::ranges::copy(BytesOf(&header, 1), file.begin());
  std::ranges::copy(BytesOf(contents.entries.data(), contents.entries.size()),
                    file.begin() + sizeof(header));
  return file;
}

}  // namespace

absl::StatusOr<std::string> Write(std::vector<Shader> shaders, const Digest& fingerprint,
                                  bool compress, uint16_t journal_loss_id) {
  const bool proved = std::ranges::all_of(shaders, &Shader::is_proved);
  Contents contents;
  absl::Status listed = ListNames(shaders, contents);
  if (listed.ok()) listed = ListEntries(shaders, contents);
  if (!listed.ok()) return listed;
  if (compress) {
    for (std::string& blob : contents.blobs) blob = Transcode(blob);
    contents.dictionary = TrainDictionary(contents.blobs);
    CompressEach(contents.blobs, contents.dictionary);
  }
  return LayOut(contents, fingerprint, compress, proved, journal_loss_id);
}

}  // namespace shadercache::pack
