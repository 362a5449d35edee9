#include "compiler/native/json_reader.h"

#include <cfloat>
#include <cstring>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "base/status_macros.h"

namespace shadercache::native {
namespace {

using vulkan::Member;
using vulkan::Structure;
using enum Member::Type;
using enum Member::Shape;

// A link can hold a structure that has links.
constexpr int kMaxDepth = 8;

absl::Status Malformed(const char* name, const char* wanted) {
  return absl::InvalidArgumentError(absl::StrCat("its ", name, " is not ", wanted));
}

template <typename Value>
absl::Status Store(char* place, Value value, size_t size = sizeof(Value)) {
  std::memcpy(place, static_cast<const void*>(&value), size);
  return absl::OkStatus();
}

uint64_t CountOf(const Structure& owner, const Member& list, const char* start) {
  const Member& counter = owner.members[list.count];
  return vulkan::LoadNumber(start + counter.offset, counter.size);
}

}  // namespace

char* JsonReader::Allocate(size_t bytes) {
  return reinterpret_cast<char*>(blocks_.emplace_back(bytes / sizeof(uint64_t) + 1).data());
}

absl::StatusOr<void*> JsonReader::Read(VkStructureType type, std::string_view text) {
  const Structure& structure = *vulkan::FindStructure(type);
  char* const start = Allocate(structure.size);
  RETURN_IF_ERROR(
      ReadStructure(structure, Json::parse(text, nullptr, /*allow_exceptions=*/false), start, 0));
  return start;
}

absl::Status JsonReader::ReadStructure(const Structure& structure, const Json& json, char* start,
                                       int depth) {
  if (structure.is_bare_list)
    return ReadMember(structure, structure.members.back(), json, start, depth);
  if (!json.is_object() || depth > kMaxDepth) return Malformed(structure.name, "a JSON object");
  if (structure.type != VK_STRUCTURE_TYPE_MAX_ENUM) RETURN_IF_ERROR(Store(start, structure.type));
  // A list sets its count, so lists come last.
  for (const bool lists : {false, true}) {
    for (const Member& member : structure.members) {
      const auto value = json.find(member.name);
      if (lists != (member.shape == kArray) || value == json.end()) continue;
      RETURN_IF_ERROR(ReadMember(structure, member, *value, start, depth));
    }
  }
  for (const Member& member : structure.members) {
    if (member.shape != kArray && member.shape != kPointer && member.type != kText) continue;
    const bool is_absent = *reinterpret_cast<void**>(start + member.offset) == nullptr;
    if (is_absent && !member.may_be_null &&
        (member.shape != kArray || CountOf(structure, member, start) > 0))
      return absl::InvalidArgumentError(
          absl::StrCat("its ", structure.name, " lacks ", member.name));
  }
  return absl::OkStatus();
}

absl::Status JsonReader::ReadMember(const Structure& owner, const Member& member, const Json& json,
                                    char* start, int depth) {
  char* const place = start + member.offset;
  if (member.type == kChain)
    return ReadChain(json, reinterpret_cast<VkBaseOutStructure*>(start), depth + 1);
  std::string bytes;
  if (member.type == kText || member.type == kBytes) {
    if (!json.is_string() ||
        (member.type == kBytes && !absl::Base64Unescape(json.get<std::string>(), &bytes)))
      return Malformed(member.name, member.type == kText ? "a text" : "base64");
    if (member.type == kText) bytes = json.get<std::string>();
  } else if (member.shape == kValue) {
    return ReadElement(member, json, place, depth);
  } else if (member.shape != kPointer &&
             (!json.is_array() || (member.shape == kFixedArray && json.size() != member.count))) {
    return Malformed(member.name, "a list of the right length");
  }
  const size_t count = json.is_string() ? bytes.size() : member.shape == kPointer ? 1 : json.size();
  if (member.shape == kArray) {
    // Lists that share a count must agree. An empty one stands for a null pointer.
    const bool has_sibling = std::ranges::any_of(owner.members, [&](const Member& other) {
      return other.shape == kArray && other.count == member.count &&
             *reinterpret_cast<void**>(start + other.offset) != nullptr;
    });
    if (has_sibling && count != 0 && count != CountOf(owner, member, start))
      return Malformed(member.name, "as long as the others");
    const Member& counter = owner.members[member.count];
    if (count == 0) return absl::OkStatus();
    RETURN_IF_ERROR(Store<uint64_t>(start + counter.offset, count, counter.size));
  }
  // A sample mask has up to two words, whatever the JSON says.
  char* const elements =
      member.shape == kFixedArray
          ? place
          : Allocate(std::max<size_t>(count, 2) * std::max<size_t>(member.size, 1));
  if (member.shape != kFixedArray) RETURN_IF_ERROR(Store(place, elements));
  if (member.type == kText || member.type == kBytes) {
    bytes.copy(elements, count);
    return absl::OkStatus();
  }
  for (size_t i = 0; i < count; ++i)
    RETURN_IF_ERROR(ReadElement(member, member.shape == kPointer ? json : json[i],
                                elements + i * member.size, depth));
  return absl::OkStatus();
}

absl::Status JsonReader::ReadElement(const Member& member, const Json& json, char* place,
                                     int depth) {
  if (member.type == kStructure)
    return ReadStructure(vulkan::kStructures[member.detail], json, place, depth + 1);
  if (member.type == kHandle) {
    uint64_t name = 0;
    if (!json.is_string() || !absl::SimpleHexAtoi(json.get_ref<const std::string&>(), &name))
      return Malformed(member.name, "a hash");
    ASSIGN_OR_RETURN(
        const uint64_t handle,
        name == 0 ? 0 : resolve_(static_cast<vulkan::HandleType>(member.detail), name));
    return Store(place, handle);
  }
  if (member.type == kFloat && json.is_number())
    return Store(place,
                 static_cast<float>(std::clamp<double>(json.get<double>(), -FLT_MAX, FLT_MAX)));
  if (!json.is_number_integer() && !json.is_boolean()) return Malformed(member.name, "a number");
  const uint64_t number =
      json.is_boolean() ? static_cast<uint64_t>(json.get<bool>()) : json.get<uint64_t>();
  if (member.type == kFloat) return Malformed(member.name, "a number");
  return Store(place,
               member.type == kPipelineFlags ? number & ~vulkan::kDroppedPipelineFlags : number,
               member.size);
}

absl::Status JsonReader::ReadChain(const Json& json, VkBaseOutStructure* last, int depth) {
  if (!json.is_array()) return Malformed("pNext", "a list");
  for (const Json& each : json) {
    const auto type = each.is_object() ? each.find("sType") : each.end();
    if (type == each.end() || !type->is_number_unsigned() || *type >= VK_STRUCTURE_TYPE_MAX_ENUM ||
        each.contains("pNext"))
      return Malformed("pNext", "a flat list of structures");
    const Structure* const structure = vulkan::FindStructure(type->get<VkStructureType>());
    if (structure == nullptr || !structure->is_link)
      return absl::UnimplementedError(absl::StrCat("it has a structure of sType ", type->dump(),
                                                   ", which this daemon does not know"));
    char* const link = Allocate(structure->size);
    RETURN_IF_ERROR(ReadStructure(*structure, each, link, depth));
    last = last->pNext = reinterpret_cast<VkBaseOutStructure*>(link);
  }
  return absl::OkStatus();
}

}  // namespace shadercache::native
