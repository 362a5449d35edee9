#include "compiler/verifier/plan/stage_variables.h"

#include <absl/strings/str_cat.h>

#include "compiler/spirv/reflect.h"
#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;

bool DeviceSupplies(uint32_t built_in) {
  switch (built_in) {
    case spv::BuiltInFragCoord:
    case spv::BuiltInHelperInvocation:
    case spv::BuiltInVertexIndex:
      return true;
    default:
      return (built_in >= spv::BuiltInNumWorkgroups &&
              built_in <= spv::BuiltInSubgroupLocalInvocationId) ||
             (built_in >= spv::BuiltInSubgroupEqMask && built_in <= spv::BuiltInSubgroupLtMask);
  }
}

// What places a variable, or else the first member of its block, in the interface.
std::string LocationName(const spirv::Index& index, Id owner, uint32_t member) {
  const auto decoration = [&](spv::Decoration kind) {
    return index.Decoration(owner, kind, member);
  };
  if (const auto built_in = decoration(spv::DecorationBuiltIn)) return BuiltInName(*built_in);
  const std::optional<uint32_t> location = decoration(spv::DecorationLocation);
  if (!location && member == spirv::Index::kWhole) {
    return LocationName(index, index.StripArrays(index.Pointee(owner)), 0);
  }
  std::string place = absl::StrCat(location.value_or(0));
  if (const uint32_t component = decoration(spv::DecorationComponent).value_or(0)) {
    absl::StrAppend(&place, ", component ", component);
  }
  if (decoration(spv::DecorationIndex) == 1) place += ", second source";
  return place;
}

// Empty for a variable that is no part of the stage's interface.
std::optional<StageVariable> Classify(const spirv::Index& index, spv::ExecutionModel model,
                                      const spirv::Instruction& global) {
  const bool in_patch = model == spv::ExecutionModelTessellationControl;
  const std::optional<uint32_t> built_in = index.Decoration(global.id, spv::DecorationBuiltIn);
  const auto place = [&](const char* direction) {
    return direction + LocationName(index, global.id, spirv::Index::kWhole);
  };
  switch (global[0]) {
    case spv::StorageClassInput:
      if (built_in && DeviceSupplies(*built_in)) return std::nullopt;
      if (built_in == spv::BuiltInLaunchIdKHR || built_in == spv::BuiltInLaunchSizeKHR ||
          (in_patch && built_in == spv::BuiltInInvocationId)) {
        return StageVariable{
            .role = Role::kScratch, .built_in = built_in, .place = place("input ")};
      }
      return StageVariable{.shared = in_patch, .place = place("input ")};
    case spv::StorageClassOutput:
      return StageVariable{
          .role = model == spv::ExecutionModelGeometry ? Role::kScratch : Role::kOutput,
          .shared = in_patch || model == spv::ExecutionModelMeshEXT,
          .place = place("output ")};
    case spv::StorageClassTaskPayloadWorkgroupEXT:
      return StageVariable{
          .role = model == spv::ExecutionModelTaskEXT ? Role::kOutput : Role::kInput,
          .shared = true,
          .place = "the payload"};
    case spv::StorageClassIncomingRayPayloadKHR:
    case spv::StorageClassIncomingCallableDataKHR:
      return StageVariable{.role = Role::kStorage, .place = "the incoming payload"};
    case spv::StorageClassRayPayloadKHR:
    case spv::StorageClassCallableDataKHR:
      return StageVariable{.role = Role::kScratch, .place = "a payload"};
    case spv::StorageClassHitAttributeKHR:
      return StageVariable{
          .role = model == spv::ExecutionModelIntersectionKHR ? Role::kScratch : Role::kInput,
          .place = "the hit attributes"};
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string BuiltInName(uint32_t built_in) {
  // clang-format off
  switch (built_in) {
    case spv::BuiltInPosition: return "Position";
    case spv::BuiltInPointSize: return "PointSize";
    case spv::BuiltInClipDistance: return "ClipDistance";
    case spv::BuiltInFragDepth: return "FragDepth";
    case spv::BuiltInSampleMask: return "SampleMask";
    case spv::BuiltInLayer: return "Layer";
    case spv::BuiltInTessLevelOuter: return "TessLevelOuter";
    case spv::BuiltInTessLevelInner: return "TessLevelInner";
    case spv::BuiltInHelperInvocation: return "HelperInvocation";
    default: return absl::StrCat("built-in ", built_in);
  }
  // clang-format on
}

std::vector<StageVariable> FindStageVariables(const spirv::Index& index) {
  std::vector<StageVariable> variables;
  for (const spirv::Instruction& global : index.module().globals) {
    if (global.op != spv::OpVariable) continue;
    std::optional<StageVariable> variable =
        Classify(index, index.entry_points().front().model, global);
    if (!variable) continue;
    variable->variable = global.id;
    variable->type = index.Pointee(global.id);
    const std::string name = index.Name(global.id);
    variable->name =
        name.empty() ? variable->place : absl::StrCat(variable->place, " (", name, ")");
    variable->key = absl::StrCat(variable->place, " ", TypeName(index, variable->type), " ",
                                 CountCells(index, variable->type));
    variables.push_back(*std::move(variable));
  }
  return variables;
}

}  // namespace shadercache::verifier
