#include "test/soundness/pairs.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "compiler/pipeline/run_passes.h"
#include "test/soundness/generator.h"
#include "test/soundness/mutations.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

constexpr int kMutants = 50;
constexpr int kOptimisedMutants = 2;
// A proof is held against more inputs than a pair that is only counted.
constexpr int kInputsForProof = 96;
constexpr int kInputsForCount = 12;

// Besides those of the stock recipe.
constexpr const char* kOtherPasses[] = {"loop-invariant-code-motion",
                                        "loop-unswitch",
                                        "loop-peeling",
                                        "code-sink",
                                        "strength-reduction",
                                        "local-redundancy-elimination",
                                        "cfg-cleanup"};

Passes RandomPasses(Passes choices, verifier::Random& random) {
  choices.insert(choices.end(), std::begin(kOtherPasses), std::end(kOtherPasses));
  // Most passes find little to do until calls and variables are gone.
  Passes passes;
  for (const char* pass : {"merge-return", "inline-entry-points-exhaustive", "ssa-rewrite"}) {
    if (random.Below(3) != 0) passes.emplace_back(pass);
  }
  for (uint32_t left = 1 + random.Below(8); left > 0; --left)
    passes.push_back(random.Pick(choices));
  return passes;
}

struct Form {
  std::string name;
  spirv::Module module;
};

}  // namespace

PairMaker::PairMaker(ProveFunction prove)
    : prove_(std::move(prove)), optimiser_(StartLinkedToolchain(limits_).value()) {}

Passes PairMaker::StockRecipe() const {
  const auto& recipe = optimiser_->description().performance();
  return {recipe.begin(), recipe.end()};
}

std::optional<spirv::Module> PairMaker::Optimise(const spirv::Module& module,
                                                 const Passes& passes) {
  absl::StatusOr<spirv::Module> result = RunPasses(*optimiser_, module, passes);
  if (absl::IsNotFound(result.status())) throw absl::BadStatusOrAccess(result.status());
  if (!result.ok() || !validator_->Validate(Serialize(*result), {TargetEnv::kVulkan13}).ok())
    return std::nullopt;
  return *std::move(result);
}

void PairMaker::ForEachPair(uint64_t seed, const std::function<void(const Pair&)>& visit) {
  verifier::Random random(verifier::Random(~seed).Bits());
  const std::vector<Input> many = MakeInputs(random, kInputsForProof);
  const std::vector<Input> few(many.begin(), many.begin() + kInputsForCount);
  const auto judge = [&](Pair::Origin origin, const Form& reference, const Form& candidate) {
    Pair pair{origin,
              absl::StrCat("seed ", seed, ": ", reference.name, " against ", candidate.name),
              reference.module, candidate.module, prove_(reference.module, candidate.module)};
    const bool matters = pair.proved() || origin != Pair::kMutation;
    pair.runs = RunBoth(pair.reference, pair.candidate, matters ? many : few);
    visit(pair);
  };

  const Program program = Generate(seed);
  std::vector<Form> forms = {{"the program", ModuleOf(Glsl(program.stage, program.source))}};
  const Passes others = RandomPasses(StockRecipe(), random);
  for (const bool stock : {true, false}) {
    std::optional<spirv::Module> optimised =
        Optimise(forms[0].module, stock ? StockRecipe() : others);
    if (!optimised) continue;
    forms.push_back({stock ? "its optimised form" : "its form after " + absl::StrJoin(others, ","),
                     *std::move(optimised)});
    judge(stock ? Pair::kStockRecipe : Pair::kRandomPasses, forms[0], forms.back());
  }

  for (int number = 0; number < kMutants; ++number) {
    const Form& base = forms[random.Below(forms.size())];
    std::optional<Mutant> mutant = Mutate(base.module, *validator_, random);
    if (!mutant) continue;
    // A second change may give the prover a reason to overlook the first.
    if (number % 5 == 4) {
      if (std::optional<Mutant> again = Mutate(mutant->module, *validator_, random))
        mutant = {"two changes", std::move(again->module)};
    }
    const Form mutated{absl::StrCat("mutant ", number, " (", mutant->kind, ") of ", base.name),
                       std::move(mutant->module)};
    // Beside its own base the change is all that the prover has to notice. Beside another form it
    // is among the optimiser's changes.
    const auto partner = [&]() -> const Form& {
      return random.Below(2) == 0 ? base : forms[random.Below(forms.size())];
    };
    judge(Pair::kMutation, partner(), mutated);
    judge(Pair::kMutation, mutated, partner());
    if (number >= kOptimisedMutants) continue;
    if (std::optional<spirv::Module> optimised = Optimise(mutated.module, StockRecipe()))
      judge(Pair::kMutation, forms[0], {"the optimised " + mutated.name, *std::move(optimised)});
  }
}

}  // namespace shadercache::testing
