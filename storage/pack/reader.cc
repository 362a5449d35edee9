#include "storage/pack/reader.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "storage/pack/decompress.h"

namespace shadercache::pack {
namespace {

uint64_t IndexBytes(const Header& header) {
  return NamesOffset(header.entries) + uint64_t{header.names} * sizeof(NameSlot) +
         header.name_list_bytes + header.dictionary_bytes;
}

// An id's first bytes, as a number that sorts as they do.
int64_t PrefixOf(const void* id) {
  const auto* bytes = static_cast<const unsigned char*>(id);
  return int64_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

// Returns a short range that holds every entry with that prefix. Ids are evenly distributed hashes,
// so this is an interpolation search, followed by an exponential one in both directions.
std::span<const Entry> NarrowByPrefix(std::span<const Entry> entries, int64_t prefix) {
  const auto count = static_cast<int64_t>(entries.size());
  if (count == 0) return entries;
  const auto prefix_at = [&](int64_t place) { return PrefixOf(entries[place].id.data()); };
  int64_t guess = prefix * count >> 32;
  for (int step = 0; step < 2; ++step)
    guess = std::clamp<int64_t>(guess + ((prefix - prefix_at(guess)) * count >> 32), 0, count - 1);
  int64_t first = guess;
  for (int64_t reach = 1; first > 0 && prefix_at(first - 1) >= prefix; reach *= 2)
    first = std::max<int64_t>(first - reach, 0);
  int64_t end = guess + 1;
  for (int64_t reach = 1; end < count && prefix_at(end) <= prefix; reach *= 2)
    end = std::min(end + reach, count);
  return entries.subspan(first, end - first);
}

}  // namespace

const char* Describe(OpenError error) {
  switch (error) {
    case OpenError::kUnreadable:
      return "it is missing, unreadable or empty";
    case OpenError::kNotAPack:
      return "it is not a shader pack, or was copied as text";
    case OpenError::kNewerVersion:
      return "it is a pack of a newer version than this reader";
    default:
      return "the pack is cut off or damaged";
  }
}

std::variant<std::unique_ptr<Reader>, OpenError> Reader::Open(const std::filesystem::path& path) {
  auto file = platform::MappedFile::Open(path, platform::MappedFile::Access::kRead);
  if (file == nullptr) return OpenError::kUnreadable;
  const std::string_view bytes = file->bytes();
  if (!bytes.starts_with({kMagic.data(), kMagic.size()})) return OpenError::kNotAPack;
  Header header;
  bytes.copy(reinterpret_cast<char*>(&header), sizeof(header));
  if (header.version > kVersion) return OpenError::kNewerVersion;
  if (header.checksum != Checksum(header) || header.file_bytes != bytes.size() ||
      IndexBytes(header) > bytes.size()) {
    return OpenError::kDamaged;
  }
  return std::unique_ptr<Reader>(new Reader(std::move(file), header));
}

Reader::Reader(std::unique_ptr<platform::MappedFile> file, const Header& header)
    : file_(std::move(file)), header_(header), checked_(header.entries) {
  const char* const start = file_->bytes().data();
  entries_ = {reinterpret_cast<const Entry*>(start + sizeof(Header)), header.entries};
  names_ = {reinterpret_cast<const NameSlot*>(start + NamesOffset(header.entries)), header.names};
  name_list_ = {start + NamesOffset(header.entries) + names_.size_bytes(), header.name_list_bytes};
  dictionary_bytes_ = {name_list_.data() + name_list_.size(), header.dictionary_bytes};
}

Reader::~Reader() { ZSTD_freeDDict(dictionary_); }

std::optional<uint32_t> Reader::FindById(std::string_view request_id) const {
  if (request_id.size() != 2 * sizeof(ShortId)) return std::nullopt;
  const auto order = [&](const Entry& entry) {
    return std::memcmp(entry.id.data(), request_id.data(), sizeof(ShortId));
  };
  const std::span<const Entry> near = NarrowByPrefix(entries_, PrefixOf(request_id.data()));
  const auto found = std::ranges::lower_bound(near, 0, {}, order);
  if (found == near.end() || order(*found) != 0) return std::nullopt;
  return &*found - entries_.data();
}

std::optional<uint32_t> Reader::FindByName(std::string_view name) const {
  for (const NameSlot& slot :
       std::ranges::equal_range(names_, HashOfName(name), {}, &NameSlot::hash)) {
    if (slot.entry < entries_.size() && slot.checksum == Checksum(entries_[slot.entry].id, name))
      return slot.entry;
  }
  return std::nullopt;
}

bool Reader::Unpack(std::string_view frame, std::string& buffer) const {
  std::call_once(dictionary_made_, [&] {
    dictionary_ = ZSTD_createDDict(dictionary_bytes_.data(), dictionary_bytes_.size());
  });
  return DecompressShader(frame, dictionary_, kMaxShaderBytes, buffer);
}

std::optional<std::string_view> Reader::Read(uint32_t entry, std::string& buffer) const {
  if (entry >= entries_.size()) return std::nullopt;
  const Entry& place = entries_[entry];
  const uint64_t offset = place.position * kAlignment;
  if (offset + place.stored_bytes > header_.file_bytes) return std::nullopt;
  std::string_view shader = file_->bytes().substr(offset, place.stored_bytes);
  if (compressed()) {
    if (!Unpack(shader, buffer)) return std::nullopt;
    shader = buffer;
  } else if (checked_[entry].load(std::memory_order_relaxed)) {
    return shader;
  }
  if (Checksum(place.id, shader) != place.checksum) return std::nullopt;
  checked_[entry].store(true, std::memory_order_relaxed);
  return shader;
}

std::optional<std::map<std::string, uint32_t>> Reader::Names() const {
  std::string list;
  if (!Decompress(name_list_, nullptr, list)) return std::nullopt;
  std::map<std::string, uint32_t> names;
  for (size_t at = 0; at < list.size();) {
    const std::string name = &list[at];
    const std::optional<uint32_t> entry = FindByName(name);
    if (!entry) return std::nullopt;
    names[name] = *entry;
    at += name.size() + 1;
  }
  if (names.size() != names_.size()) return std::nullopt;
  return names;
}

}  // namespace shadercache::pack
