#pragma once

#include "compiler/verifier/trials/comparison.h"
#include "compiler/verifier/trials/runner.h"

namespace shadercache::verifier {

/// How often a trial is repeated to see whether its result is steady.
inline constexpr uint32_t kReruns = 4;

/// Runs a trial in further ways, and drops from its comparison the mismatches that are not the
/// candidate's doing. Returns false if the shader races, so that the trial is no evidence.
/// Fails as `runner` does.
absl::StatusOr<bool> Investigate(const Plan& plan, Runner& runner, const Trial& trial,
                                 Comparison& comparison);

}  // namespace shadercache::verifier
