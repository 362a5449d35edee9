#pragma once

// What people are told of one entry, over gRPC and on the web page.

#include "server/access/grant.h"
#include "server/cache/miss_diagnosis.h"
#include "server/checks/device_checker.h"
#include "server/workers/await_job.h"

namespace shadercache {

inline absl::Status NotCached() {
  return absl::NotFoundError("it is not in the cache; compile it first, with the same options");
}

/// What is stored under `key`, unless that is revoked.
ResolvedEntry PeekLive(const TieredCache& cache, const Digest& key);

/// For a caller who may see every project.
v1::Explanation Explain(const Toolset& tools, const ResolvedEntry& found);

// These three fail as admin.proto says.

/// To a caller who is limited to projects, a key that those have not used is no different from one
/// that is absent.
absl::StatusOr<Digest> KeyVisibleTo(const Grant& grant, const TieredCache& cache,
                                    const std::string& bytes);
absl::StatusOr<v1::Explanation> ExplainKey(const Grant& grant, const TieredCache& cache,
                                           const std::string& bytes);
/// `batch` has one item, whose project the grant covers.
absl::StatusOr<v1::Explanation> ExplainItem(const Grant& grant, const TieredCache& cache,
                                            const MissDiagnosis& diagnosis, const v1::Batch& batch);

/// `pool` is for work on the device. Fails as admin.proto says of Reproduce.
absl::StatusOr<internal::Files> MakeReproducer(const TieredCache& cache, DeviceChecker& checker,
                                               Scheduler& pool, const Digest& key,
                                               const HasGone& has_gone);

}  // namespace shadercache
