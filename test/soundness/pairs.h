#pragma once

#include <functional>
#include <string>

#include "compiler/prover/prover.h"
#include "compiler/toolchain/toolchain.h"
#include "test/soundness/runs.h"

namespace shadercache::testing {

using ProveFunction = std::function<prover::Result(const spirv::Module&, const spirv::Module&)>;

/// Two valid modules from one generated program, and what the prover and the interpreter say.
struct Pair {
  enum Origin { kStockRecipe, kRandomPasses, kMutation };
  Origin origin;
  /// How they were made.
  std::string description;
  const spirv::Module& reference;
  const spirv::Module& candidate;
  prover::Result proof;
  Runs runs;

  bool proved() const { return proof.outcome == prover::Outcome::kProved; }
  bool wrongly_proved() const { return proved() && runs.difference.has_value(); }
};

/// Generates programs, optimises and mutates them, and puts each pair to a prover and the
/// interpreter.
class PairMaker {
 public:
  explicit PairMaker(ProveFunction prove);

  /// About a hundred pairs, the same for each `seed`.
  void ForEachPair(uint64_t seed, const std::function<void(const Pair&)>& visit);

 private:
  std::optional<spirv::Module> Optimise(const spirv::Module& module, const Passes& passes);
  Passes StockRecipe() const;

  const ProveFunction prove_;
  const ProcessLimits limits_{.cpu = std::chrono::seconds(2)};
  // In a child, since odd lists of passes crash it.
  const std::unique_ptr<Toolchain> optimiser_;
  const std::unique_ptr<Toolchain> validator_ = MakeLibraryToolchain();
};

}  // namespace shadercache::testing
