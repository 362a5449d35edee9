#include "proto/vulkan/structures.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace shadercache::vulkan {

HandleType HandleTypeOf(v1::PipelineObject::Kind kind) {
  using enum HandleType;
  constexpr std::array kTypes = {kSampler,    kSetLayout, kPipelineLayout, kModule,  kRenderPass,
                                 kRenderPass, kPipeline,  kPipeline,       kPipeline};
  return kTypes.at(kind - 1);
}

const Structure* FindStructure(VkStructureType type) {
  const auto found = std::ranges::find(kStructures, type, &Structure::type);
  return found == kStructures.end() || type == VK_STRUCTURE_TYPE_MAX_ENUM ? nullptr : &*found;
}

uint64_t LoadNumber(const void* place, size_t size) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t number = 0;
  size == sizeof(uint32_t) ? std::memcpy(&number, place, sizeof(uint32_t))
                           : std::memcpy(&number, place, size);
  return number;
}

}  // namespace shadercache::vulkan
