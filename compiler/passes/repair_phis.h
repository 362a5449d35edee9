#pragma once

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Mends each OpPhi that names the block where a nested construct opens, when the branch really
/// comes from where that construct, or a run of them, ends; or failing that, from a break inside
/// it. A phi whose blocks are its predecessors is left alone. Deterministic, idempotent, and safe
/// on a module that has not been validated.
///
/// Returns a sentence for each block that it renamed. Returns InvalidArgument, naming the function,
/// the phi and the real predecessors, unless exactly one repair fits.
absl::StatusOr<std::vector<std::string>> RepairPhis(spirv::Module& module);

}  // namespace shadercache::passes
