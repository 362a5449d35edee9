#include "compiler/pipeline/run_passes.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/passes/drop_overwritten_outputs.h"
#include "compiler/passes/fold_exact_constants.h"
#include "compiler/passes/hoist_samples.h"
#include "compiler/passes/trim_capabilities.h"
#include "compiler/pipeline/rules.h"
#include "compiler/spirv/builder.h"
#include "compiler/spirv/parse.h"
#include "compiler/spirv/resources.h"

namespace shadercache {
namespace {

// spirv-opt has no way to preserve an unused push constant block, but it does preserve whatever
// has a binding. So each block has one for as long as the passes run.
void PinPushConstants(spirv::Module& module) {
  const std::vector<spirv::Id> blocks = FindVariables(module, spv::StorageClassPushConstant);
  if (blocks.empty()) return;
  spirv::Builder builder(module);
  for (const spirv::Id block : blocks) builder.Decorate(block, spv::DecorationBinding, {0});
}

void UnpinPushConstants(spirv::Module& module) {
  for (const spirv::Id block : FindVariables(module, spv::StorageClassPushConstant)) {
    std::erase_if(module.globals, [&](const spirv::Instruction& global) {
      return global.op == spv::OpDecorate && global[0] == block &&
             global[1] == spv::DecorationBinding;
    });
  }
}

// These fold no floats. The first two could take the shield away from the passes after them, and
// the others must see every instruction that it hides.
bool RunsUnshielded(const std::string& pass) {
  return pass == "trim-capabilities" || pass == "remove-duplicates" || pass == "relax-float-ops" ||
         pass == "convert-relaxed-to-half";
}

absl::StatusOr<spirv::Module> RunStockPasses(Toolchain& toolchain, spirv::Module module,
                                             const Passes& passes) {
  const StockRun run(std::move(module), passes);
  ASSIGN_OR_RETURN(const std::string output, toolchain.Optimise(run.input(), run.env(), passes));
  return run.Read(output);
}

}  // namespace

// Given any higher environment, a pass may emit what the module's own version lacks.
StockRun::StockRun(spirv::Module module, const Passes& passes) : env_(LowestEnv(module.version)) {
  PinPushConstants(module);
  if (!std::ranges::all_of(passes, RunsUnshielded)) {
    shield_ = passes::ShieldFloats(module);
    hidden_ = passes::HideExtensions(module);
  }
  input_ = Serialize(module);
}

absl::StatusOr<spirv::Module> StockRun::Read(const std::string& output) const {
  absl::StatusOr<spirv::Module> result = spirv::Parse(output);
  if (!result.ok()) {
    return absl::AbortedError(
        absl::StrCat("the optimiser's output is invalid: ", result.status().message()));
  }
  UnpinPushConstants(*result);
  passes::UnshieldFloats(*result, shield_);
  passes::RestoreExtensions(*result, hidden_);
  return result;
}

bool IsOwnPass(const std::string& pass) {
  return pass == kHoistSamples || pass == kDropOverwrittenOutputs ||
         pass == kDropUnusedCapabilities || pass == kFoldExactConstants;
}

absl::StatusOr<spirv::Module> RunPasses(Toolchain& toolchain, const spirv::Module& module,
                                        const Passes& passes) {
  spirv::Module result = module;
  Passes rest = passes;
  while (!rest.empty()) {
    if (rest.front() == kHoistSamples) {
      passes::HoistSamples(result);
      rest.erase(rest.begin());
    } else if (rest.front() == kFoldExactConstants) {
      passes::FoldExactConstants(result);
      rest.erase(rest.begin());
    } else if (rest.front() == kDropUnusedCapabilities) {
      passes::TrimCapabilities(result);
      rest.erase(rest.begin());
    } else if (rest.front() == kDropOverwrittenOutputs) {
      rest.erase(rest.begin());
      if (passes::DropOverwrittenOutputs(result)) rest.insert(rest.begin(), kDeadCode);
    } else {
      const auto end = std::ranges::find_if(rest, [&](const std::string& pass) {
        return IsOwnPass(pass) || RunsUnshielded(pass) != RunsUnshielded(rest.front());
      });
      ASSIGN_OR_RETURN(result, RunStockPasses(toolchain, std::move(result), {rest.begin(), end}));
      rest.erase(rest.begin(), end);
    }
  }
  return result;
}

Passes Without(Passes passes, const Passes& names) {
  std::erase_if(passes, [&](const std::string& pass) {
    return std::ranges::find(names, PassName(pass)) != names.end();
  });
  return passes;
}

}  // namespace shadercache
