#include "compiler/pipeline/repair.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/passes/mark_patch_levels.h"
#include "compiler/passes/merge_interlocks.h"
#include "compiler/passes/raise_version.h"
#include "compiler/passes/repair_phis.h"
#include "compiler/passes/strip_local_layouts.h"
#include "compiler/passes/trim_capabilities.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

void Note(const char* pass, Reference& reference) {
  reference.passes.emplace_back(pass);
  reference.legalized = true;
  reference.input_can_stand_in = false;
}

void Note(const char* pass, const std::string& fault, Reference& reference) {
  Note(pass, reference);
  reference.warnings.push_back(ValidUtf8(absl::StrCat("repaired by ", pass, ": ", fault)));
}

// Built-ins that can change while an invocation runs, in some stages.
bool MayNeedVolatile(const spirv::Instruction& global) {
  if (global.op != spv::OpDecorate || global[1] != spv::DecorationBuiltIn) return false;
  const uint32_t built_in = global[2];
  return built_in == spv::BuiltInHelperInvocation || built_in == spv::BuiltInRayTmaxKHR ||
         built_in == spv::BuiltInSubgroupSize ||
         built_in == spv::BuiltInSubgroupLocalInvocationId || built_in == spv::BuiltInSMIDNV ||
         built_in == spv::BuiltInWarpIDNV ||
         (built_in >= spv::BuiltInSubgroupEqMask && built_in <= spv::BuiltInSubgroupLtMask);
}

absl::StatusOr<bool> RepairVersion(TargetEnv target, Reference& reference) {
  const std::optional<passes::VersionNeed> need = passes::FindVersionNeed(reference.module);
  if (!need) return false;
  const std::string fault =
      absl::StrCat("the header says SPIR-V ", spirv::VersionName(reference.module.version),
                   ", and ", need->capability, " needs ", spirv::VersionName(need->version));
  if (target != TargetEnv::kAutomatic && target < LowestEnv(need->version)) {
    return absl::InvalidArgumentError(absl::StrCat("invalid SPIR-V: ", fault, ", which ",
                                                   Name(target), " does not take; target ",
                                                   Name(LowestEnv(need->version)), " or later"));
  }
  passes::RaiseVersion(reference.module, need->version);
  Note("raise-version", fault, reference);
  // The higher version may forbid layouts that the lower one let pass.
  RepairLayouts(reference);
  return true;
}

absl::StatusOr<bool> RepairPhis(const absl::Status& complaint, Reference& reference) {
  const absl::StatusOr<std::vector<std::string>> repairs = passes::RepairPhis(reference.module);
  if (!repairs.ok()) {
    // In a module that is broken in some other way, phis are the least of it.
    if (!absl::StrContains(complaint.message(), "OpPhi")) return false;
    return absl::InvalidArgumentError(absl::StrCat("invalid SPIR-V: ", repairs.status().message()));
  }
  if (repairs->empty()) return false;
  const size_t more = repairs->size() - 1;
  Note("repair-phis",
       absl::StrCat(repairs->front(),
                    more == 0 ? "" : absl::StrCat(" (and ", more, " more like it)")),
       reference);
  return true;
}

}  // namespace

bool RepairLayouts(Reference& reference) {
  const size_t types = passes::StripLocalLayouts(reference.module);
  if (types == 0) return false;
  Note("strip-local-layouts",
       absl::StrCat(types, types == 1 ? " type" : " types",
                    " in Function, Private or Workgroup storage had an explicit layout"),
       reference);
  return true;
}

bool RepairCapabilities(Reference& reference) {
  if (!passes::TrimCapabilities(reference.module)) return false;
  Note(kDropUnusedCapabilities, reference);
  return true;
}

absl::StatusOr<bool> FinishForDxc(Toolchain& toolchain, Reference& reference) {
  const bool merged = passes::MergeInterlocks(reference.module);
  if (merged) Note("merge-interlocks", reference);
  if (std::ranges::none_of(reference.module.globals, MayNeedVolatile)) return merged;
  constexpr char kSpread[] = "spread-volatile-semantics";
  ASSIGN_OR_RETURN(spirv::Module marked, RunPasses(toolchain, reference.module, {kSpread}));
  if (Serialize(marked) == Serialize(reference.module)) return merged;
  reference.module = std::move(marked);
  Note(kSpread, reference);
  return true;
}

absl::StatusOr<bool> RepairInvalid(const Options& options, const absl::Status& complaint,
                                   Reference& reference) {
  ASSIGN_OR_RETURN(const bool raised, RepairVersion(options.target_env, reference));
  ASSIGN_OR_RETURN(const bool renamed, RepairPhis(complaint, reference));
  if (raised || renamed) return true;
  // Older validators take unmarked levels, so this waits until nothing else is left to repair.
  if (!passes::MarkPatchLevels(reference.module)) return false;
  Note("mark-patch-levels", "a tessellation level was not decorated Patch", reference);
  return true;
}

}  // namespace shadercache
