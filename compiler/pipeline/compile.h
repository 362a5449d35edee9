#pragma once

#include <absl/status/statusor.h>

#include "compiler/pipeline/reference.h"
#include "compiler/toolchain/toolchain.h"
#include "shadercache/internal/entry.pb.h"

namespace shadercache {

/// As much of an entry's reference as it takes to make a candidate of it again.
absl::StatusOr<Reference> StoredReference(const internal::Compiled& compiled);

// When the optimiser fails, both note the fault in the entry, look for the pass to blame, and keep
// what the other passes make of the shader if that is sound and smaller than the reference.

/// Makes an entry of an input, whose candidate is valid but not yet proved. `limits` are those that
/// `toolchain` reads: they are lowered while it looks for a pass that runs into them.
///
/// Fails as `MakeReference` does, and with InvalidArgument for an unknown pass.
absl::StatusOr<internal::Compiled> Compile(Toolchain& toolchain, const std::string& input,
                                           const Options& options, ProcessLimits& limits);

/// Gives an entry that has a candidate its proof. A candidate that is not proved gives way to the
/// best one that is. One that the prover cannot judge stays, for requests that want no proof.
/// Returns Unavailable for a passing fault.
absl::Status ProveEntry(Toolchain& toolchain, const Options& options, internal::Compiled& compiled);

}  // namespace shadercache
