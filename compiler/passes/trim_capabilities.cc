#include "compiler/passes/trim_capabilities.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <absl/strings/match.h>
#include <spirv/unified1/GLSL.std.450.h>

#include "base/spirv_legality.h"
#include "compiler/spirv/index.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {
namespace {

using spirv::Instruction;
using Capabilities = absl::flat_hash_set<uint32_t>;

// Of SPV_KHR_quad_control, which is newer than the oldest headers that we build with.
constexpr uint32_t kQuadControl = 5087;
constexpr uint32_t kModeQuadDerivatives = 5088;
constexpr uint32_t kModeRequireFullQuads = 5089;
constexpr uint32_t kOpQuadAll = 5110;
constexpr uint32_t kOpQuadAny = 5111;

constexpr std::array<uint32_t, 3> kInterlocks = {
    spv::CapabilityFragmentShaderPixelInterlockEXT, spv::CapabilityFragmentShaderSampleInterlockEXT,
    spv::CapabilityFragmentShaderShadingRateInterlockEXT};

struct Trimmable {
  uint32_t capability;
  bool implies_shader;
  // Those that can provide it.
  std::array<std::string_view, 2> extensions;
};

constexpr std::string_view kInterlockExtension = "SPV_EXT_fragment_shader_interlock";
constexpr std::array<std::string_view, 2> kDerivativeExtensions = {
    "SPV_KHR_compute_shader_derivatives", "SPV_NV_compute_shader_derivatives"};

constexpr Trimmable kTrimmable[] = {
    {spv::CapabilityMinLod, true},
    {spv::CapabilityStorageImageReadWithoutFormat, true},
    {spv::CapabilityStorageImageWriteWithoutFormat, true},
    {spv::CapabilityInterpolationFunction, true},
    {kInterlocks[0], true, {kInterlockExtension}},
    {kInterlocks[1], true, {kInterlockExtension}},
    {kInterlocks[2], true, {kInterlockExtension}},
    {spv::CapabilityComputeDerivativeGroupQuadsNV, true, kDerivativeExtensions},
    {spv::CapabilityComputeDerivativeGroupLinearNV, true, kDerivativeExtensions},
    {spv::CapabilityRayQueryKHR, true, {"SPV_KHR_ray_query"}},
    {spv::CapabilityRayTracingKHR, true, {"SPV_KHR_ray_tracing"}},
    {spv::CapabilityGroupNonUniformPartitionedNV,
     false,
     {"SPV_NV_shader_subgroup_partitioned", "SPV_EXT_shader_subgroup_partitioned"}},
    {kQuadControl, false, {"SPV_KHR_quad_control"}},
    {spv::CapabilityFloat16, false},
    {spv::CapabilityFloat64, false},
    {spv::CapabilityInt8, false},
    {spv::CapabilityInt16, false},
    {spv::CapabilityInt64, false}};

bool Within(uint32_t value, uint32_t first, uint32_t last) {
  return first <= value && value <= last;
}

Capabilities Declared(const spirv::Module& module) {
  Capabilities declared;
  for (const Instruction& global : module.globals) {
    if (global.op == spv::OpCapability) declared.insert(global[0]);
  }
  return declared;
}

// Finds which of the trimmable capabilities a module uses.
class Survey {
 public:
  Survey(const spirv::Module& module, const Capabilities& declared)
      : index_(module), declared_(declared) {
    for (const Instruction& global : module.globals) NoteGlobal(global);
    ForEachInBlocks(module, [&](const Instruction& each) { NoteInBlock(each); });
    SettleAlternatives();
  }

  bool Uses(uint32_t capability) const { return used_.contains(capability); }

 private:
  void UseIf(bool condition, uint32_t capability) {
    if (condition) used_.insert(capability);
  }

  bool DeclaresAny(std::initializer_list<uint32_t> capabilities) const {
    return std::ranges::any_of(capabilities, [&](uint32_t one) { return declared_.contains(one); });
  }

