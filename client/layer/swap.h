#pragma once

#include <memory>
#include <vector>

#include <vulkan/vulkan_core.h>

#include "client/layer/shader_finder.h"

namespace shadercache::layer {

/// Copies the create infos of one call, with cached shaders in place of their code. The
/// application's structures are never modified. The copies last as long as this object.
class Swap {
 public:
  /// With no finder it copies nothing.
  explicit Swap(ShaderFinder* shaders) : shaders_(shaders) {}

  template <typename Info>
  const Info* Of(const Info* infos, uint32_t count) {
    if (count == 0 || shaders_ == nullptr) return infos;
    const auto copies = std::make_shared<std::vector<Info>>(infos, infos + count);
    kept_.push_back(copies);
    for (Info& copy : *copies) Rewrite(copy);
    return copies->data();
  }

 private:
  template <typename Info>
  void ReplaceCode(Info& info);

  void Rewrite(VkShaderModuleCreateInfo& info);
  void Rewrite(VkShaderCreateInfoEXT& info);
  void Rewrite(VkPipelineShaderStageCreateInfo& stage);
  void Rewrite(VkComputePipelineCreateInfo& info) { Rewrite(info.stage); }
  void Rewrite(VkGraphicsPipelineCreateInfo& info);
  void Rewrite(VkRayTracingPipelineCreateInfoKHR& info) {
    info.pStages = Of(info.pStages, info.stageCount);
  }
  const void* OfChain(const void* chain);
  template <typename Link>
  const void* OfLink(const void* link);

  ShaderFinder* const shaders_;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace shadercache::layer
