#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "base/unique_fd.h"
#include "storage/repair.h"

namespace shadercache {

/// Records by key and blobs by digest, on disk, under a size cap. A blob is stored once,
/// compressed, for as long as any record holds it. Room is made first by records that have gone
/// out of use, then by pre-warmed ones that nobody has asked for, then by the least recently used,
/// and never by pinned ones. Writers that outrun compaction wait for it. Thread-safe.
///
/// Damage to its files is repaired when it is met, at the cost of the records that it touches.
/// Reading goes on meanwhile. Writing waits for the first ten seconds of that, and then fails.
///
/// Failures are NotFound for what is absent, DataLoss for damage and Unavailable for I/O.
class Store {
 public:
  struct Options {
    std::filesystem::path directory;
    uint64_t max_bytes = uint64_t{10} << 30;
    /// Told of each evicted key. It must not call the store.
    std::function<void(const Digest&)> on_eviction = [](const Digest&) {};
    std::function<uint64_t()> now = UnixSeconds;
    /// Told how each repair has ended. It must not call the store.
    std::function<void(const absl::Status&)> on_repair = [](const absl::Status&) {};
    HoldOfNote hold_of_note = [](const auto&, const auto&) { return std::nullopt; };
    rocksdb::Env* env = nullptr;
  };

  struct Blob {
    Digest digest;
    std::string_view data;
  };

  /// What is written along with a record.
  struct Circumstances {
    Asker asker;
    /// A line for the log, unless it is empty.
    std::string log_line;
    std::optional<Digest> copy_of;
    std::optional<Card> card;
    /// Any other change, as for `Change`.
    std::function<absl::Status(Ledger&)> also;
    bool is_flagged = false;
    /// If it is set, the write counts as no use, and only replaces a record whose value this
    /// accepts. It fails with NotFound if there is none, and with Aborted for another value.
    std::function<bool(const std::string& value)> replaces;
  };

  struct Usage {
    Totals totals;
    uint64_t file_bytes = 0;
    /// Since it was opened.
    uint64_t evictions = 0;
  };

  /// Returns FailedPrecondition if the folder is in use, or of another format.
  static absl::StatusOr<std::unique_ptr<Store>> Open(Options options);
  ~Store();

  absl::StatusOr<Record> Get(const Digest& key) const;
  /// Checks the bytes against the digest. A damaged blob is dropped, for a later `Put` to mend.
  absl::StatusOr<std::string> GetBlob(const Digest& digest);
  bool HasBlob(const Digest& digest) const;

  /// Writes a record with its blobs, all or nothing. On return they survive this process. Returns
  /// ResourceExhausted if no eviction can make room for them.
  absl::Status Put(const Digest& key, RecordKind kind, std::string value,
                   std::span<const Blob> blobs, const Circumstances& circumstances);

  /// Notes uses. They reach the disk later, with many others.
  void Touch(const Digest& key, const Asker& asker = {}, uint64_t count = 1);
  /// Writes them now.
  absl::Status FlushTouches();

  /// For reading all else.
  Ledger view() const { return {*database_, {}}; }
  /// For changing it, all or nothing. `change` must not write to the store.
  absl::Status Change(const std::function<absl::Status(Ledger&)>& change);

  /// Calls `use` with a folder that holds the store as it is now, and removes that afterwards. It
  /// shares the store's files where it can. Returns Aborted while there is another.
  absl::Status WithSnapshot(const std::function<absl::Status(const std::filesystem::path&)>& use);

  /// Random, and the same until the store is restored or repaired.
  uint64_t identity() const { return identity_; }
  /// The log's lines are numbered from 1.
  uint64_t log_head() const { return log_head_; }

  /// These wait for no writer.
  Usage usage() const;
  Totals totals() const;
  uint64_t LiveBytesAllowed() const;

 private:
  Store(Options options, UniqueFd lock, std::unique_ptr<Database> database, const Totals& totals);

  // Waits out a repair.
  absl::StatusOr<std::unique_lock<std::mutex>> LockToWrite();
  absl::Status TryPut(const Digest& key, const Record& record,
                      const std::vector<std::string>& frames, const Circumstances& circumstances);
  void Repair(const std::stop_token& stop);
  // Returns whether it had to try.
  bool Resume();
  // These need `write_mutex_`.
  absl::Status WhileWritersWait(std::unique_lock<std::mutex>& lock,
                                const std::function<absl::Status()>& reopen);
  bool AwaitsRepair() const;
  absl::Status Transact(const std::function<absl::Status(Ledger&)>& change);
  void SetTotals(const Totals& totals);
  absl::Status WriteTouches();
  absl::StatusOr<std::vector<Ledger::Place>> NextToEvict(const Ledger& ledger) const;
  absl::Status MakeRoom();

  void Tend(const std::stop_token& stop);

  const Options options_;
  const UniqueFd lock_;
  const std::unique_ptr<Database> database_;
  std::atomic<uint64_t> identity_;

  std::mutex write_mutex_;
  mutable std::mutex totals_mutex_;
  // Changed under both of those, and read under either.
  Totals totals_;
  // Neither line has a place before these, so a search can skip what was deleted.
  uint64_t first_asked_ = 0;
  uint64_t first_prewarmed_ = 0;
  std::atomic<uint64_t> evictions_ = 0;
  std::atomic<uint64_t> log_head_;
  std::atomic<bool> written_lately_ = true;
  std::condition_variable repaired_;
  // Set during one.
  std::optional<std::chrono::steady_clock::time_point> repair_started_;
  std::chrono::steady_clock::time_point no_repair_before_;

  std::mutex snapshot_mutex_;
  std::mutex touch_mutex_;
  // With the order of their latest.
  absl::flat_hash_map<Digest, std::pair<uint64_t, Visits>> touches_;
  uint64_t touch_count_ = 0;

  std::jthread caretaker_;
};

}  // namespace shadercache