  void NoteGlobal(const Instruction& global) {
    switch (global.op) {
      case spv::OpExtension: {
        // Extensions that add to ray tracing ask for one of its base extensions.
        const std::string name = global.StringAt(0);
        if (name == "SPV_KHR_ray_query" || name == "SPV_KHR_ray_tracing" ||
            name == "SPV_NV_ray_tracing")
          break;
        for (const char* part : {"_ray_", "micromap", "_reorder", "acceleration", "_spheres"})
          needs_rays_ |= absl::StrContains(name, part);
        break;
      }
      case spv::OpEntryPoint:
        UseIf(
            Within(global[0], spv::ExecutionModelRayGenerationKHR, spv::ExecutionModelCallableKHR),
            spv::CapabilityRayTracingKHR);
        break;
      case spv::OpExecutionMode:
      case spv::OpExecutionModeId:
        NoteMode(global[1]);
        break;
      case spv::OpDecorate:
        if (global[1] == spv::DecorationBuiltIn) NoteBuiltIn(global[2]);
        break;
      case spv::OpMemberDecorate:
        if (global[2] == spv::DecorationBuiltIn) NoteBuiltIn(global[3]);
        break;
      case spv::OpTypeInt:
        UseIf(global[0] == 8, spv::CapabilityInt8);
        UseIf(global[0] == 16, spv::CapabilityInt16);
        UseIf(global[0] == 64, spv::CapabilityInt64);
        break;
      case spv::OpTypeFloat:
        UseIf(global[0] == 16, spv::CapabilityFloat16);
        UseIf(global[0] == 64, spv::CapabilityFloat64);
        break;
      case spv::OpTypePointer:
      case spv::OpVariable:
        UseIf(Within(global[0], spv::StorageClassCallableDataKHR,
                     spv::StorageClassShaderRecordBufferKHR),
              spv::CapabilityRayTracingKHR);
        break;
      case spv::OpTypeRayQueryKHR:
        // Every instruction on a query needs one.
        used_.insert(spv::CapabilityRayQueryKHR);
        break;
      case spv::OpTypeAccelerationStructureKHR:
        needs_rays_ |= !declared_.contains(spv::CapabilityRayTracingNV);
        break;
      default:
        break;
    }
  }

  void NoteMode(uint32_t mode) {
    UseIf(Within(mode, spv::ExecutionModePixelInterlockOrderedEXT,
                 spv::ExecutionModePixelInterlockUnorderedEXT),
          spv::CapabilityFragmentShaderPixelInterlockEXT);
    UseIf(Within(mode, spv::ExecutionModeSampleInterlockOrderedEXT,
                 spv::ExecutionModeSampleInterlockUnorderedEXT),
          spv::CapabilityFragmentShaderSampleInterlockEXT);
    UseIf(Within(mode, spv::ExecutionModeShadingRateInterlockOrderedEXT,
                 spv::ExecutionModeShadingRateInterlockUnorderedEXT),
          spv::CapabilityFragmentShaderShadingRateInterlockEXT);
    UseIf(mode == spv::ExecutionModeDerivativeGroupQuadsNV,
          spv::CapabilityComputeDerivativeGroupQuadsNV);
    UseIf(mode == spv::ExecutionModeDerivativeGroupLinearNV,
          spv::CapabilityComputeDerivativeGroupLinearNV);
    UseIf(mode == kModeQuadDerivatives || mode == kModeRequireFullQuads, kQuadControl);
  }

  void NoteBuiltIn(uint32_t built_in) {
    UseIf(Within(built_in, spv::BuiltInLaunchIdKHR, spv::BuiltInRayGeometryIndexKHR),
          spv::CapabilityRayTracingKHR);
    UseIf(built_in == spv::BuiltInPrimitiveId &&
              !DeclaresAny({spv::CapabilityGeometry, spv::CapabilityTessellation,
                            spv::CapabilityMeshShadingEXT, spv::CapabilityMeshShadingNV}),
          spv::CapabilityRayTracingKHR);
  }

  void NoteInBlock(const Instruction& each) {
    if (const size_t mask = MaskPosition(each.op); mask != 0)
      UseIf((each[mask] & spv::ImageOperandsMinLodMask) != 0, spv::CapabilityMinLod);
    UseIf(each.op == kOpQuadAll || each.op == kOpQuadAny, kQuadControl);
    if (Within(each.op, spv::OpGroupNonUniformIAdd, spv::OpGroupNonUniformLogicalXor)) {
      // The partitioned capability also allows these with a plain operation.
      UseIf(each[1] > spv::GroupOperationClusteredReduce ||
                !DeclaresAny({each[1] == spv::GroupOperationClusteredReduce
                                  ? spv::CapabilityGroupNonUniformClustered
                                  : spv::CapabilityGroupNonUniformArithmetic}),
            spv::CapabilityGroupNonUniformPartitionedNV);
    }
    switch (each.op) {
      case spv::OpImageRead:
      case spv::OpImageSparseRead:
        UseIf(MayLackFormat(each[0]), spv::CapabilityStorageImageReadWithoutFormat);
        break;
      case spv::OpImageWrite:
        UseIf(MayLackFormat(each[0]), spv::CapabilityStorageImageWriteWithoutFormat);
        break;
      case spv::OpExtInst:
        UseIf(Within(each[1], GLSLstd450InterpolateAtCentroid, GLSLstd450InterpolateAtOffset) &&
                  index_[each[0]].StringAt(0) == "GLSL.std.450",
              spv::CapabilityInterpolationFunction);
        break;
      case spv::OpGroupNonUniformPartitionNV:
        used_.insert(spv::CapabilityGroupNonUniformPartitionedNV);
        break;
      case spv::OpBeginInvocationInterlockEXT:
      case spv::OpEndInvocationInterlockEXT:
        needs_interlock_ = true;
        break;
      case spv::OpConvertUToAccelerationStructureKHR:
        needs_rays_ = true;
        break;
      case spv::OpTraceRayKHR:
      case spv::OpExecuteCallableKHR:
      case spv::OpIgnoreIntersectionKHR:
      case spv::OpTerminateRayKHR:
      case spv::OpReportIntersectionKHR:
        used_.insert(spv::CapabilityRayTracingKHR);
        break;
      default:
        break;
    }
  }

