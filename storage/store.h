#pragma once

#include <atomic>
#include <filesystem>
#include <span>
#include <thread>

#include <absl/container/flat_hash_map.h>

#include "base/mutex.h"
#include "base/periodic_task.h"
#include "storage/repair.h"
#include "storage/transaction.h"

namespace shadercache {

/// The cache on disk: records by key and blobs by digest, under a size cap. Anything in it may be
/// lost, so what must last belongs in the `Journal`. Thread-safe.
///
/// A blob is stored once, compressed, for as long as any record refers to it. Room is made first by
/// records that have gone out of use, then by pre-warmed ones that nobody has asked for, then by
/// the least recently used, and never by pinned ones. Writers that outrun compaction wait for it.
///
/// Damage is reported and repaired when it is met. Reading goes on during a repair. Writing waits
/// for the first ten seconds of it, and then fails.
///
/// Failures are NotFound for what is absent, DataLoss for damage and Unavailable for I/O.
class Store {
 public:
  /// None of the functions may call the store.
  struct Options {
    /// The database lies in a folder of this.
    std::filesystem::path directory;
    uint64_t max_bytes = uint64_t{10} << 30;
    std::function<bool(const Digest&)> is_pinned = [](const Digest&) { return false; };
    std::function<void(const Digest&)> on_eviction = [](const Digest&) {};
    /// What a record's tombstone says of it.
    std::function<std::string(const Record&)> summarize = [](const Record&) { return ""; };
    DamageListener on_damage = [](const std::string&) {};
    BlobOfMetadata blob_of_metadata = [](const auto&, const auto&) { return std::nullopt; };
    std::function<uint64_t()> now = UnixSeconds;
    rocksdb::Env* env = nullptr;
  };

  struct Blob {
    Digest digest;
    /// If it is empty, the record refers to the blob only if that is stored already.
    std::string_view data;
  };

  struct PutOptions {
    Requester requester;
    std::optional<Digest> target;
    std::optional<IndexEntry> index_entry;
    std::vector<Mark> marks;
    /// If it is set, the write counts as no use, and only replaces a record whose value this
    /// accepts. It fails with NotFound if there is none, and with Aborted for another value.
    std::function<bool(const std::string& value)> only_replaces;
  };

  struct Usage {
    Totals totals;
    uint64_t file_bytes = 0;
    /// Since the store was opened.
    uint64_t evictions = 0;
  };

  /// Returns FailedPrecondition if the folder is in use.
  static absl::StatusOr<std::unique_ptr<Store>> Open(Options options);
  ~Store();

  absl::StatusOr<Record> Get(const Digest& key) const { return view().ReadRecord(key); }
  /// Checks the bytes against the digest. A damaged blob is dropped, for a later `Put` to mend.
  absl::StatusOr<std::string> GetBlob(const Digest& digest);
  bool HasBlob(const Digest& digest) const { return view().HasBlob(digest); }
  /// Writes a record with its blobs, all or nothing. On return they survive this process. Returns
  /// ResourceExhausted if no eviction can make room for them.
  absl::Status Put(const Digest& key, RecordKind kind, std::string value,
                   std::span<const Blob> blobs, const PutOptions& options);
  absl::Status Erase(std::span<const Digest> keys, RemovalCause cause);

  /// Counts accesses. They reach the disk later, with many others.
  void Touch(const Digest& key, const Requester& requester = {}, uint64_t count = 1);
  /// Writes them now.
  absl::Status FlushTouches();
  /// Lets records whose pins have gone be evicted again.
  absl::Status RequeueUnpinned();

  /// No function may call the store.
  struct IndexWatcher {
    /// Is called after each change of the index, in their order.
    Transaction::IndexVisitor on_change = [](const auto&, const auto&) {};
    Transaction::NamesVisitor on_names = [](const auto&, const auto&) {};
    /// Is called when anything may have changed, as after a repair.
    std::function<void()> on_reset = [] {};
  };
  /// Replaces the earlier one.
  void WatchIndex(IndexWatcher watcher);

  /// For reading all else.
  Transaction view() const { return {*database_, {}}; }
  /// For changing it, all or nothing. `change` must not write to the store in any other way.
  absl::Status Change(const std::function<absl::Status(Transaction&)>& change);

  /// Calls `use` with a folder that holds the database as it is now, and removes that afterwards.
  /// Returns Aborted while there is another, and DataLoss if any of its files is damaged.
  absl::Status WithSnapshot(const std::function<absl::Status(const std::filesystem::path&)>& use);

  /// These wait for no writer.
  Usage usage() const;
  Totals totals() const;
  /// Why the store cannot be written, if so.
  absl::Status write_error() const { return database_->write_error(); }
  /// The rest of the cap is for the write-ahead log, and for what is not yet compacted away.
  uint64_t LiveBytesAllowed() const { return options_.max_bytes / 5 * 4; }
  /// Returns ResourceExhausted for more than the empty store would take.
  absl::Status CheckFits(uint64_t compressed_bytes) const;

 private:
  using Clock = std::chrono::steady_clock;

  Store(Options options, std::unique_ptr<Database> database, const Totals& totals);

  absl::Status TryPut(const Digest& key, const Record& record,
                      const Transaction::FrameSource& frame_of, const PutOptions& options);
  absl::Status EraseIn(Transaction& transaction, const Digest& key, RemovalCause cause) const;
  absl::Status AwaitRepair() ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);
  bool NeedsRepair() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);
  absl::Status Transact(const std::function<absl::Status(Transaction&)>& change)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);
  absl::Status WriteTouches() ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);
  absl::StatusOr<std::vector<Transaction::QueueItem>> NextToEvict() const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);
  absl::Status MakeRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);

  // In store_maintenance.cc.
  void Maintain();
  void RepairIfDamaged();
  bool ReopenIfStopped();
  absl::Status WhileWritersWait(const std::function<absl::Status()>& reopen);

  const Options options_;
  const std::unique_ptr<Database> database_;
  std::atomic<uint64_t> evictions_ = 0;
  std::atomic<bool> was_written_ = true;

  Mutex write_mutex_;
  // Neither queue has a record before these positions, so a search can skip what was deleted.
  uint64_t first_used_ ABSL_GUARDED_BY(write_mutex_) = 0;
  uint64_t first_prewarmed_ ABSL_GUARDED_BY(write_mutex_) = 0;
  std::optional<Clock::time_point> reopening_since_ ABSL_GUARDED_BY(write_mutex_);
  Clock::time_point no_repair_before_ ABSL_GUARDED_BY(write_mutex_);
  IndexWatcher index_watcher_ ABSL_GUARDED_BY(write_mutex_);
  CondVar reopened_;

  mutable Mutex totals_mutex_ ABSL_ACQUIRED_AFTER(write_mutex_);
  Totals totals_ ABSL_GUARDED_BY(totals_mutex_);

  Mutex touch_mutex_ ABSL_ACQUIRED_AFTER(write_mutex_);
  // With the order of their latest.
  absl::flat_hash_map<Digest, std::pair<uint64_t, Accesses>> touches_ ABSL_GUARDED_BY(touch_mutex_);
  uint64_t touch_count_ ABSL_GUARDED_BY(touch_mutex_) = 0;

  std::atomic<bool> has_snapshot_ = false;
  std::stop_source closing_;
  // For the maintenance thread alone.
  uint64_t round_ = 0;
  uint64_t next_reopen_round_ = 0;
  PeriodicTask maintenance_;
};

}  // namespace shadercache
