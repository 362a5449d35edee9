#pragma once

#include "server/cache/tiered_cache.h"
#include "server/workers/await_job.h"

namespace shadercache {

/// Finds those of a pack's shaders that have been withdrawn, or cannot be proved. Fails as
/// admin.proto says of CheckPack.
absl::StatusOr<std::vector<v1::PackProblem>> CheckPack(const TieredCache& cache,
                                                       Scheduler& compilers,
                                                       const v1::CheckPackRequest& request,
                                                       const HasGone& has_gone);

}  // namespace shadercache
