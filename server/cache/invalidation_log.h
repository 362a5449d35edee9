#pragma once

#include "shadercache/v1/cache.pb.h"
#include "storage/store.h"

// What the lines of the store's log mean.

namespace shadercache {

/// One page of the lines after number `after`, without the head or the epoch.
absl::StatusOr<v1::ListInvalidationsResponse> ReadInvalidations(const Store& store, uint64_t after);

/// Erases the old lines of purges that named no key, so that the log does not outgrow the store.
/// The others stay for good, since packs are held against them.
absl::Status TrimInvalidations(Store& store);

}  // namespace shadercache
