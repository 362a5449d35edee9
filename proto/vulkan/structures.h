#pragma once

// Vulkan's create infos, member by member, so that one function can write them all and one can
// read them. generate.py makes the tables from vk.xml.

#include <vulkan/vulkan_core.h>

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "shadercache/v1/pipelines.pb.h"

namespace shadercache::vulkan {

enum class HandleType : uint8_t {
  kSampler,
  kSetLayout,
  kPipelineLayout,
  kModule,
  kRenderPass,
  kPipeline,
  kYcbcrConversion
};

/// The type of the handle of an object of that kind.
HandleType HandleTypeOf(v1::PipelineObject::Kind kind);

struct Member {
  enum class Type : uint8_t {
    kUnsigned,
    kSigned,
    kFloat,
    kPipelineFlags,
    kHandle,
    kStructure,
    kText,
    kBytes,
    kChain
  };
  enum class Shape : uint8_t {
    kValue,
    /// It has `count` elements.
    kFixedArray,
    /// It points to one element.
    kPointer,
    /// It points to as many elements as the member at position `count` says.
    kArray,
    /// Likewise, but that member counts bits.
    kBitArray,
  };

  /// Its key in Fossilize's JSON.
  const char* name;
  uint16_t offset;
  Type type;
  /// Of one element.
  uint16_t size;
  /// A `HandleType`, or a position in `kStructures`.
  uint16_t detail;
  Shape shape;
  uint16_t count;
  bool may_be_null;
};

struct Structure {
  const char* name;
  /// VK_STRUCTURE_TYPE_MAX_ENUM if it has none.
  VkStructureType type;
  uint16_t size;
  std::span<const Member> members;
  /// Whether it can be in a chain.
  bool is_link;
  /// Fossilize writes only its last member.
  bool is_bare_list;
};

/// A feature that drivers compile differently by, and a structure that has it.
struct KeyFeature {
  const char* name;
  VkStructureType type;
  uint16_t offset;
  /// Whether Fossilize records it under this structure.
  bool is_in_captures;
};

extern const std::span<const Structure> kStructures;
/// Links of a chain that a description leaves out.
extern const std::span<const VkStructureType> kDroppedLinks;
extern const std::span<const KeyFeature> kKeyFeatures;

/// Null if descriptions cannot hold it.
const Structure* FindStructure(VkStructureType type);

/// These flags say how a game waits for a pipeline or derives it, and are no part of a description.
inline constexpr uint64_t kDroppedPipelineFlags =
    VK_PIPELINE_CREATE_DERIVATIVE_BIT | VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT |
    VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT;

/// Reads an unsigned number of `size` bytes.
uint64_t LoadNumber(const void* place, size_t size);

/// The first link of that type in a chain, or null.
template <typename Link>
const Link* FindLink(const void* chain, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const Link*>(link);
}

/// A handle that is not dispatchable, as a number.
template <typename Handle>
uint64_t BitsOf(Handle handle) {
  return std::bit_cast<uint64_t>(handle);
}

}  // namespace shadercache::vulkan
