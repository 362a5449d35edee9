#include "storage/fossilize.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <zlib.h>
#include <nlohmann/json.hpp>

#include "base/status_macros.h"
#include "proto/size_limits.h"

namespace shadercache::fossilize {
namespace {

// A word takes five bytes at most, or in base64 a little more.
constexpr size_t kMaxPayloadBytes = kMaxBlobBytes / 2 * 3;
// A module's description has only a few brackets and commas, so more are not worth parsing.
constexpr ptrdiff_t kMaxJsonBrackets = 64;
// Deflate cannot compress by more than this factor.
constexpr uint64_t kMaxDeflateRatio = 1032;
// Every known tag is a small number, so this starts every entry.
constexpr std::string_view kTagPrefix = "0000000000000000000000";
constexpr size_t kReadBytes = 64 << 10;

struct Module {
  uint64_t hash;
  std::string code;
};

// Reads a stream with as much lookahead as its caller needs, since a pipe cannot seek back.
class LookaheadReader {
 public:
  explicit LookaheadReader(std::istream& stream) : stream_(stream) {}

  uint64_t offset() const { return offset_; }

  // Returns the next `size` bytes, or fewer at the end. They last until the next call.
  std::string_view Peek(size_t size) {
    while (buffer_.size() - start_ < size && stream_) {
      buffer_.erase(0, std::exchange(start_, 0));
      const size_t old_size = buffer_.size();
      buffer_.resize(old_size + kReadBytes);
      buffer_.resize(old_size + stream_.read(&buffer_[old_size], kReadBytes).gcount());
    }
    return std::string_view(buffer_).substr(start_, size);
  }

  // The bytes must have been peeked at.
  void Skip(size_t size) {
    start_ += size;
    offset_ += size;
  }

