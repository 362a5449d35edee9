#pragma once

#include <functional>

#include "server/cache/shader_request.h"
#include "shadercache/internal/fleet.pb.h"

namespace shadercache {

/// `find` gives the entry under a key, wherever it is. Fails as upkeep.proto says of Purge.
absl::StatusOr<internal::PurgeRule> RuleFor(
    const Toolset& tools, const Store& store, v1::PurgeRequest request,
    const std::function<std::optional<internal::Entry>(const Digest&)>& find);

/// Applies a rule to this daemon's store. `report` gets the counts now and then, and says whether
/// to go on.
absl::StatusOr<v1::PurgeCounts> Purge(EntryCache& cache, const internal::PurgeRule& rule,
                                      const std::function<bool(const v1::PurgeCounts&)>& report);

/// Whether a rule takes an entry of the shared tier, where only its maker's project is known,
/// unless a pin holds.
bool MatchesShared(const internal::PurgeRule& rule, const Digest& key,
                   const internal::Entry& entry);
bool AnyHolds(const std::vector<PinId>& pins, const v1::PurgeRequest& request);

}  // namespace shadercache
