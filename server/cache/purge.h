#pragma once

// Purges, as they act on this daemon's own entries. `RemoteCache::Purge` takes one to the fleet.

#include "server/cache/entry_cache.h"

namespace shadercache {

/// Gets the counts so far now and then, and says whether to go on.
using PurgeProgress = std::function<bool(const v1::PurgeCounts&)>;

/// Revokes what the rule takes, and frees its room. If the rule names keys and has no invalidations
/// yet, it gets those that were logged, for other daemons to apply.
absl::StatusOr<v1::PurgeCounts> ApplyPurge(EntryCache& cache, internal::PurgeRule& rule,
                                           const PurgeProgress& progress);

/// Applies the purges by filter that the journal has and the cache has not been through, as when
/// that is from a backup.
absl::Status ApplyMissedPurges(EntryCache& cache);

/// Whether the entry was made before the rule, and passes all of its filters but the project.
/// `shader` is the entry's target if it is an alias, and null if that is not at hand.
bool MatchesPurge(const internal::PurgeRule& rule, const Digest& key, const internal::Entry& entry,
                  const internal::Entry* shader, bool by_one_clock);

/// Whether any of the pins protects an entry from the request.
bool PinsProtect(const std::vector<PinId>& pins, const v1::PurgeRequest& request);

}  // namespace shadercache
