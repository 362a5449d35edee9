#pragma once

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"

namespace shadercache {

/// Runs the toolchain's passes on `module`, keeping its whole interface, and reads the result back
/// without validating it. Fails as `Toolchain::Optimise` does, and with Aborted for output that is
/// not SPIR-V.
absl::StatusOr<spirv::Module> RunPasses(Toolchain& toolchain, const spirv::Module& module,
                                        const Passes& passes);

/// `passes` less those whose names are in `names`.
Passes Without(Passes passes, const Passes& names);

}  // namespace shadercache
