#pragma once

#include <cstdint>
#include <string>

#include "compiler/prover/prover.h"

namespace shadercache::prover {

/// Ends an attempt at a proof. Any step can spend the last of the budget, so this is thrown and not
/// returned. It never leaves `Prove`.
struct Stop {
  Outcome outcome;
  std::string reason;
};

/// Counts steps and not time, so that every machine gives up at the same place.
class Budget {
 public:
  /// The deepest recursion that is allowed. `Prove` provides the stack for it.
  static constexpr uint32_t kMaxDepth = 100'000;

  explicit Budget(uint64_t steps) : limit_(steps) {}

  void Spend(uint64_t steps = 1) {
    spent_ += steps;
    if (spent_ > limit_) Exhaust();
  }
  uint64_t spent() const { return spent_; }

  /// One step, and one level of recursion for as long as it lives.
  class Level {
   public:
    explicit Level(Budget& budget) : budget_(budget) {
      budget.Spend();
      if (budget.depth_ == kMaxDepth) budget.Exhaust();
      ++budget.depth_;
    }
    Level(const Level&) = delete;
    ~Level() { --budget_.depth_; }

   private:
    Budget& budget_;
  };

 private:
  [[noreturn]] [[gnu::cold]] void Exhaust() const {
    throw Stop{Outcome::kOverBudget,
               "the proof takes more than its budget of " + std::to_string(limit_) + " steps"};
  }

  const uint64_t limit_;
  uint64_t spent_ = 0;
  uint32_t depth_ = 0;
};

}  // namespace shadercache::prover
