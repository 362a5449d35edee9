#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/verifier/trials/random.h"
#include "test/soundness/interpreter.h"

namespace shadercache::testing {

/// Small values, boundaries, special floats and random words, each input in its own mixture.
std::vector<Input> MakeInputs(verifier::Random& random, int count);

/// What running two generated programs on the same inputs showed.
struct Runs {
  /// Inputs on which the reference's behaviour is defined.
  int compared = 0;
  /// The first input on which the candidate does something else, and what.
  std::optional<std::string> difference;
};

Runs RunBoth(const spirv::Module& reference, const spirv::Module& candidate,
             const std::vector<Input>& inputs);

}  // namespace shadercache::testing
