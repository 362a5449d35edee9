#include "client/layer/ignored_state.h"

#include <algorithm>
#include <span>

namespace shadercache::layer {
namespace {

using vulkan::FindLink;

// A list in a link, which is ignored while that state is dynamic.
struct DynamicList {
  VkDynamicState state;
  VkStructureType link;
  size_t offset;
};
constexpr std::array<DynamicList, 6> kDynamicLists = {
    {{VK_DYNAMIC_STATE_VIEWPORT_W_SCALING_NV,
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_W_SCALING_STATE_CREATE_INFO_NV,
      offsetof(VkPipelineViewportWScalingStateCreateInfoNV, pViewportWScalings)},
     {VK_DYNAMIC_STATE_EXCLUSIVE_SCISSOR_NV,
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_EXCLUSIVE_SCISSOR_STATE_CREATE_INFO_NV,
      offsetof(VkPipelineViewportExclusiveScissorStateCreateInfoNV, pExclusiveScissors)},
     {VK_DYNAMIC_STATE_VIEWPORT_SHADING_RATE_PALETTE_NV,
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_SHADING_RATE_IMAGE_STATE_CREATE_INFO_NV,
      offsetof(VkPipelineViewportShadingRateImageStateCreateInfoNV, pShadingRatePalettes)},
     {VK_DYNAMIC_STATE_DEPTH_CLAMP_RANGE_EXT,
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_DEPTH_CLAMP_CONTROL_CREATE_INFO_EXT,
      offsetof(VkPipelineViewportDepthClampControlCreateInfoEXT, pDepthClampRange)},
     {VK_DYNAMIC_STATE_COVERAGE_MODULATION_TABLE_NV,
      VK_STRUCTURE_TYPE_PIPELINE_COVERAGE_MODULATION_STATE_CREATE_INFO_NV,
      offsetof(VkPipelineCoverageModulationStateCreateInfoNV, pCoverageModulationTable)},
     {VK_DYNAMIC_STATE_DISCARD_RECTANGLE_EXT,
      VK_STRUCTURE_TYPE_PIPELINE_DISCARD_RECTANGLE_STATE_CREATE_INFO_EXT,
      offsetof(VkPipelineDiscardRectangleStateCreateInfoEXT, pDiscardRectangles)}}};

std::span<const VkPipeline> LibrariesOf(const VkGraphicsPipelineCreateInfo& info) {
  const auto* const list = FindLink<VkPipelineLibraryCreateInfoKHR>(
      info.pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
  return list == nullptr ? std::span<const VkPipeline>()
                         : std::span(list->pLibraries, list->libraryCount);
}

// Those that the create info itself gives.
VkGraphicsPipelineLibraryFlagsEXT SubsetsOf(const VkGraphicsPipelineCreateInfo& info) {
  if (const auto* const given = FindLink<VkGraphicsPipelineLibraryCreateInfoEXT>(
          info.pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT))
    return given->flags;
  return LibrariesOf(info).empty() &&
                 (PipelineFlagsOf(info) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) == 0
             ? ~VkFlags{0}
             : 0;
}

// Follows "Graphics Pipelines" in Vulkan's specification, which divides a pipeline's state into
// four subsets.
class GraphicsRules {
 public:
  GraphicsRules(const VkGraphicsPipelineCreateInfo& info, FindObject find) : info_(info) {
    const VkFlags subsets = SubsetsOf(info);
    has_geometry_ = (subsets & VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT) != 0;
    has_fragment_ = (subsets & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT) != 0;
    has_output_ = (subsets & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT) != 0;
    if (Use(info.pStages, HasStages(info))) {
      for (const auto& stage : std::span(info.pStages, info.stageCount)) stages_ |= stage.stage;
    } else {
      state_.ignored.push_back(&info.stageCount);
    }
    has_input_ = (subsets & VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT) != 0 &&
                 (stages_ & VK_SHADER_STAGE_MESH_BIT_EXT) == 0;
    state_.discards = Use(info.pRasterizationState, has_geometry_) &&
                      info.pRasterizationState->rasterizerDiscardEnable != VK_FALSE &&
                      !IsDynamic(VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE);
    for (VkPipeline handle : LibrariesOf(info)) {
      const SharedObject library = find(vulkan::HandleType::kPipeline, vulkan::BitsOf(handle));
      state_.discards = state_.discards || (library != nullptr && library->discards);
    }
    const SharedObject pass =
        find(vulkan::HandleType::kRenderPass, vulkan::BitsOf(info.renderPass));
    if (pass != nullptr && info.subpass < pass->subpasses.size())
      attachments_ = pass->subpasses[info.subpass];
  }

  GraphicsState Apply(bool blends_coherently) && {
    Use(info_.pVertexInputState, has_input_ && !IsDynamic(VK_DYNAMIC_STATE_VERTEX_INPUT_EXT));
    Use(info_.pInputAssemblyState, has_input_);
    Use(info_.pTessellationState,
        has_geometry_ && (stages_ & VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT) != 0);
    IgnoreDynamicLists(info_.pNext);
    ApplyToRendering();
    const bool rasterizes = !state_.discards;
    if (const auto* const viewport = info_.pViewportState;
        Use(info_.pViewportState, has_geometry_ && rasterizes)) {
      Use(viewport->pViewports, !IsDynamic(VK_DYNAMIC_STATE_VIEWPORT) &&
                                    !IsDynamic(VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT));
      Use(viewport->pScissors,
          !IsDynamic(VK_DYNAMIC_STATE_SCISSOR) && !IsDynamic(VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT));
      IgnoreDynamicLists(viewport->pNext);
    }
    if (Use(info_.pMultisampleState, (has_fragment_ || has_output_) && rasterizes))
      ApplyToSamples(*info_.pMultisampleState);
    Use(info_.pDepthStencilState, has_fragment_ && rasterizes && attachments_.has_depth);
    if (Use(info_.pColorBlendState, has_output_ && rasterizes && attachments_.has_colour))
      Use(info_.pColorBlendState->pAttachments,
          !IsDynamic(VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT) ||
              !IsDynamic(VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT) ||
              !IsDynamic(VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT) ||
              (blends_coherently && !IsDynamic(VK_DYNAMIC_STATE_COLOR_BLEND_ADVANCED_EXT)));
    return std::move(state_);
  }

 private:
  // Returns whether the pointer may be followed.
  template <typename Target>
  bool Use(Target* const& pointer, bool is_used) {
    if (!is_used && pointer != nullptr)
      state_.ignored.push_back(static_cast<const void*>(&pointer));
    return is_used && pointer != nullptr;
  }

  bool IsDynamic(VkDynamicState state) const {
    const VkPipelineDynamicStateCreateInfo* const dynamic = info_.pDynamicState;
    return dynamic != nullptr &&
           std::ranges::count(std::span(dynamic->pDynamicStates, dynamic->dynamicStateCount),
                              state) > 0;
  }

  void IgnoreDynamicLists(const void* chain) {
    for (const DynamicList& list : kDynamicLists) {
      if (const char* const link = FindLink<char>(chain, list.link);
          link != nullptr && IsDynamic(list.state))
        state_.ignored.push_back(link + list.offset);
    }
  }

  void ApplyToSamples(const VkPipelineMultisampleStateCreateInfo& samples) {
    Use(samples.pSampleMask, !IsDynamic(VK_DYNAMIC_STATE_SAMPLE_MASK_EXT));
    IgnoreDynamicLists(samples.pNext);
    const auto* const locations = FindLink<VkPipelineSampleLocationsStateCreateInfoEXT>(
        samples.pNext, VK_STRUCTURE_TYPE_PIPELINE_SAMPLE_LOCATIONS_STATE_CREATE_INFO_EXT);
    if (locations == nullptr || (!IsDynamic(VK_DYNAMIC_STATE_SAMPLE_LOCATIONS_EXT) &&
                                 (locations->sampleLocationsEnable != VK_FALSE ||
                                  IsDynamic(VK_DYNAMIC_STATE_SAMPLE_LOCATIONS_ENABLE_EXT))))
      return;
    const VkSampleLocationsInfoEXT& unused = locations->sampleLocationsInfo;
    state_.ignored.insert(state_.ignored.end(),
                          {static_cast<const void*>(&unused.pNext), &unused.sampleLocationsCount,
                           static_cast<const void*>(&unused.pSampleLocations)});
  }

  void ApplyToRendering() {
    const bool has_pass = info_.renderPass != VK_NULL_HANDLE;
    for (const VkStructureType type : {VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                       VK_STRUCTURE_TYPE_ATTACHMENT_SAMPLE_COUNT_INFO_AMD,
                                       VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_LOCATION_INFO}) {
      const bool is_unused =
          has_pass || (!has_output_ && type == VK_STRUCTURE_TYPE_ATTACHMENT_SAMPLE_COUNT_INFO_AMD);
      if (const char* const link = FindLink<char>(info_.pNext, type); link != nullptr && is_unused)
        state_.ignored.push_back(link);
    }
    if (has_pass) return;
    // A fragment shader by itself cannot know whether there will be a depth buffer.
    attachments_.has_depth = !has_output_;
    const auto* const rendering = FindLink<VkPipelineRenderingCreateInfo>(
        info_.pNext, VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO);
    if (rendering == nullptr) return;
    attachments_.has_depth = !has_output_ ||
                             rendering->depthAttachmentFormat != VK_FORMAT_UNDEFINED ||
                             rendering->stencilAttachmentFormat != VK_FORMAT_UNDEFINED;
    if (!Use(rendering->pColorAttachmentFormats, has_output_ && !state_.discards))
      return state_.ignored.push_back(&rendering->colorAttachmentCount);
    attachments_.has_colour = std::ranges::any_of(
        std::span(rendering->pColorAttachmentFormats, rendering->colorAttachmentCount),
        [](VkFormat format) { return format != VK_FORMAT_UNDEFINED; });
  }

  const VkGraphicsPipelineCreateInfo& info_;
  GraphicsState state_;
  VkShaderStageFlags stages_ = 0;
  Object::Subpass attachments_;
  bool has_input_ = false;
  bool has_geometry_ = false;
  bool has_fragment_ = false;
  bool has_output_ = false;
};

}  // namespace

bool HasStages(const VkGraphicsPipelineCreateInfo& info) {
  return (SubsetsOf(info) & (VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
                             VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT)) != 0;
}

GraphicsState StateOf(const VkGraphicsPipelineCreateInfo& info, bool blends_coherently,
                      FindObject find) {
  return GraphicsRules(info, find).Apply(blends_coherently);
}

vulkan::Ignored IgnoredIn(const VkDescriptorSetLayoutCreateInfo& info) {
  vulkan::Ignored ignored;
  for (const VkDescriptorSetLayoutBinding& binding : std::span(info.pBindings, info.bindingCount)) {
    if (binding.pImmutableSamplers != nullptr &&
        binding.descriptorType != VK_DESCRIPTOR_TYPE_SAMPLER &&
        binding.descriptorType != VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
      ignored.push_back(static_cast<const void*>(&binding.pImmutableSamplers));
  }
  return ignored;
}

}  // namespace shadercache::layer
