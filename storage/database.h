#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "base/mutex.h"
#include "storage/write_marker.h"

namespace rocksdb {
class DB;
class Env;
}  // namespace rocksdb

namespace shadercache {

/// RocksDB, tuned for a store of a given size. Thread-safe.
/// Failures are NotFound for an absent key, DataLoss for damage and Unavailable for I/O.
class Database {
 public:
  struct Options {
    uint64_t max_bytes = uint64_t{10} << 30;
    /// In place of the real file system. It must outlive the database.
    rocksdb::Env* env = nullptr;
  };
  /// Values to set, or to delete where empty.
  using Changes = std::map<std::string, std::optional<std::string>>;
  /// Either way a power cut leaves no part of a write. One that lasts through it takes all before
  /// it along.
  enum class Durability { kThroughCrash, kThroughPowerCut };

  /// Returns FailedPrecondition if another process has it open. If it can only be read, as on a
  /// full disk, it opens and is stopped.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& directory,
                                                        const Options& options);
  /// Makes a database in the new folder `to` of those tables and logs in `from` that can be read,
  /// whatever the manifest says. `from` stays as it is. Rows that were replaced or deleted in what
  /// is lost come back. The result is only for reading.
  static absl::StatusOr<std::unique_ptr<Database>> Rebuild(const std::filesystem::path& from,
                                                           const std::filesystem::path& to,
                                                           const Options& options);
  ~Database();

  absl::StatusOr<std::string> Get(const std::string& key) const;

  /// All or nothing.
  absl::Status Write(const Changes& changes, Durability durability = Durability::kThroughCrash);

  /// Visits in order, from `first`, the keys that start with `prefix`, until `visit` says no.
  using Visit = std::function<bool(const std::string& key, const std::string& value)>;
  absl::Status Scan(const std::string& prefix, const std::string& first, const Visit& visit) const;
  /// Likewise, passing over the keys of which damage might hide a newer value.
  absl::Status ScanPastDamage(const std::string& prefix, const Visit& visit) const;

  /// Whether any call has met damage since it was last opened.
  bool is_damaged() const { return is_damaged_; }
  /// Whether writes that had succeeded were gone when it was opened.
  bool has_lost_writes() const { return has_lost_writes_; }
  /// Whether a table's footer, index and filter can be read.
  static bool CanOpenTable(const std::filesystem::path& table, const Options& options);
  bool CanOpenAllTables() const;
  /// The I/O error that has stopped all writes until it is reopened, if any.
  absl::Status write_error() const;
  /// Lets the next opening notice if the manifest loses what it has now. Call it now and then.
  void RecordManifest();
  /// Whether the disk would now take what reopening writes.
  bool HasRoomToReopen() const;
  /// Waits for the calls in progress, closes it for `change`, and opens it again.
  absl::Status Reopen(const std::function<absl::Status()>& change);

  /// Makes a new folder that holds the database as it is now, and checks every block of that.
  absl::Status Checkpoint(const std::filesystem::path& folder);

  uint64_t FileBytes() const;
  /// Gives back the space of all that was deleted or replaced. Slow.
  absl::Status Compact();
  /// Ends a compaction in progress, and any later one.
  void StopCompacting();

 private:
  Database(std::filesystem::path directory, const Options& options);

  absl::Status Attach() ABSL_EXCLUSIVE_LOCKS_REQUIRED(opening_mutex_);
  void SetWriteError(absl::Status error);
  // Runs `call` on the open database, and notes any damage.
  template <typename Call>
  absl::Status With(const Call& call) const;
  std::optional<std::string> FirstReadableAfter(std::string key, const std::string& prefix) const;

  const std::filesystem::path directory_;
  const Options options_;
  mutable std::atomic<bool> is_damaged_ = false;
  bool has_lost_writes_ = false;

  mutable Mutex error_mutex_;
  absl::Status write_error_ ABSL_GUARDED_BY(error_mutex_);

  // A scan's visitor may share it again. POSIX allows that, and glibc lets readers past a writer.
  mutable SharedMutex opening_mutex_;
  // Null if reopening has failed.
  std::unique_ptr<rocksdb::DB> db_ ABSL_GUARDED_BY(opening_mutex_);
  std::unique_ptr<WriteMarker> marker_ ABSL_GUARDED_BY(opening_mutex_);
};

}  // namespace shadercache
