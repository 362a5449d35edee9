#pragma once

#include <absl/status/statusor.h>

#include "compiler/front_end/front_ends.h"
#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/worker.pb.h"

namespace shadercache {

/// Does what the job asks for, and returns its entry with a check of that kind. A candidate that
/// differs from its reference, or fails a smoke test that its reference passes, is withdrawn.
/// Returns Unavailable for a passing fault.
absl::StatusOr<internal::Compiled> CheckOnDevice(Toolchain& toolchain, FrontEnds& front_ends,
                                                 Verifier& verifier, internal::CheckJob job);

}  // namespace shadercache
