#pragma once

#include <absl/status/statusor.h>

#include "compiler/toolchain/toolchain.h"

namespace shadercache {

/// The lowest environment that takes a SPIR-V version.
TargetEnv LowestEnv(uint32_t spirv_version);

/// Validates a module, and finds the strictest rules that it obeys among those that `options`
/// leaves automatic.
///
/// Returns InvalidArgument if it obeys none, and Unimplemented if it, or the target, is newer than
/// the toolchain.
absl::StatusOr<Rules> FindRules(Toolchain& toolchain, const std::string& module,
                                uint32_t spirv_version, const Options& options,
                                bool before_legalization);

/// For a module that `step` has changed, and that was valid before. Returns Aborted if it is not
/// now.
absl::Status CheckStillValid(Toolchain& toolchain, const char* step, const std::string& module,
                             const Rules& rules);

/// The rules under which the toolchain takes the most.
Rules LoosestRules(const Toolchain& toolchain);

/// A validator's message, on one line.
std::string OneLine(const absl::Status& status);

}  // namespace shadercache
