#include "storage/fossilize.h"

#include <algorithm>
#include <cstring>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <zlib.h>
#include <nlohmann/json.hpp>

#include "base/status_macros.h"
#include "proto/size_limits.h"

namespace shadercache::fossilize {
namespace {

constexpr std::string_view kModuleTag = "000000000000000000000004";
constexpr uint32_t kRaw = 1;
constexpr uint32_t kDeflate = 2;
// A word takes five bytes at most, or in base64 a little more.
constexpr size_t kMaxPayloadBytes = kMaxBlobBytes / 2 * 3;
// A module's own is two levels deep, and far shorter, unless its code is in it.
constexpr ptrdiff_t kMaxJsonBrackets = 64;

struct EntryHeader {
  std::array<char, 24> tag;
  std::array<char, 16> hash;
  uint32_t stored_size;
  uint32_t format;
  uint32_t crc;
  uint32_t unpacked_size;
};

absl::Status Damaged(const char* how) {
  return absl::InvalidArgumentError(absl::StrCat("it is damaged in the archive: ", how));
}

const Bytef* BytesOf(const std::string& text) {
  return reinterpret_cast<const Bytef*>(text.data());
}

absl::StatusOr<std::string> Unpack(const EntryHeader& header, std::string stored) {
  if (header.crc != 0 && crc32(0, BytesOf(stored), stored.size()) != header.crc)
    return Damaged("its checksum is wrong");
  if (header.format == kRaw) return stored;
  if (header.format != kDeflate) return Damaged("its format is not known");
  std::string payload(header.unpacked_size, '\0');
  uLongf size = payload.size();
  if (uncompress(reinterpret_cast<Bytef*>(payload.data()), &size, BytesOf(stored), stored.size()) !=
          Z_OK ||
      size != payload.size()) {
    return Damaged("it does not inflate");
  }
  return payload;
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

absl::StatusOr<std::string> DecodeModule(std::string_view payload) {
  const std::string_view text = payload.substr(0, payload.find('\0'));
  const std::string_view binary = payload.substr(std::min(text.size() + 1, payload.size()));
  if (std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ','; }) >
      kMaxJsonBrackets)
    return Damaged("its description is malformed");
  try {
    const auto description = nlohmann::json::parse(text).at("shaderModules");
    if (!description.is_object() || description.size() != 1) return Damaged("it has no module");
    const nlohmann::json& fields = description.front();
    if (std::string module; !fields.contains("varintOffset")) {
      if (absl::Base64Unescape(fields.at("code").get<std::string>(), &module)) return module;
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
    return DecodeWords(binary.substr(offset, size), code_size);
  } catch (const nlohmann::json::exception&) {
    return Damaged("its description is malformed");
  }
}

absl::Status CheckHeader(std::istream& archive) {
  std::string header(16, '\0');
  if (!archive.read(header.data(), header.size()) || !header.starts_with(kMagic))
    return absl::InvalidArgumentError("it is not a Fossilize archive");
  const int version = static_cast<unsigned char>(header.back());
  if (version == 5 || version == 6) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat("it is a Fossilize archive of version ", version,
                                               ", and only 5 and 6 are read"));
}

}  // namespace

absl::Status ReadModules(std::istream& archive, const Visit& visit) {
  RETURN_IF_ERROR(CheckHeader(archive));
  absl::flat_hash_set<uint64_t> seen;
  for (EntryHeader header{}; archive.read(reinterpret_cast<char*>(&header), sizeof(header));) {
    if (!std::ranges::all_of(header.tag, absl::ascii_isxdigit) ||
        !std::ranges::all_of(header.hash, absl::ascii_isxdigit)) {
      return absl::InvalidArgumentError("the archive is damaged, and its rest cannot be read");
    }
    const std::string hash(header.hash.begin(), header.hash.end());
    const bool is_wanted = std::ranges::equal(header.tag, kModuleTag) &&
                           seen.insert(std::stoull(hash, nullptr, 16)).second;
    if (!is_wanted || std::max(header.stored_size, header.unpacked_size) > kMaxPayloadBytes) {
      archive.ignore(header.stored_size);
      if (is_wanted) RETURN_IF_ERROR(visit(hash, absl::InvalidArgumentError("it is over 64 MiB")));
      continue;
    }
    std::string stored(header.stored_size, '\0');
    if (!archive.read(stored.data(), stored.size())) break;
    const absl::StatusOr<std::string> payload = Unpack(header, std::move(stored));
    RETURN_IF_ERROR(visit(hash, payload.ok() ? DecodeModule(*payload) : payload));
  }
  return archive.bad() ? absl::UnavailableError("it cannot be read to its end") : absl::OkStatus();
}

}  // namespace shadercache::fossilize
