#include "proto/vulkan/json_writer.h"

#include <algorithm>
#include <cfloat>
#include <charconv>
#include <cmath>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "proto/valid_utf8.h"

namespace shadercache::vulkan {
namespace {

using enum Member::Type;
using enum Member::Shape;

class JsonWriter {
 public:
  JsonWriter(const Ignored& ignored, References& references)
      : ignored_(ignored), references_(references) {
    text_.reserve(2048);
  }

  std::string Write(const void* info) && {
    const Structure& structure = *FindStructure(static_cast<const VkBaseInStructure*>(info)->sType);
    WriteStructure(structure, static_cast<const char*>(info), /*is_link=*/structure.is_link);
    return std::move(text_);
  }

 private:
  bool IsIgnored(const void* place) const {
    return std::ranges::find(ignored_, place) != ignored_.end();
  }

  // Each value is followed by a comma, which the end of its list or object takes back.
  void Close(char bracket) {
    if (text_.back() == ',') text_.pop_back();
    text_ += bracket;
  }

  void WriteKey(const char* name) { text_.append(1, '"').append(name).append("\":"); }

  template <typename Number>
  void WriteNumber(Number number) {
    std::array<char, 24> digits;
    text_.append(digits.data(),
                 std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }

  // JSON has no infinity or NaN.
  void WriteFloat(float number) {
    number = std::isnan(number) ? 0 : std::clamp(number, -FLT_MAX, FLT_MAX);
    if (std::abs(number) < 1e9F && number == std::trunc(number))
      return WriteNumber(static_cast<int32_t>(number));
    absl::StrAppendFormat(&text_, "%.9g", number);
  }

  void WriteElement(const Member& member, const char* place) {
    const uint64_t bits =
        member.type == kStructure || IsIgnored(place) ? 0 : LoadNumber(place, member.size);
    switch (member.type) {
      case kSigned:
        return WriteNumber(static_cast<int32_t>(bits));
      case kFloat:
        return WriteFloat(std::bit_cast<float>(static_cast<uint32_t>(bits)));
      case kPipelineFlags:
        return WriteNumber(bits & ~kDroppedPipelineFlags);
      case kHandle: {
        const uint64_t name =
            IsIgnored(place) ? 0
                             : references_.NameOf(static_cast<HandleType>(member.detail), place);
        return absl::StrAppend(&text_, "\"", absl::Hex(name, absl::kZeroPad16), "\"");
      }
      case kStructure:
        return WriteStructure(kStructures[member.detail], place, /*is_link=*/false);
      default:
        return WriteNumber(bits);
    }
  }

  void WriteList(const Member& member, const char* elements, uint64_t count) {
    if (member.type == kBytes)
      return absl::StrAppend(&text_, "\"",
                             absl::Base64Escape({elements, static_cast<size_t>(count)}), "\"");
    text_ += '[';
    for (uint64_t i = 0; i < count; ++i) {
      WriteElement(member, elements + i * member.size);
      text_ += ',';
    }
    Close(']');
  }

  void WriteChain(const VkBaseInStructure* link) {
    const size_t start = text_.size();
    text_ += "\"pNext\":[";
    for (; link != nullptr; link = link->pNext) {
      if (IsIgnored(link) || std::ranges::count(kDroppedLinks, link->sType) > 0) continue;
      if (link->sType == VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO) {
        text_ +=
            references_.ConversionOf(*reinterpret_cast<const VkSamplerYcbcrConversionInfo*>(link));
      } else if (const Structure* structure = FindStructure(link->sType);
                 structure != nullptr && structure->is_link) {
        WriteStructure(*structure, reinterpret_cast<const char*>(link), /*is_link=*/true);
      } else {
        references_.NoteUnknownLink(link->sType);
      }
      text_ += ',';
    }
    if (text_.back() == '[') return text_.resize(start);
    Close(']');
    text_ += ',';
  }

  // A null pointer is left out, unless it is to an empty list.
  void WriteMember(const Structure& owner, const Member& member, const char* start) {
    const char* const place = start + member.offset;
    const bool is_pointer =
        member.type == kText || (member.shape != kValue && member.shape != kFixedArray);
    const char* const target = !is_pointer        ? place
                               : IsIgnored(place) ? nullptr
                                                  : *reinterpret_cast<const char* const*>(place);
    uint64_t count = member.shape == kFixedArray ? member.count : 1;
    if (member.shape == kArray || member.shape == kBitArray) {
      const Member& counter = owner.members[member.count];
      count =
          IsIgnored(start + counter.offset) ? 0 : LoadNumber(start + counter.offset, counter.size);
      if (member.shape == kBitArray) count = std::clamp<uint64_t>((count + 31) / 32, 1, 2);
    }
    if (target == nullptr && count > 0) return;
    if (!owner.is_bare_list) WriteKey(member.name);
    if (member.type == kText) {
      text_ += JsonString(ValidUtf8(target));
    } else {
      member.shape == kValue || member.shape == kPointer ? WriteElement(member, target)
                                                         : WriteList(member, target, count);
    }
    if (!owner.is_bare_list) text_ += ',';
  }

  void WriteStructure(const Structure& structure, const char* start, bool is_link) {
    if (structure.is_bare_list) return WriteMember(structure, structure.members.back(), start);
    text_ += '{';
    if (is_link) absl::StrAppend(&text_, "\"sType\":", static_cast<int>(structure.type), ",");
    for (const Member& member : structure.members) {
      // The chain that a link is in is written flat.
      if (member.type == kChain && !is_link && !IsIgnored(start + member.offset))
        WriteChain(reinterpret_cast<const VkBaseInStructure*>(start)->pNext);
      if (member.type != kChain) WriteMember(structure, member, start);
      if (member.type == kPipelineFlags && !is_link)
        text_ += R"("basePipelineHandle":"0000000000000000","basePipelineIndex":-1,)";
    }
    Close('}');
  }

  const Ignored& ignored_;
  References& references_;
  std::string text_;
};

}  // namespace

std::string WriteJson(const void* info, const Ignored& ignored, References& references) {
  return JsonWriter(ignored, references).Write(info);
}

std::string JsonString(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool is_plain =
        letter != '"' && letter != '\\' && static_cast<unsigned char>(letter) >= ' ';
    is_plain ? quoted.push_back(letter)
             : absl::StrAppend(&quoted, "\\u", absl::Hex(letter, absl::kZeroPad4));
  }
  return quoted + '"';
}

}  // namespace shadercache::vulkan
