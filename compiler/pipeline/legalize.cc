#include "compiler/pipeline/legalize.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "compiler/passes/shield_plain_variables.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/legality.h"
#include "proto/status_macros.h"

namespace shadercache {
namespace {

constexpr char kSsaRewrite[] = "ssa-rewrite";

struct Attempt {
  Passes first;
  // Run after `first`, on the variables that hold handles alone.
  Passes shielded;
};

// From the simplest attempt to the whole recipe.
std::vector<Attempt> Attempts(const Toolchain& toolchain, const Options& options) {
  const auto& recipe = toolchain.description().legalization();
  const Passes stock = Without({recipe.begin(), recipe.end()}, options.skip_passes);
  const auto allowed = [&](const Passes& passes) { return Without(passes, options.skip_passes); };
  // Enough for handles that are only passed to helpers.
  const Passes forwarding =
      allowed({"inline-entry-points-exhaustive", "eliminate-dead-functions",
               "eliminate-local-single-block", "eliminate-local-single-store", kDeadCode});
  const Passes no_ssa = Without(stock, {kSsaRewrite});
  // Moves values about, but computes none.
  const Passes no_folding = Without(no_ssa, {"ccp", "loop-unroll", "simplify-instructions",
                                             "vector-dce", "eliminate-dead-inserts"});
  // An array of handles can be split only once the loop over it has been unrolled.
  Passes twice = stock;
  twice.insert(twice.end(), stock.begin(), stock.end());
  return {{forwarding}, {no_folding}, {no_folding, allowed({kSsaRewrite, kDeadCode})},
          {no_ssa},     {stock},      {twice}};
}

absl::StatusOr<Legalized> Try(Toolchain& toolchain, const spirv::Module& input,
                              const Attempt& attempt, const Options& options) {
  Legalized result{.passes = attempt.first,
                   .used_whole_recipe = std::ranges::count(attempt.first, kSsaRewrite) > 0};
  ASSIGN_OR_RETURN(result.module, RunPasses(toolchain, input, attempt.first));
  if (!attempt.shielded.empty()) {
    passes::ShieldPlainVariables(result.module);
    ASSIGN_OR_RETURN(result.module, RunPasses(toolchain, result.module, attempt.shielded));
    result.passes.emplace_back("shield-plain-variables");
    result.passes.insert(result.passes.end(), attempt.shielded.begin(), attempt.shielded.end());
  }
  if (const auto illegality = FindIllegality(spirv::Index(result.module))) {
    return absl::InvalidArgumentError(*illegality);
  }
  ASSIGN_OR_RETURN(result.rules, FindRules(toolchain, Serialize(result.module), input.version,
                                           options, /*before_legalization=*/false));
  return result;
}

}  // namespace

absl::StatusOr<Legalized> Legalize(Toolchain& toolchain, const spirv::Module& module,
                                   const Options& options) {
  absl::Status failure;
  for (const Attempt& attempt : Attempts(toolchain, options)) {
    absl::StatusOr<Legalized> result = Try(toolchain, module, attempt, options);
    // A pass may fail for want of one that a later attempt runs before it.
    if (!absl::IsInvalidArgument(result.status()) && !absl::IsAborted(result.status())) {
      return result;
    }
    failure = result.status();
  }
  return absl::Status(
      failure.code(),
      absl::StrCat("the module cannot be made legal for Vulkan",
                   options.skip_passes.empty() ? "" : " without the passes that were left out",
                   ": ", failure.message()));
}

}  // namespace shadercache
