#pragma once

#include "server/cache/shader_request.h"
#include "server/farm/job_book.h"
#include "server/fleet/fleet.h"

// What is asked of a job, checked and sorted against the cache. Calls fail as farm.proto says.

namespace shadercache {

/// With the toolchain as its fingerprint.
absl::StatusOr<v1::JobSpec> CheckSpec(const Toolset& tools, v1::JobSpec spec);

/// For the items of a job.
absl::StatusOr<BatchReader> ReaderFor(const Toolset& tools, const v1::JobSpec& spec);

/// `fleet` may be null.
absl::StatusOr<v1::AddToJobResponse> AddToJob(const Toolset& tools, EntryCache& cache, Fleet* fleet,
                                              JobBook& book, v1::AddToJobRequest request);

}  // namespace shadercache
