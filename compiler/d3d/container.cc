#include "compiler/d3d/container.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/d3d/bytes.h"
#include "compiler/d3d/checksum.h"
#include "proto/identity/input_kind.h"

namespace shadercache::d3d {
namespace {

// The header: the magic, the checksum, the version, the size and the number of parts. Their offsets
// follow. A part starts with its tag and its size.
constexpr size_t kChecksumAt = 4;
constexpr size_t kVersionAt = kChecksumAt + sizeof(Checksum);
constexpr size_t kHeaderBytes = 32;
constexpr size_t kPartHeaderBytes = 8;
constexpr uint32_t kVersion = 1;
constexpr uint32_t kMaxParts = 256;

// What fills the checksum of a container that is not signed.
constexpr std::pair<v1::D3dChecksum, char> kMarks[] = {{v1::D3D_CHECKSUM_UNSIGNED, 0},
                                                       {v1::D3D_CHECKSUM_BYPASS, 1},
                                                       {v1::D3D_CHECKSUM_PREVIEW_BYPASS, 2}};

constexpr std::string_view kStrippedTags[] = {"RDEF", "STAT", "SDBG", "SPDB",
                                              "ILDB", "ILDN", "PDBI", "SRCI"};

template <typename... Parts>
absl::Status Refuse(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("the Direct3D container ", parts...));
}

absl::Status CheckSize(size_t stated, size_t actual) {
  if (actual == stated) return absl::OkStatus();
  return Refuse(actual < stated ? "is cut off" : "is too long", ": its header says ", stated,
                " bytes, and it has ", actual,
                "; get it again, and treat it as binary, since converting line ends does this");
}

absl::StatusOr<v1::D3dChecksum> CheckChecksum(std::string_view bytes) {
  const std::string_view stated = bytes.substr(kChecksumAt, sizeof(Checksum));
  for (const auto& [kind, filler] : kMarks) {
    if (stated == std::string(sizeof(Checksum), filler)) return kind;
  }
  if (std::ranges::equal(stated, ChecksumOf(bytes.substr(kVersionAt))))
    return v1::D3D_CHECKSUM_SIGNED;
  return Refuse(
      "has a wrong checksum, so Direct3D would refuse it: it was damaged or edited after it was "
      "compiled; compile it again");
}

absl::StatusOr<std::vector<Part>> ReadParts(std::string_view bytes, uint32_t count) {
  if (count > kMaxParts) return Refuse("has ", count, " parts, and the limit is ", kMaxParts);
  Reader reader(bytes);
  std::vector<Part> parts;
  uint64_t used = kHeaderBytes + count * sizeof(uint32_t);
  for (uint32_t i = 0; i < count; ++i) {
    const uint64_t at = reader.Word(kHeaderBytes, i);
    parts.push_back({reader.Bytes(at, 4), reader.Bytes(at + kPartHeaderBytes, reader.Word(at, 1))});
    used += kPartHeaderBytes + parts.back().data.size();
    if (!reader.ok() || at < kHeaderBytes || used > bytes.size())
      return Refuse("is damaged: part ", i + 1, " of ", count, " does not fit in it");
  }
  return parts;
}

}  // namespace

const Part* Container::Find(std::initializer_list<std::string_view> tags) const {
  const auto found = std::ranges::find_first_of(parts, tags, {}, &Part::tag);
  return found == parts.end() ? nullptr : &*found;
}

absl::StatusOr<Container> Parse(std::string_view bytes) {
  if (!bytes.starts_with(kContainerMagic)) return Refuse("does not start with DXBC");
  if (bytes.size() < kHeaderBytes) return Refuse("is cut off inside its header");
  Reader header(bytes);
  if (header.Word(kVersionAt) != kVersion) return Refuse("has a damaged header");
  RETURN_IF_ERROR(CheckSize(header.Word(kVersionAt, 1), bytes.size()));
  Container container;
  ASSIGN_OR_RETURN(container.checksum, CheckChecksum(bytes));
  ASSIGN_OR_RETURN(container.parts, ReadParts(bytes, header.Word(kVersionAt, 2)));
  const auto programs = std::ranges::count_if(
      container.parts, [](const Part& part) { return Container{.parts = {part}}.code(); });
  if (programs > 1) return Refuse("holds more than one program");
  if (programs == 0 && container.Find({"RTS0"}) == nullptr)
    return Refuse("holds no shader or root signature; an effect or a DXBC library is not taken");
  return container;
}

std::string Serialize(const Container& container) {
  const size_t body_at = kHeaderBytes + container.parts.size() * sizeof(uint32_t);
  std::string offsets;
  std::string body;
  for (const Part& part : container.parts) {
    body.resize((body.size() + 3) / 4 * 4);
    offsets += WordBytes(body_at + body.size());
    body.append(part.tag).append(WordBytes(part.data.size())).append(part.data);
  }
  const std::string covered = absl::StrCat(WordBytes(kVersion), WordBytes(body_at + body.size()),
                                           WordBytes(container.parts.size()), offsets, body);
  Checksum checksum = ChecksumOf(covered);
  for (const auto& [kind, filler] : kMarks) {
    if (container.checksum == kind) checksum.fill(filler);
  }
  return std::string(kContainerMagic).append(checksum.data(), checksum.size()) + covered;
}

bool Strip(Container& container) {
  return std::erase_if(container.parts, [](const Part& part) {
           return std::ranges::count(kStrippedTags, part.tag) > 0;
         }) > 0;
}

}  // namespace shadercache::d3d
