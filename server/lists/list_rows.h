#pragma once

// Makes the rows of a list from what the store has.

#include "server/access/grant.h"
#include "server/cache/tiered_cache.h"
#include "shadercache/internal/lists.pb.h"
#include "shadercache/v1/lists.pb.h"

namespace shadercache {

/// Fills in all that is of the entry but its name, project and time. `found` must be live.
void DescribeEntry(const Toolset& tools, const ResolvedEntry& found, v1::ListRow& row);

/// What it says of other entries stays within the grant's projects.
v1::ListRow RowOfRequest(const TieredCache& cache, const Grant& grant,
                         const internal::RequestRecord& record);

/// The entry with that short key, if it is live.
ResolvedEntry PeekByShortKey(const TieredCache& cache, uint64_t key);

}  // namespace shadercache
