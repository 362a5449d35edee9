#pragma once

// A backup is a folder laid out as a data folder is, with a SHA256SUMS that lists its files.

#include "server/state/data_folder.h"

namespace shadercache {

/// Hands each file of a backup to `take`, which says whether to go on. The folder stays in use.
/// Fails as admin.proto says of BackUp.
absl::Status BackUp(
    DataFolder& folder,
    const std::function<bool(const std::string& name, const std::string& bytes)>& take);

struct Restored {
  uint64_t entries = 0;
  /// Otherwise the backup's journal was used, which lacks all that was withdrawn since.
  bool kept_journal = false;
};

/// Gives the options' folder the cache of a backup. A journal that is there stays, so that nothing
/// withdrawn since the backup comes back. Returns FailedPrecondition if the folder has a cache, or
/// the journal of another store, and DataLoss if the backup is not whole. A failure changes
/// nothing.
absl::StatusOr<Restored> Restore(const std::filesystem::path& backup, Store::Options options);

}  // namespace shadercache
