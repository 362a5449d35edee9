#include "compiler/pipeline/legalize.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/passes/shield_plain_variables.h"
#include "compiler/pipeline/culprit_search.h"
#include "compiler/pipeline/prove.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/legality.h"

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
  // Its index may pass through both a min and a max, so constants are folded twice.
  Passes twice = stock;
  const Passes folding = allowed({kFoldExactConstants, "simplify-instructions"});
  for (const Passes& more : {folding, folding, stock})
    twice.insert(twice.end(), more.begin(), more.end());
  return {{forwarding}, {no_folding}, {no_folding, allowed({kSsaRewrite, kDeadCode})},
          {no_ssa},     {stock},      {twice}};
}

absl::StatusOr<Legalized> Try(Toolchain& toolchain, const spirv::Module& input,
                              const Attempt& attempt, const Options& options) {
  Legalized result{.passes = attempt.first};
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
  result.proof = Prove(input, result.module);
  return result;
}

// Where the prover could not judge, it would do no better with another recipe.
bool IsFinal(const absl::StatusOr<Legalized>& result) {
  return result.ok() && result->proof.outcome() != v1::PROOF_OUTCOME_NOT_PROVED;
}

// A pass may fail for want of one that a later attempt runs before it.
bool IsFaultOfRecipe(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsAborted(status);
}

// What is left of a recipe whose result is not proved, without the passes to blame.
absl::StatusOr<Attempt> WithoutCulprits(Toolchain& toolchain, const spirv::Module& input,
                                        const Passes& passes) {
  Rules rules = LoosestRules(toolchain);
  rules.before_legalization = true;
  const auto is_proved = [&](const Passes& some) -> absl::StatusOr<bool> {
    const absl::StatusOr<spirv::Module> output = RunPasses(toolchain, input, some);
    absl::Status valid =
        output.ok() ? toolchain.Validate(Serialize(*output), rules) : output.status();
    if (!valid.ok() && !IsFaultOfRecipe(valid)) return valid;
    return valid.ok() && !WhyUnproved(input, *output);
  };
  ASSIGN_OR_RETURN(const SearchResult found, FindCulprit(passes, kMaxSearchSteps, is_proved));
  return Attempt{found.passing};
}

}  // namespace

absl::StatusOr<Legalized> Legalize(Toolchain& toolchain, const spirv::Module& module,
                                   const Options& options) {
  absl::Status failure;
  std::optional<Legalized> unproved;
  const std::vector<Attempt> attempts = Attempts(toolchain, options);
  for (const Attempt& attempt : attempts) {
    absl::StatusOr<Legalized> result = Try(toolchain, module, attempt, options);
    if (IsFinal(result)) return result;
    failure = result.status();
    if (result.ok() && !unproved) unproved = *std::move(result);
    if (failure.ok() || IsFaultOfRecipe(failure)) continue;
    // A limit ends the search, but takes nothing from what it has found.
    if (!unproved || absl::IsUnavailable(failure)) return failure;
    return *std::move(unproved);
  }
  if (unproved) {
    const absl::StatusOr<Attempt> last = WithoutCulprits(toolchain, module, attempts.back().first);
    absl::StatusOr<Legalized> result =
        last.ok() ? Try(toolchain, module, *last, options) : last.status();
    if (IsFinal(result) || absl::IsUnavailable(result.status())) return result;
    return *std::move(unproved);
  }
  return absl::Status(
      failure.code(),
      absl::StrCat("the module cannot be made legal for Vulkan",
                   options.skip_passes.empty() ? "" : " without the passes that were left out",
                   ": ", failure.message()));
}

}  // namespace shadercache
