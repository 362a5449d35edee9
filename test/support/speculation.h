#pragma once

#include <set>
#include <string>

#include "compiler/spirv/builder.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

inline constexpr auto kQuadControl = static_cast<spv::Capability>(5087);

/// The module with all that DXC declares before legalizing.
inline spirv::Module WithDxcDeclarations(const std::string& bytes) {
  spirv::Module module = ModuleOf(bytes);
  spirv::Builder builder(module);
  for (const spv::Capability capability :
       {spv::CapabilityMinLod, spv::CapabilityStorageImageWriteWithoutFormat,
        spv::CapabilityStorageImageReadWithoutFormat,
        spv::CapabilityFragmentShaderSampleInterlockEXT,
        spv::CapabilityFragmentShaderPixelInterlockEXT,
        spv::CapabilityFragmentShaderShadingRateInterlockEXT,
        spv::CapabilityComputeDerivativeGroupQuadsNV, spv::CapabilityComputeDerivativeGroupLinearNV,
        spv::CapabilityRayQueryKHR, spv::CapabilityGroupNonUniformPartitionedNV,
        spv::CapabilityInterpolationFunction, kQuadControl}) {
    builder.Require(capability);
  }
  for (const char* extension :
       {"SPV_EXT_fragment_shader_interlock", "SPV_KHR_compute_shader_derivatives",
        "SPV_KHR_ray_query", "SPV_NV_shader_subgroup_partitioned", "SPV_KHR_quad_control"}) {
    builder.RequireExtension(extension);
  }
  return module;
}

/// Its extensions by name, and its capabilities by number. Shader is left out, since most others
/// imply it.
inline std::set<std::string> Declarations(const spirv::Module& module) {
  std::set<std::string> found;
  for (const spirv::Instruction& global : module.globals) {
    if (global.op == spv::OpExtension) found.insert(global.StringAt(0));
    if (global.op == spv::OpCapability && global[0] != spv::CapabilityShader)
      found.insert(std::to_string(global[0]));
  }
  return found;
}

}  // namespace shadercache::testing
