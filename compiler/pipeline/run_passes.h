#pragma once

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"

namespace shadercache {

inline constexpr char kDeadCode[] = "eliminate-dead-code-aggressive";
/// One of ours. If it changes anything, dead code is removed after it.
inline constexpr char kDropOverwrittenOutputs[] = "drop-overwritten-outputs";

/// Whether a name in a list of passes is one of ours, which no toolchain knows.
bool IsOwnPass(const std::string& pass);

/// Runs passes, the toolchain's and ours, on `module`, keeping its whole interface, and reads the
/// result back without validating it. Fails as `Toolchain::Optimise` does, and with Aborted for
/// output that is not SPIR-V.
absl::StatusOr<spirv::Module> RunPasses(Toolchain& toolchain, const spirv::Module& module,
                                        const Passes& passes);

/// `passes` less those whose names are in `names`.
Passes Without(Passes passes, const Passes& names);

}  // namespace shadercache
