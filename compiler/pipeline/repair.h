#pragma once

#include "compiler/pipeline/reference.h"

// The faults of real front ends that have one right cure. Each repair is listed among the
// reference's passes, with a warning. They change `module`, and leave `bytes` to the caller.

namespace shadercache {

/// Those that only newer validators reject. Returns whether it repaired anything.
bool RepairLayouts(Reference& reference);

/// Those that every validator rejects, as it has with `complaint`. Returns whether it repaired
/// anything, and InvalidArgument if it sees the cause and cannot cure it.
absl::StatusOr<bool> RepairInvalid(const Options& options, const absl::Status& complaint,
                                   Reference& reference);

}  // namespace shadercache
