#pragma once

#include "compiler/verifier/device_runner.h"

namespace shadercache::verifier {

/// Takes one pair of entry points from SPIR-V to a finding, and adds its figures to `totals`.
/// Returns Unimplemented, with the reason, if they cannot be run, and Aborted if the
/// driver takes only the reference.
absl::StatusOr<Finding> CheckEntryPoint(const Bench& bench, const Shader& reference,
                                        const Shader& candidate, v1::Check& totals);

}  // namespace shadercache::verifier
