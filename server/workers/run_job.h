#pragma once

#include "server/workers/worker.h"

namespace shadercache {

// RunCompile, RunCheck and RunCompare try a job again if its worker is lost, since the cause may
// lie outside the job. A second crash in the driver is blamed on the shader. `setting` is the
// device's, as in `DeviceInfo`.

/// Fails with the codes that cache.proto gives for an item of Compile, or with Cancelled.
absl::StatusOr<internal::Compiled> RunCompile(Worker& worker, internal::Job job);
/// Runs a `CheckJob` of that kind. A crash in the driver is a result, and not an error.
absl::StatusOr<internal::Compiled> RunCheck(Worker& worker, const v1::Check& setting,
                                            v1::CheckKind kind, internal::Job job);
absl::StatusOr<internal::Comparison> RunCompare(Worker& worker, const v1::Check& setting,
                                                const internal::Job& job);
/// Tries once, for a job whose purpose is to reproduce a failure.
absl::StatusOr<internal::WorkerMessage> RunOnce(Worker& worker, const internal::Job& job);
/// Like `RunOnce`, but tries again after Unavailable.
absl::StatusOr<internal::WorkerMessage> RunWithRetry(Worker& worker, const internal::Job& job);

}  // namespace shadercache
