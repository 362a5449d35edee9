#include "compiler/verifier/gpu/ray_pipeline.h"

#include "compiler/verifier/gpu/partners.h"

namespace shadercache::verifier {
namespace {

VkRayTracingShaderGroupCreateInfoKHR GroupOf(spv::ExecutionModel model, uint32_t stage) {
  const auto if_it_is = [&](spv::ExecutionModel wanted) {
    return model == wanted ? stage : VK_SHADER_UNUSED_KHR;
  };
  const bool is_hit =
      model == spv::ExecutionModelClosestHitKHR || model == spv::ExecutionModelAnyHitKHR;
  const bool is_procedural = model == spv::ExecutionModelIntersectionKHR;
  return {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
          .type = is_hit          ? VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR
                  : is_procedural ? VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR
                                  : VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
          .generalShader = is_hit || is_procedural ? VK_SHADER_UNUSED_KHR : stage,
          .closestHitShader = if_it_is(spv::ExecutionModelClosestHitKHR),
          .anyHitShader = if_it_is(spv::ExecutionModelAnyHitKHR),
          .intersectionShader = if_it_is(spv::ExecutionModelIntersectionKHR)};
}

}  // namespace

bool IsRayStage(spv::ExecutionModel model) {
  return model >= spv::ExecutionModelRayGenerationKHR && model <= spv::ExecutionModelCallableKHR;
}

absl::StatusOr<Pipeline> MakeRayPipeline(Scope& scope, VkPipelineLayout layout,
                                         const spirv::Index& index,
                                         const spirv::EntryPoint& entry) {
  std::vector<VkPipelineShaderStageCreateInfo> stages;
  std::vector<VkRayTracingShaderGroupCreateInfoKHR> groups = {GroupOf(entry.model, 0)};
  ASSIGN_OR_RETURN(stages.emplace_back(),
                   MakeStage(scope, index.module(), entry.model, entry.name.c_str()));
  if (constexpr auto kFirst = spv::ExecutionModelRayGenerationKHR; entry.model != kFirst) {
    ASSIGN_OR_RETURN(stages.emplace_back(),
                     MakeStage(scope, MakePartner(kFirst, index, entry), kFirst, "main"));
    groups.push_back(GroupOf(kFirst, 1));
  }
  const VkRayTracingPipelineCreateInfoKHR info{
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
      .stageCount = static_cast<uint32_t>(stages.size()),
      .pStages = stages.data(),
      .groupCount = static_cast<uint32_t>(groups.size()),
      .pGroups = groups.data(),
      .maxPipelineRayRecursionDepth = 1,
      .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  RETURN_IF_ERROR(Checked(
      "vkCreateRayTracingPipelinesKHR",
      scope.vk().vkCreateRayTracingPipelinesKHR(scope.device().handle(), VK_NULL_HANDLE,
                                                VK_NULL_HANDLE, 1, &info, nullptr, &pipeline)));
  return Pipeline{scope.Own(pipeline, scope.vk().vkDestroyPipeline)};
}

}  // namespace shadercache::verifier
