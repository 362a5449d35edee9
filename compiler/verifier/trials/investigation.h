#pragma once

#include "compiler/verifier/trials/comparison.h"
#include "compiler/verifier/trials/runner.h"

namespace shadercache::verifier {

/// Runs a trial in further ways, and drops from its comparison the mismatches that are not the
/// candidate's doing. Returns false if the shader races, so that the trial is no evidence.
/// Fails as `runner` does.
absl::StatusOr<bool> Investigate(const Plan& plan, Runner& runner, const Trial& trial,
                                 Comparison& comparison);

}  // namespace shadercache::verifier
