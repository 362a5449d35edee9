#pragma once

#include "server/access/grant.h"
#include "server/cache/purge.h"
#include "server/cache/tiered_cache.h"

namespace shadercache {

/// Checks a purge, applies it to this daemon's entries, and takes it to the fleet. Fails as
/// upkeep.proto says of Purge.
absl::StatusOr<v1::PurgeCounts> PurgeEverywhere(const Grant& grant, const TieredCache& cache,
                                                v1::PurgeRequest request,
                                                const PurgeProgress& progress);

}  // namespace shadercache
