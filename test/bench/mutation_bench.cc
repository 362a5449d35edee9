// Does the device contradict any proof about a real shader? Mutates the optimised form of each
// shader of the corpus, tries to prove each mutant against the reference, and runs the proved ones
// beside it. Exits 1 if one differs, and leaves that pair in FOLDER. With PARTS it takes only every
// PARTS-th shader, from number PART on.
//   mutation-bench [MUTANTS_A_SHADER [FOLDER [PART PARTS]]]

#include <map>

#include <absl/strings/str_format.h>

#include "compiler/pipeline/candidate.h"
#include "compiler/prover/prover.h"
#include "compiler/verifier/verifier.h"
#include "test/bench/timing.h"
#include "test/soundness/mutations.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

struct Score {
  int mutants = 0;
  int proved = 0;
  int agreed = 0;
  int different = 0;
};

bool IsProved(const spirv::Module& reference, const spirv::Module& candidate) {
  return prover::Prove(reference, candidate).outcome == prover::Outcome::kProved;
}

class Benchmark {
 public:
  Benchmark(int mutants, fs::path folder) : mutants_(mutants), folder_(std::move(folder)) {}

  void Try(const fs::path& path, uint64_t seed) {
    const absl::StatusOr<Reference> reference = MakeReference(*toolchain_, ReadFile(path), {});
    if (!reference.ok()) return;
    const absl::StatusOr<Candidate> optimised = MakeCandidate(
        *toolchain_, *reference, ChoosePasses(*toolchain_, *reference, {}).value(), {});
    // Otherwise the prover would refuse every mutant, whatever it made of the mutation.
    if (!optimised.ok() || !IsProved(reference->module, optimised->module)) return;
    ++shaders_;
    verifier::Random random(seed);
    for (int number = 0; number < mutants_; ++number) {
      const std::optional<Mutant> mutant = Mutate(optimised->module, *toolchain_, random);
      if (!mutant) return;
      const bool proved = IsProved(reference->module, mutant->module);
      v1::Check check;
      if (proved)
        check = verifier_->Compare(*toolchain_, reference->module, mutant->module).value();
      for (Score* score : {&scores_[mutant->kind], &all_}) {
        ++score->mutants;
        score->proved += proved ? 1 : 0;
        score->agreed += check.outcome() == v1::OUTCOME_VERIFIED ? 1 : 0;
        score->different += check.outcome() == v1::OUTCOME_DIFFERENT ? 1 : 0;
      }
      if (check.outcome() != v1::OUTCOME_DIFFERENT) continue;
      const std::string name = absl::StrFormat("%d-%d", seed, number);
      absl::PrintF("wrongly proved: %s, %s of %s: %s\n", name, mutant->kind, path.string(),
                   check.reason());
      if (folder_.empty()) continue;
      WriteFile(folder_ / name / "reference.spvasm", Disassemble(reference->bytes));
      WriteFile(folder_ / name / "optimised.spvasm", Disassemble(optimised->bytes));
      WriteFile(folder_ / name / "candidate.spvasm", Disassemble(Serialize(mutant->module)));
    }
  }

  // Throws if a proof was contradicted.
  void Report() const {
    absl::PrintF("%d shaders on %s\n", shaders_, verifier_->device().driver());
    const auto print = [](const std::string& kind, const Score& score) {
      absl::PrintF("%-17s %5d mutants %5d proved %5d of those agree %3d differ\n", kind,
                   score.mutants, score.proved, score.agreed, score.different);
    };
    for (const auto& [kind, score] : scores_) print(kind, score);
    print("all", all_);
    if (all_.different > 0) throw std::runtime_error("a run contradicts a proof");
  }

 private:
  const int mutants_;
  const fs::path folder_;
  const ProcessLimits limits_;
  const std::unique_ptr<Toolchain> toolchain_ = StartLinkedToolchain(limits_).value();
  const std::unique_ptr<Verifier> verifier_ = Verifier::Create({}).value();
  int shaders_ = 0;
  std::map<std::string, Score> scores_;
  Score all_;
};

}  // namespace
}  // namespace shadercache::testing

int main(int argc, char** argv) {
  using namespace shadercache::testing;
  return BenchMain([&](const fs::path& corpus) {
    Benchmark benchmark(argc > 1 ? std::stoi(argv[1]) : 3, argc > 2 ? argv[2] : "");
    const std::vector<fs::path> modules = ModulesIn(corpus);
    const size_t parts = argc > 4 ? std::max(std::stoi(argv[4]), 1) : 1;
    for (size_t i = argc > 4 ? std::stoi(argv[3]) : 0; i < modules.size(); i += parts)
      benchmark.Try(modules[i], i);
    benchmark.Report();
  });
}
