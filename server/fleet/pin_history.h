#pragma once

#include "shadercache/internal/fleet.pb.h"
#include "storage/ledger.h"

// Which keys were pinned at each place in the fleet's log. A purge spares an object of the bucket
// by the pins of its own time: a later pin brings nothing back, and a later unpinning takes
// nothing.

namespace shadercache {

absl::Status NotePinning(Ledger& ledger, const internal::PinnedKeys& pinned,
                         const internal::LogPosition& place);
absl::Status NoteUnpinning(Ledger& ledger, const v1::Pin& pin, const internal::LogPosition& place);

/// Those that held `key` just before `place`.
absl::StatusOr<std::vector<PinId>> PinsAt(const Ledger& ledger, const Digest& key,
                                          const internal::LogPosition& place);

}  // namespace shadercache
