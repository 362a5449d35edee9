#pragma once

#include <cstdint>
#include <string>

#include "compiler/spirv/module.h"

namespace shadercache::prover {

enum class Outcome { kProved, kNotProved, kOverBudget, kUnsupported };

struct Result {
  Outcome outcome = Outcome::kProved;
  /// Where the proof stopped. Empty if it did not.
  std::string reason;
  uint64_t steps = 0;
};

/// Decides whether `candidate` may replace `reference`, for every input and on every device. It may
/// fail to prove a right pair, and never proves a wrong one. README.md has the method.
///
/// Both modules must be valid, though either may still need legalizing.
/// Deterministic and thread-safe.
Result Prove(const spirv::Module& reference, const spirv::Module& candidate);

}  // namespace shadercache::prover
