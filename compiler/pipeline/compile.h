#pragma once

#include <functional>

#include <absl/status/statusor.h>

#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/entry.pb.h"

namespace shadercache {

// When the optimiser fails, both note the fault in the entry, look for the pass to blame, and keep
// what the other passes make of the shader if that is sound and smaller than the reference.

/// Makes an entry of an input, with no device. `limits` are those that `toolchain` reads: they are
/// lowered while it looks for a pass that runs into them.
///
/// Fails as `MakeReference` does, and with InvalidArgument for an unknown pass.
absl::StatusOr<internal::Compiled> Compile(Toolchain& toolchain, const std::string& input,
                                           const Options& options, ProcessLimits& limits);

/// Runs an entry's candidate beside its reference and records the check. If they differ it calls
/// `on_difference` once the entry says so, since the search that follows may bring the driver down.
/// Fails as `Verifier::Compare` does.
absl::Status CheckOnDevice(Toolchain& toolchain, Verifier& verifier, const Options& options,
                           internal::Compiled& compiled,
                           const std::function<void()>& on_difference);

}  // namespace shadercache