 private:
  std::istream& stream_;
  std::string buffer_;
  size_t start_ = 0;
  uint64_t offset_ = 0;
};

absl::Status Damaged(const char* how) {
  return absl::InvalidArgumentError(absl::StrCat("it is damaged in the archive: ", how));
}

const Bytef* ZlibBytes(std::string_view text) {
  return reinterpret_cast<const Bytef*>(text.data());
}

// Whether the tag and the hash are hex digits, as far as `entry` goes.
bool StartsWithHex(std::string_view entry) {
  return std::ranges::all_of(entry.substr(0, offsetof(EntryHeader, stored_size)),
                             absl::ascii_isxdigit);
}

std::optional<EntryHeader> ParseEntryHeader(std::string_view entry) {
  if (entry.size() < sizeof(EntryHeader) || !StartsWithHex(entry)) return std::nullopt;
  EntryHeader header{};
  std::memcpy(&header, entry.data(), sizeof(header));
  return header;
}

bool HasKnownFormat(const EntryHeader& header) {
  return header.format == kRaw || header.format == kDeflate;
}

uint32_t TagOf(const EntryHeader& header) {
  uint32_t tag = 0;
  return absl::SimpleHexAtoi({header.tag.data(), header.tag.size()}, &tag) ? tag : kNoteTag - 1;
}

bool HasModuleTag(const EntryHeader& header) { return TagOf(header) == kModuleTag; }

// A whitelist's entries are empty, and a last-use file's hold a time.
bool IsNote(std::string_view payload) {
  return payload.empty() || payload.size() == sizeof(uint64_t);
}

// Moves on by at least one byte, to the next entry header. Returns false if the archive has none.
bool SkipToNextEntry(LookaheadReader& reader) {
  for (reader.Skip(1);; reader.Skip(1)) {
    const std::string_view next = reader.Peek(sizeof(EntryHeader));
    if (next.size() < sizeof(EntryHeader)) {
      reader.Skip(next.size());
      return false;
    }
    if (!next.starts_with(kTagPrefix)) continue;
    if (const auto header = ParseEntryHeader(next); header && HasKnownFormat(*header)) return true;
  }
}

// Inflates the stream that `stored` starts with, and shortens `stored` to that stream.
std::optional<std::string> Inflate(std::string_view& stored, size_t unpacked_size) {
  if (unpacked_size > kMaxDeflateRatio * stored.size()) return std::nullopt;
  std::string payload(unpacked_size, '\0');
  uLongf written = payload.size();
  uLong read = stored.size();
  const int result =
      uncompress2(reinterpret_cast<Bytef*>(payload.data()), &written, ZlibBytes(stored), &read);
  if (result != Z_OK || written != payload.size()) return std::nullopt;
  stored = stored.substr(0, read);
  return payload;
}

// Returns OutOfRange if `stored` is only the start of a payload whose header looks undamaged.
absl::StatusOr<std::string> Unpack(const EntryHeader& header, std::string_view stored) {
  if (!HasKnownFormat(header)) return Damaged("its format is not known");
  const bool is_short = stored.size() < header.stored_size;
  // A raw payload has its length twice, and a deflated one marks its own end.
  std::optional<std::string> payload =
      header.format == kRaw ? std::string(stored) : Inflate(stored, header.unpacked_size);
  if (header.format == kRaw ? header.stored_size != header.unpacked_size
                            : payload && stored.size() != header.stored_size) {
    return Damaged("its length is wrong");
  }
  if (is_short) return absl::OutOfRangeError("it is damaged in the archive: it is cut off");
  if (header.crc != 0 && crc32(0, ZlibBytes(stored), stored.size()) != header.crc)
    return Damaged("its checksum is wrong");
  if (!payload) return Damaged("it does not inflate");
  return *std::move(payload);
}

// Returns the payload of the entry at the reader's position, and does not move the reader.
absl::StatusOr<std::string> PeekPayload(LookaheadReader& reader, const EntryHeader& header) {
  if (std::max(header.stored_size, header.unpacked_size) > kMaxPayloadBytes)
    return absl::InvalidArgumentError("it is over 64 MiB, or its length is damaged");
  return Unpack(header, reader.Peek(sizeof(header) + header.stored_size).substr(sizeof(header)));
}

// Recognises a module whose tag is damaged, by the key that follows the version in its description.
bool LooksLikeModule(std::string_view payload) {
  return payload.substr(0, 64).find("\"shaderModules\":{\"") != std::string_view::npos;
}

absl::StatusOr<std::string> DecodeWords(std::string_view varints, uint64_t code_size) {
  std::string module;
  uint32_t word = 0;
  int shift = 0;
  for (const unsigned char byte : varints) {
    if (shift > 28 || module.size() >= code_size) return Damaged("its words are malformed");
    word |= uint32_t{byte & 0x7Fu} << shift;
    shift = (byte & 0x80) != 0 ? shift + 7 : 0;
    if (shift > 0) continue;
    module.append(reinterpret_cast<const char*>(&word), sizeof(word));
    word = 0;
  }
  if (shift > 0 || module.size() != code_size) return Damaged("its words are cut off");
  return module;
}

absl::StatusOr<Module> DecodeModule(std::string_view payload) {
  const std::string_view text = payload.substr(0, payload.find('\0'));
  const std::string_view binary = payload.substr(std::min(text.size() + 1, payload.size()));
  if (std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ','; }) >
      kMaxJsonBrackets)
    return Damaged("its description is malformed");
  try {
    const auto description = nlohmann::json::parse(text).at("shaderModules");
    if (!description.is_object() || description.size() != 1) return Damaged("it has no module");
    Module module{};
    if (!absl::SimpleHexAtoi(description.begin().key(), &module.hash))
      return Damaged("its hash is malformed");
    const nlohmann::json& fields = description.front();
    if (!fields.contains("varintOffset")) {
      if (absl::Base64Unescape(fields.at("code").get<std::string>(), &module.code)) return module;
      return Damaged("its code is not base64");
    }
    // Taking a reference throws for a fraction or a huge number, which `get` would convert.
    const auto size_of = [&](const char* name) {
      return fields.at(name).get_ref<const uint64_t&>();
    };
    const uint64_t offset = size_of("varintOffset");
    const uint64_t size = size_of("varintSize");
    const uint64_t code_size = size_of("codeSize");
    if (offset > binary.size() || size > binary.size() - offset || code_size > kMaxBlobBytes)
      return Damaged("its sizes are wrong");
    ASSIGN_OR_RETURN(module.code, DecodeWords(binary.substr(offset, size), code_size));
    return module;
  } catch (const nlohmann::json::exception&) {
    return Damaged("its description is malformed");
  }
}

