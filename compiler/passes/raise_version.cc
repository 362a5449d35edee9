#include "compiler/passes/raise_version.h"

#include <algorithm>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {
namespace {

using spirv::Id;
using spirv::Instruction;

// A run of capabilities that came into SPIR-V 1.`minor`, and the end of the name of any extension
// that brings them to earlier versions. They go by version, and a run that comes twice has an
// extension that itself needs the lower one.
struct Arrival {
  spv::Capability first;
  spv::Capability last;
  const char* name;
  uint32_t minor;
  const char* extension = nullptr;
};

// clang-format off
constexpr Arrival kArrivals[] = {
    {spv::CapabilityGroupNonUniform, spv::CapabilityGroupNonUniformQuad, "GroupNonUniform", 3},
    {spv::CapabilityDrawParameters, spv::CapabilityDrawParameters, "DrawParameters", 3, "_shader_draw_parameters"},
    {spv::CapabilityStorageBuffer16BitAccess, spv::CapabilityStorageInputOutput16, "16-bit storage", 3, "_16bit_storage"},
    {spv::CapabilityDeviceGroup, spv::CapabilityDeviceGroup, "DeviceGroup", 3, "_device_group"},
    {spv::CapabilityMultiView, spv::CapabilityMultiView, "MultiView", 3, "_multiview"},
    {spv::CapabilityVariablePointersStorageBuffer, spv::CapabilityVariablePointers, "VariablePointers", 3, "_variable_pointers"},
    {spv::CapabilityVulkanMemoryModel, spv::CapabilityVulkanMemoryModelDeviceScope, "VulkanMemoryModel", 3},
    {spv::CapabilityMeshShadingEXT, spv::CapabilityMeshShadingEXT, "MeshShadingEXT", 4},
    {spv::CapabilityRayTracingKHR, spv::CapabilityRayTracingKHR, "RayTracingKHR", 4},
    {spv::CapabilityDenormPreserve, spv::CapabilityRoundingModeRTZ, "float controls", 4, "_float_controls"},
    {spv::CapabilityShaderLayer, spv::CapabilityShaderLayer, "ShaderLayer", 5},
    {spv::CapabilityShaderViewportIndex, spv::CapabilityShaderViewportIndex, "ShaderViewportIndex", 5},
    {spv::CapabilityStorageBuffer8BitAccess, spv::CapabilityStoragePushConstant8, "8-bit storage", 5, "_8bit_storage"},
    {spv::CapabilityShaderNonUniform, spv::CapabilityStorageTexelBufferArrayNonUniformIndexing, "descriptor indexing", 5, "_descriptor_indexing"},
    {spv::CapabilityVulkanMemoryModel, spv::CapabilityVulkanMemoryModelDeviceScope, "VulkanMemoryModel", 5, "_vulkan_memory_model"},
    {spv::CapabilityPhysicalStorageBufferAddresses, spv::CapabilityPhysicalStorageBufferAddresses, "PhysicalStorageBufferAddresses", 5, "_physical_storage_buffer"},
    {spv::CapabilityUniformDecoration, spv::CapabilityUniformDecoration, "UniformDecoration", 6},
    {spv::CapabilityDemoteToHelperInvocation, spv::CapabilityDemoteToHelperInvocation, "DemoteToHelperInvocation", 6, "_demote_to_helper_invocation"},
    {spv::CapabilityDotProductInputAll, spv::CapabilityDotProduct, "DotProduct", 6, "_integer_dot_product"},
};
// clang-format on

void ListUsedVariables(spirv::Module& module) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  auto entry = index.entry_points().begin();
  for (Instruction& global : module.globals) {
    if (global.op != spv::OpEntryPoint) continue;
    spirv::IdSet listed(entry->interface.begin(), entry->interface.end());
    for (const spirv::Function* function : ReachableFunctions(index, entry++->function)) {
      for (const spirv::Block& block : function->blocks) {
        for (const Instruction& instruction : block.body) {
          for (const Id id : IdOperands(instruction)) {
            const bool is_global =
                index[id].op == spv::OpVariable && index[id][0] != spv::StorageClassFunction;
            if (is_global && listed.insert(id).second) global.operands.push_back(id);
          }
        }
      }
    }
  }
}

void ReplaceBufferBlocks(spirv::Module& module) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  // Buffer blocks and arrays of them, then the pointers into their variables.
  spirv::IdSet buffers;
  for (Instruction& global : module.globals) {
    if (global.op == spv::OpDecorate && global[1] == spv::DecorationBufferBlock) {
      global.operands[1] = spv::DecorationBlock;
      buffers.insert(global[0]);
    } else if ((global.op == spv::OpTypeArray || global.op == spv::OpTypeRuntimeArray) &&
               buffers.contains(global[0])) {
      buffers.insert(global.id);
    } else if ((global.op == spv::OpTypePointer && buffers.contains(global[1])) ||
               (global.op == spv::OpVariable && buffers.contains(global.type) &&
                !global.operands.empty())) {
      global.operands[0] = spv::StorageClassStorageBuffer;
      buffers.insert(global.id);
    }
  }
  spirv::Builder builder(module);
  ForEachInBlocks(module, [&](Instruction& pointer) {
    if ((spirv::IsAccessChain(pointer.op) || pointer.op == spv::OpCopyObject) &&
        buffers.contains(pointer[0])) {
      pointer.type = builder.Pointer(spv::StorageClassStorageBuffer, index.Pointee(pointer.id));
      buffers.insert(pointer.id);
    }
  });
}

}  // namespace

std::optional<VersionNeed> FindVersionNeed(const spirv::Module& module) {
  std::optional<VersionNeed> need;
  for (const Arrival& arrival : kArrivals) {
    const auto declares_it = [&](const Instruction& global) {
      return global.op == spv::OpCapability && global[0] >= arrival.first &&
             global[0] <= arrival.last;
    };
    const auto brings_it = [&](const Instruction& global) {
      return global.op == spv::OpExtension && arrival.extension != nullptr &&
             global.StringAt(0).ends_with(arrival.extension);
    };
    const uint32_t version = spirv::Version(1, arrival.minor);
    if (version > module.version && std::ranges::any_of(module.globals, declares_it) &&
        std::ranges::none_of(module.globals, brings_it)) {
      need = {arrival.name, version};
    }
  }
  return need;
}

void RaiseVersion(spirv::Module& module, uint32_t version) {
  constexpr uint32_t kStricter = spirv::Version(1, 4);
  if (std::exchange(module.version, version) >= kStricter || version < kStricter) return;
  ReplaceBufferBlocks(module);
  ListUsedVariables(module);
}

}  // namespace shadercache::passes
