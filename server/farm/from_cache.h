#pragma once

#include "server/farm/intake.h"

namespace shadercache {

/// Adds to a new job the requests that its `from_cache` names, and seals it.
absl::StatusOr<v1::Job> FillFromCache(const Toolset& tools, EntryCache& cache, Fleet* fleet,
                                      JobBook& book, v1::Job job);

}  // namespace shadercache
