#pragma once

// Which parts of a create info Vulkan ignores, so that a game may leave garbage in them.

#include <absl/functional/function_ref.h>

#include "client/layer/object.h"
#include "proto/vulkan/json_writer.h"

namespace shadercache::layer {

/// Null for a handle that is not known.
using FindObject = absl::FunctionRef<SharedObject(vulkan::HandleType, uint64_t handle)>;

/// From the chain, if that has them.
template <typename Info>
uint64_t PipelineFlagsOf(const Info& info) {
  const auto* const flags = vulkan::FindLink<VkPipelineCreateFlags2CreateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO);
  return flags != nullptr ? flags->flags : info.flags;
}

/// A library of only the vertex input or the fragment output ignores them.
bool HasStages(const VkGraphicsPipelineCreateInfo& info);

struct GraphicsState {
  vulkan::Ignored ignored;
  bool discards = false;
};
/// `blends_coherently` is the feature advancedBlendCoherentOperations.
GraphicsState StateOf(const VkGraphicsPipelineCreateInfo& info, bool blends_coherently,
                      FindObject find);

vulkan::Ignored IgnoredIn(const VkDescriptorSetLayoutCreateInfo& info);

}  // namespace shadercache::layer