absl::Status CheckFileHeader(std::string_view header) {
  if (header.size() < kFileHeaderBytes || !header.starts_with(kMagic))
    return absl::InvalidArgumentError("it is not a Fossilize archive");
  const int version = static_cast<unsigned char>(header.back());
  if (version == 5 || version == 6) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat("it is a Fossilize archive of version ", version,
                                               ", and only 5 and 6 are read"));
}

class ModuleReader {
 public:
  ModuleReader(std::istream& archive, const Visit& visit, const VisitOther& visit_other)
      : reader_(archive), visit_(visit), visit_other_(visit_other) {}

  absl::Status Run() {
    RETURN_IF_ERROR(CheckFileHeader(reader_.Peek(kFileHeaderBytes)));
    reader_.Skip(kFileHeaderBytes);
    for (;;) {
      const std::string_view next = reader_.Peek(sizeof(EntryHeader));
      // The archive ends here, or is cut off within a header.
      if (next.size() < sizeof(EntryHeader) && StartsWithHex(next)) return absl::OkStatus();
      const std::optional<EntryHeader> header = ParseEntryHeader(next);
      RETURN_IF_ERROR(header ? ReadEntry(*header) : SkipDamagedHeader());
    }
  }

 private:
  static std::string NameOfOffset(uint64_t offset) { return absl::StrCat("byte-", offset); }

  absl::Status GiveOther(uint32_t tag, const EntryHeader& header,
                         const absl::StatusOr<std::string_view>& payload) const {
    uint64_t hash = 0;
    return visit_other_ && absl::SimpleHexAtoi({header.hash.data(), header.hash.size()}, &hash)
               ? visit_other_(tag, hash, payload)
               : absl::OkStatus();
  }

  absl::Status SkipDamagedHeader() {
    const uint64_t start = reader_.offset();
    SkipToNextEntry(reader_);
    return visit_(NameOfOffset(start), absl::InvalidArgumentError(absl::StrCat(
                                           "the archive is damaged here, and ",
                                           reader_.offset() - start, " bytes cannot be read")));
  }

  absl::Status ReadEntry(const EntryHeader& header) {
    const absl::StatusOr<std::string> payload = PeekPayload(reader_, header);
    if (!payload.ok()) return SkipDamagedEntry(header, payload.status());
    reader_.Skip(sizeof(header) + header.stored_size);
    if (IsNote(*payload)) return GiveOther(kNoteTag, header, std::string_view());
    if (!HasModuleTag(header) && !LooksLikeModule(*payload))
      return GiveOther(TagOf(header), header, std::string_view(*payload));
    absl::StatusOr<Module> module = DecodeModule(*payload);
    if (!module.ok()) return visit_({header.hash.begin(), header.hash.end()}, module.status());
    // Of duplicates the first counts. The hash is the payload's, which the checksum covers.
    if (!seen_.insert(module->hash).second) return absl::OkStatus();
    return visit_(absl::StrCat(absl::Hex(module->hash, absl::kZeroPad16)), std::move(module->code));
  }

  // The entry's length cannot be trusted, so the next entry is searched for.
  absl::Status SkipDamagedEntry(const EntryHeader& header, const absl::Status& damage) {
    const uint64_t start = reader_.offset();
    const bool is_last = !SkipToNextEntry(reader_);
    if (is_last && absl::IsOutOfRange(damage)) return absl::OkStatus();
    const absl::Status error = absl::InvalidArgumentError(damage.message());
    if (HasModuleTag(header)) return visit_({header.hash.begin(), header.hash.end()}, error);
    RETURN_IF_ERROR(GiveOther(TagOf(header), header, error));
    // Damage that stays within another entry costs no module.
    if (reader_.offset() == start + sizeof(header) + header.stored_size) return absl::OkStatus();
    return visit_(NameOfOffset(start), error);
  }

  LookaheadReader reader_;
  const Visit& visit_;
  const VisitOther& visit_other_;
  absl::flat_hash_set<uint64_t> seen_;
};

}  // namespace

absl::Status ReadModules(std::istream& archive, const Visit& visit, const VisitOther& visit_other) {
  RETURN_IF_ERROR(ModuleReader(archive, visit, visit_other).Run());
  return archive.bad() ? absl::UnavailableError("it cannot be read to its end") : absl::OkStatus();
}

}  // namespace shadercache::fossilize
