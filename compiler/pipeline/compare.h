#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "compiler/front_end/front_ends.h"
#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/worker.pb.h"

namespace shadercache {

/// Answers the Verify call for two inputs as a user sent them. Only if they cannot be proved alike
/// does it call `open_device`, which gives null if there is none. Fails as cache.proto says.
absl::StatusOr<internal::Comparison> CompareModules(
    Toolchain& toolchain, FrontEnds& front_ends,
    absl::FunctionRef<absl::StatusOr<Verifier*>()> open_device, const internal::CompareJob& job);

}  // namespace shadercache
