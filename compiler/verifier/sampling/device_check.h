#pragma once

#include <absl/status/statusor.h>

#include "compiler/verifier/device_runner.h"
#include "compiler/verifier/sampling/matrix.h"

namespace shadercache::verifier::sampling {

/// Runs a valid shader that should do what `MakeShader(form, image)` does, just as the verifier
/// runs any other, and holds each of its pixels against the model.
/// Returns Unavailable for a passing fault.
absl::StatusOr<Finding> CheckAgainstModel(const Bench& bench, const Form& form,
                                          const ImageKind& image, const spirv::Module& shader);

}  // namespace shadercache::verifier::sampling
