#pragma once

#include "server/workers/await_job.h"
#include "server/workers/toolset.h"
#include "server/workers/worker_pools.h"

namespace shadercache {

/// Runs a `CompareJob` without a device, which leaves only the proof and the static checks.
absl::StatusOr<internal::Comparison> AwaitProof(const HasGone& has_gone, Scheduler& compilers,
                                                internal::Job job);

/// The same, and if the proof fails, runs the two modules side by side on any device.
absl::StatusOr<internal::Comparison> AwaitComparison(const HasGone& has_gone, const Toolset& tools,
                                                     WorkerPools& pools, internal::Job job);

}  // namespace shadercache
