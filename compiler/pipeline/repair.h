#pragma once

#include "compiler/pipeline/reference.h"

// The faults of real front ends that have one right cure. Each repair is listed among the
// reference's passes, with a warning unless the front end means it so. They change `module`, and
// leave `bytes` to the caller.

namespace shadercache {

/// Layouts where there may be none, which drivers can get wrong whatever the validator says.
/// Returns whether it repaired anything.
bool RepairLayouts(Reference& reference);

/// Capabilities that it declares and does not use. It is a repair where no driver is meant to see
/// them, or the toolchain cannot read them. Returns whether it dropped any.
bool RepairCapabilities(Reference& reference);

/// What else DXC leaves to spirv-opt, beside the legalization recipe, and no validator asks for.
/// The module must be valid. Returns whether it repaired anything, and fails as the toolchain does.
absl::StatusOr<bool> FinishForDxc(Toolchain& toolchain, Reference& reference);

/// Those for which the validator has rejected the module, with `complaint`. Returns whether it
/// repaired anything, and InvalidArgument if it sees the cause and cannot cure it. Call it again
/// while the validator still rejects the result, up to `kRoundsOfRepair` times in all.
absl::StatusOr<bool> RepairInvalid(const Options& options, const absl::Status& complaint,
                                   Reference& reference);
inline constexpr int kRoundsOfRepair = 2;

}  // namespace shadercache
