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

std::string BuiltInName(uint32_t built_in) {
  // clang-format off
  switch (built_in) {
    case spv::BuiltInPosition: return "Position";
    case spv::BuiltInPointSize: return "PointSize";
    case spv::BuiltInClipDistance: return "ClipDistance";
    case spv::BuiltInFragDepth: return "FragDepth";
    case spv::BuiltInSampleMask: return "SampleMask";
    case spv::BuiltInLayer: return "Layer";
    default: return absl::StrCat("built-in ", built_in);
  }
  // clang-format on
}

// What places a variable, or else the first member of its block, in the interface.
std::string PlaceOf(const spirv::Index& index, Id owner, uint32_t member) {
  const auto decoration = [&](spv::Decoration kind) {
    return index.Decoration(owner, kind, member);
  };
  if (const auto built_in = decoration(spv::DecorationBuiltIn)) return BuiltInName(*built_in);
  const std::optional<uint32_t> location = decoration(spv::DecorationLocation);
  if (!location && member == spirv::Index::kWhole) {
    return PlaceOf(index, index.StripArrays(index.Pointee(owner)), 0);
  }
  std::string place = absl::StrCat(location.value_or(0));
  if (const uint32_t component = decoration(spv::DecorationComponent).value_or(0)) {
    absl::StrAppend(&place, ", component ", component);
  }
  if (decoration(spv::DecorationIndex) == 1) place += ", second source";
  return place;
}

}  // namespace

std::vector<StageVariable> FindStageVariables(const spirv::Index& index) {
  std::vector<StageVariable> variables;
  for (const spirv::Instruction& global : index.module().globals) {
    if (global.op != spv::OpVariable) continue;
    const bool is_output = global[0] == spv::StorageClassOutput;
    if (!is_output && global[0] != spv::StorageClassInput) continue;
    const std::optional<uint32_t> built_in = index.Decoration(global.id, spv::DecorationBuiltIn);
    if (built_in && DeviceSupplies(*built_in)) continue;
    const Id type = index.Pointee(global.id);
    const std::string place = absl::StrCat(is_output ? "output " : "input ",
                                           PlaceOf(index, global.id, spirv::Index::kWhole));
    const std::string name = index.Name(global.id);
    variables.push_back(
        {.variable = global.id,
         .type = type,
         .is_output = is_output,
         .place = place,
         .name = name.empty() ? place : absl::StrCat(place, " (", name, ")"),
         .key = absl::StrCat(place, " ", TypeName(index, type), " ", CountCells(index, type))});
  }
  return variables;
}

}  // namespace shadercache::verifier
