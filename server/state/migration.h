#pragma once

#include "storage/journal.h"
#include "storage/repair.h"

namespace shadercache {

/// Moves the invalidation log, bans, pins, jobs and the fleet's rows of a store of format 1 out of
/// its database and into `journal`. It may be repeated, and does nothing to a database of a later
/// format. Returns whether the database was damaged, so that some of those may be missing.
absl::StatusOr<bool> MigrateFormat1(RepairOptions options, Journal& journal);

}  // namespace shadercache
