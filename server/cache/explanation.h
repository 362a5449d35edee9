#pragma once

#include "server/checks/entry_checker.h"
#include "server/workers/await_job.h"

// What people are told of one entry, over gRPC and on the web page.

namespace shadercache {

inline absl::Status NotCached() {
  return absl::NotFoundError("it is not in the cache; compile it first, with the same options");
}

v1::Explanation Explain(const Toolset& tools, const Digest& key, const internal::Entry& entry);

/// `pool` is for work on the device. Fails as admin.proto says of Reproduce.
absl::StatusOr<internal::Files> MakeReproducer(const Toolset& tools, EntryCache& cache,
                                               EntryChecker& checker, Scheduler& pool,
                                               const Digest& key, const HasGone& has_gone);

}  // namespace shadercache
