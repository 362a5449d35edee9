#pragma once

#include <functional>

#include "client/rpc/connection.h"
#include "shadercache/v1/driver_caches.pb.h"

namespace shadercache {

// These functions fail as driver_caches.proto says, and with DataLoss for data that does not match
// its digest or whose header is not that of the named driver.

absl::StatusOr<std::string> FetchDriverCache(const Connection& connection,
                                             const v1::FetchDriverCacheRequest& request,
                                             const CallLimits& limits);

/// Returns the publisher's cache merged with the daemon's, which is empty if it has none.
using MergeDriverCache = std::function<absl::StatusOr<std::string_view>(std::string_view current)>;

/// Fetches, merges and swaps, and repeats that if another publisher has swapped meanwhile.
absl::Status PublishDriverCache(const Connection& connection, const v1::DriverCacheName& name,
                                const MergeDriverCache& merge, const CallLimits& limits);

/// For Direct3D, whose blobs cannot be merged.
absl::Status ReplaceDriverCache(const Connection& connection, const v1::DriverCacheName& name,
                                std::string_view data, const CallLimits& limits);

}  // namespace shadercache
