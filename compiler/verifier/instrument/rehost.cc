#include "compiler/verifier/instrument/rehost.h"

#include "compiler/verifier/instrument/isolate.h"

namespace shadercache::verifier {
namespace {

using spirv::Instruction;

// These speak of outputs that are private now.
bool IsAboutOutputs(uint32_t mode) {
  return mode == spv::ExecutionModeDepthReplacing || mode == spv::ExecutionModeDepthGreater ||
         mode == spv::ExecutionModeDepthLess || mode == spv::ExecutionModeDepthUnchanged ||
         mode == spv::ExecutionModeStencilRefReplacingEXT || mode == spv::ExecutionModeXfb;
}

bool SuitsCompute(uint32_t mode) {
  return mode == spv::ExecutionModeLocalSize || mode == spv::ExecutionModeLocalSizeId ||
         (mode >= spv::ExecutionModeDenormPreserve && mode <= spv::ExecutionModeRoundingModeRTZ);
}

bool IsReplacedCapability(uint32_t capability) {
  switch (capability) {
    case spv::CapabilityGeometry:
    case spv::CapabilityGeometryPointSize:
    case spv::CapabilityGeometryStreams:
    case spv::CapabilityTessellation:
    case spv::CapabilityTessellationPointSize:
    case spv::CapabilityFragmentShadingRateKHR:
    case spv::CapabilityFragmentBarycentricKHR:
    case spv::CapabilityStencilExportEXT:
    case spv::CapabilityMeshShadingEXT:
    case spv::CapabilityRayTracingKHR:
    case spv::CapabilityRayTracingNV:
    case spv::CapabilityRayQueryKHR:
    case spv::CapabilityRayTraversalPrimitiveCullingKHR:
      return true;
    default:
      return false;
  }
}

bool IsReplacedExtension(const std::string& name) {
  return name == "SPV_EXT_mesh_shader" || name == "SPV_KHR_ray_tracing" ||
         name == "SPV_NV_ray_tracing" || name == "SPV_KHR_ray_query" ||
         name == "SPV_KHR_fragment_shading_rate" || name == "SPV_KHR_fragment_shader_barycentric" ||
         name == "SPV_EXT_shader_stencil_export";
}

}  // namespace

void Rehost(spirv::Builder& builder, const Plan& plan, spirv::Id main) {
  std::vector<Instruction>& globals = builder.module().globals;
  std::erase_if(globals, [&](const Instruction& global) {
    if (global.op == spv::OpCapability) return IsReplacedCapability(global[0]);
    if (global.op == spv::OpExtension) return IsReplacedExtension(global.StringAt(0));
    return global.op == spv::OpExecutionMode &&
           (plan.wrapped() ? !SuitsCompute(global[1]) : IsAboutOutputs(global[1]));
  });
  builder.Require(spv::CapabilityShader);
  for (Instruction& global : globals) {
    if (global.op == spv::OpEntryPoint) {
      if (plan.wrapped()) global.operands[0] = spv::ExecutionModelGLCompute;
      global.operands[1] = main;
    } else if (global.op == spv::OpExecutionMode || global.op == spv::OpExecutionModeId) {
      global.operands[0] = main;
    }
  }
  if (plan.wrapped() && plan.model != spv::ExecutionModelTaskEXT &&
      plan.model != spv::ExecutionModelMeshEXT) {
    builder.Insert({.op = spv::OpExecutionMode,
                    .operands = {main, spv::ExecutionModeLocalSize, plan.workgroup_size[0], 1, 1}});
  }
  RelistInterface(builder.module());
}

}  // namespace shadercache::verifier