  static size_t MaskPosition(spv::Op op) {
    return op == spv::OpImageSampleFootprintNV ? 4 : spirv::ImageOperandsPosition(op);
  }

  // The type of what a newer instruction gives is not known.
  bool MayLackFormat(spirv::Id image) const {
    constexpr size_t kDim = 1;
    constexpr size_t kFormat = 6;
    const Instruction& type = index_.TypeOf(image);
    return type.op != spv::OpTypeImage ||
           (type[kFormat] == spv::ImageFormatUnknown && type[kDim] != spv::DimSubpassData);
  }

  // Where any of several capabilities will do, one that is kept anyway is enough.
  void SettleAlternatives() {
    const auto is_kept = [&](uint32_t one) { return Uses(one) && declared_.contains(one); };
    if (needs_interlock_ && std::ranges::none_of(kInterlocks, is_kept))
      used_.insert(kInterlocks.begin(), kInterlocks.end());
    needs_rays_ |= declared_.contains(spv::CapabilityRayTraversalPrimitiveCullingKHR);
    if (needs_rays_ && !is_kept(spv::CapabilityRayTracingKHR)) {
      used_.insert(declared_.contains(spv::CapabilityRayQueryKHR) ? spv::CapabilityRayQueryKHR
                                                                  : spv::CapabilityRayTracingKHR);
    }
  }

  const spirv::Index index_;
  const Capabilities& declared_;
  Capabilities used_;
  bool needs_rays_ = false;
  bool needs_interlock_ = false;
};

// As far as is known here. Declaring Shader once too often does no harm.
bool DeclaresShader(const Capabilities& declared) {
  return declared.contains(spv::CapabilityShader) || declared.contains(spv::CapabilityGeometry) ||
         declared.contains(spv::CapabilityTessellation) ||
         std::ranges::any_of(kTrimmable, [&](const Trimmable& each) {
           return each.implies_shader && declared.contains(each.capability);
         });
}

}  // namespace

bool TrimCapabilities(spirv::Module& module) {
  const Capabilities declared = Declared(module);
  const auto is_declared = [&](const Trimmable& each) {
    return declared.contains(each.capability);
  };
  if (std::ranges::none_of(kTrimmable, is_declared)) return false;

  const Survey survey(module, declared);
  Capabilities kept = declared;
  absl::flat_hash_set<std::string_view> extensions;
  for (const Trimmable& each : kTrimmable) {
    if (!is_declared(each) || survey.Uses(each.capability)) continue;
    kept.erase(each.capability);
    extensions.insert(each.extensions.begin(), each.extensions.end());
  }
  if (kept.size() == declared.size()) return false;
  extensions.erase("");
  for (const Trimmable& each : kTrimmable) {
    // One that is used may be declared implicitly, and still needs its extension.
    if (!survey.Uses(each.capability)) continue;
    for (const std::string_view extension : each.extensions) extensions.erase(extension);
  }

  std::erase_if(module.globals, [&](const Instruction& global) {
    return (global.op == spv::OpCapability && !kept.contains(global[0])) ||
           (global.op == spv::OpExtension && extensions.contains(global.StringAt(0)));
  });
  if (DeclaresShader(declared) && !DeclaresShader(kept)) {
    module.globals.insert(module.globals.begin(),
                          {.op = spv::OpCapability, .operands = {spv::CapabilityShader}});
  }
  return true;
}

// DXC declares the last three whichever extensions it is allowed. No shader can use all interlocks.
bool DeclaresOnSpeculation(const spirv::Module& module) {
  return HasSpeculativeCapabilities(Declared(module));
}

}  // namespace shadercache::passes
