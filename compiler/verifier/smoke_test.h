#pragma once

#include "compiler/verifier/device_runner.h"

namespace shadercache::verifier {

/// Has the driver make one entry point's real pipeline, runs it on made-up buffers and textures,
/// and adds its figures to `totals`. Returns Aborted if the driver refuses it, and Unimplemented,
/// with the reason, if it cannot be tried.
absl::Status SmokeTestEntryPoint(const Bench& bench, const Shader& shader, v1::Check& totals);

}  // namespace shadercache::verifier
