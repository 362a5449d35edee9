#include "client/layer/swap.h"

#include "client/layer/ignored_state.h"

namespace shadercache::layer {

template <typename Info>
void Swap::ReplaceCode(Info& info) {
  shc::Result cached = shaders_->Find(info.pCode, info.codeSize);
  if (cached == nullptr) return;
  info.pCode = static_cast<const uint32_t*>(cached->data);
  info.codeSize = cached->size;
  kept_.emplace_back(std::move(cached));
}

void Swap::Rewrite(VkShaderModuleCreateInfo& info) { ReplaceCode(info); }

void Swap::Rewrite(VkShaderCreateInfoEXT& info) {
  if (info.codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT) ReplaceCode(info);
}

void Swap::Rewrite(VkPipelineShaderStageCreateInfo& stage) {
  if (stage.module == VK_NULL_HANDLE) stage.pNext = OfChain(stage.pNext);
}

void Swap::Rewrite(VkGraphicsPipelineCreateInfo& info) {
  if (HasStages(info)) info.pStages = Of(info.pStages, info.stageCount);
}

template <typename Link>
const void* Swap::OfLink(const void* link) {
  const auto copy = std::make_shared<Link>(*static_cast<const Link*>(link));
  kept_.push_back(copy);
  copy->pNext = const_cast<void*>(OfChain(copy->pNext));
  return copy.get();
}

// Each link before the code must be copied too. One of unknown size cannot be, and then the code
// stays as it is.
const void* Swap::OfChain(const void* chain) {
  if (chain == nullptr) return nullptr;
  switch (static_cast<const VkBaseInStructure*>(chain)->sType) {
    case VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO:
      return Of(static_cast<const VkShaderModuleCreateInfo*>(chain), 1);
    case VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT:
      return OfLink<VkDebugUtilsObjectNameInfoEXT>(chain);
    case VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT:
      return OfLink<VkPipelineRobustnessCreateInfoEXT>(chain);
    case VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT:
      return OfLink<VkPipelineShaderStageModuleIdentifierCreateInfoEXT>(chain);
    case VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO:
      return OfLink<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo>(chain);
    case VK_STRUCTURE_TYPE_SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT:
      return OfLink<VkShaderModuleValidationCacheCreateInfoEXT>(chain);
    default:
      return chain;
  }
}

}  // namespace shadercache::layer
