#pragma once

#include "server/cache/tiered_cache.h"
#include "server/farm/job_store.h"

namespace shadercache {

/// Checks what is asked of a job, and sorts its shaders into those that are cached and those that
/// must wait. Calls fail as farm.proto says. Thread-safe.
class JobIntake {
 public:
  JobIntake(const TieredCache& cache, JobStore& jobs) : cache_(cache), jobs_(jobs) {}

  /// A job that rebuilds from the cache comes back filled and sealed.
  absl::StatusOr<v1::Job> Start(v1::JobSpec spec, bool afresh) const;
  absl::StatusOr<v1::AddToJobResponse> Add(v1::AddToJobRequest request) const;

 private:
  absl::StatusOr<v1::Job> FillFromCache(v1::Job job) const;
  absl::StatusOr<v1::Job> AddStored(v1::AddToJobRequest request) const;

  const TieredCache& cache_;
  JobStore& jobs_;
};

}  // namespace shadercache
