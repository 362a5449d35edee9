#include "compiler/pipeline/run_passes.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "compiler/passes/drop_overwritten_outputs.h"
#include "compiler/passes/hoist_samples.h"
#include "compiler/pipeline/rules.h"
#include "compiler/spirv/builder.h"
#include "compiler/spirv/parse.h"
#include "compiler/spirv/resources.h"
#include "proto/status_macros.h"

namespace shadercache {
namespace {

// spirv-opt has no way to preserve an unused push constant block, but it does preserve whatever
// has a binding. So each block has one for as long as the passes run.
std::string WithPinnedPushConstants(const spirv::Module& module) {
  const std::vector<spirv::Id> blocks = FindVariables(module, spv::StorageClassPushConstant);
  if (blocks.empty()) return Serialize(module);
  spirv::Module pinned = module;
  spirv::Builder builder(pinned);
  for (const spirv::Id block : blocks) builder.Decorate(block, spv::DecorationBinding, {0});
  return Serialize(pinned);
}

void UnpinPushConstants(spirv::Module& module) {
  for (const spirv::Id block : FindVariables(module, spv::StorageClassPushConstant)) {
    std::erase_if(module.globals, [&](const spirv::Instruction& global) {
      return global.op == spv::OpDecorate && global[0] == block &&
             global[1] == spv::DecorationBinding;
    });
  }
}

absl::StatusOr<spirv::Module> RunStockPasses(Toolchain& toolchain, const spirv::Module& module,
                                             const Passes& passes) {
  if (passes.empty()) return module;
  // Given any higher environment, a pass may emit what the module's own version lacks.
  ASSIGN_OR_RETURN(const std::string output, toolchain.Optimise(WithPinnedPushConstants(module),
                                                                LowestEnv(module.version), passes));
  absl::StatusOr<spirv::Module> result = spirv::Parse(output);
  if (!result.ok()) {
    return absl::AbortedError(
        absl::StrCat("the optimiser's output is invalid: ", result.status().message()));
  }
  UnpinPushConstants(*result);
  return result;
}

}  // namespace

bool IsOwnPass(const std::string& pass) {
  return pass == kHoistSamples || pass == kDropOverwrittenOutputs;
}

absl::StatusOr<spirv::Module> RunPasses(Toolchain& toolchain, const spirv::Module& module,
                                        const Passes& passes) {
  const auto own = std::ranges::find_if(passes, IsOwnPass);
  absl::StatusOr<spirv::Module> result = RunStockPasses(toolchain, module, {passes.begin(), own});
  if (!result.ok() || own == passes.end()) return result;
  Passes rest(own + 1, passes.end());
  if (*own == kHoistSamples) {
    passes::HoistSamples(*result);
  } else if (passes::DropOverwrittenOutputs(*result)) {
    rest.insert(rest.begin(), kDeadCode);
  }
  return rest.empty() ? std::move(result) : RunPasses(toolchain, *result, rest);
}

Passes Without(Passes passes, const Passes& names) {
  std::erase_if(passes, [&](const std::string& pass) {
    return std::ranges::find(names, PassName(pass)) != names.end();
  });
  return passes;
}

}  // namespace shadercache
