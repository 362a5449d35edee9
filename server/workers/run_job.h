#pragma once

#include "server/workers/worker.h"

namespace shadercache {

// The first three give a job whose worker is lost a second try, since the cause may lie outside the
// job. A crash in the driver that comes again is a finding about the shader. `setting` is the
// device's, as in `DeviceInfo`.

/// Fails with the codes that cache.proto gives for an item of Compile, or with Cancelled.
absl::StatusOr<internal::Compiled> RunCompile(Worker& worker, internal::Job job);
/// For a `CheckJob` that asks for one check, of that kind. It fails only for a fault that may pass.
absl::StatusOr<internal::Compiled> RunCheck(Worker& worker, const v1::Check& setting,
                                            v1::CheckKind kind, internal::Job job);
absl::StatusOr<internal::Comparison> RunCompare(Worker& worker, const v1::Check& setting,
                                                const internal::Job& job);
/// Tries once, for jobs that are there to bring a failure out.
absl::StatusOr<internal::WorkerMessage> RunOnce(Worker& worker, const internal::Job& job);
/// The same, but once more after a fault that may pass.
absl::StatusOr<internal::WorkerMessage> RunWithRetry(Worker& worker, const internal::Job& job);

}  // namespace shadercache
