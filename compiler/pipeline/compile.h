#pragma once

#include <absl/status/statusor.h>

#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/entry.pb.h"

namespace shadercache {

/// Makes an entry of an input, with no device. Any failure of the optimiser is noted in the entry
/// as its fault; `limits` are those that `toolchain` runs under.
///
/// Fails as `MakeReference` does, and with InvalidArgument for an unknown pass.
absl::StatusOr<internal::Compiled> Compile(Toolchain& toolchain, const std::string& input,
                                           const Options& options, const internal::Limits& limits);

/// Runs an entry's candidate beside its reference and records the check, which drops a candidate
/// that differs. Fails as `Verifier::Compare` does, and then changes nothing.
absl::Status CheckOnDevice(Toolchain& toolchain, Verifier& verifier, internal::Compiled& compiled);

}  // namespace shadercache
