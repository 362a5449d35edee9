#pragma once

#include <functional>
#include <optional>

#include <absl/status/statusor.h>

#include "storage/access_stats.h"
#include "storage/database.h"
#include "storage/record.h"

namespace shadercache {

/// Reads and changes the store's tables.
///
/// A call that reads one row sees the transaction's own changes, and one that lists rows does not.
/// Any number of transactions may read at a time, and one may write.
class Transaction {
 public:
  /// Gives the zstd frame of a blob that is not stored yet, or nothing if it is lost.
  using FrameSource = std::function<std::string(const Digest&)>;

  static absl::StatusOr<Totals> ReadTotals(Database& database);
  Transaction(Database& database, const Totals& totals) : database_(database), totals_(totals) {}

  const Totals& totals() const { return totals_; }
  absl::Status Commit();
  /// Has the commit, and all before it, last through a power cut.
  void Sync() { durability_ = Database::Durability::kThroughPowerCut; }

  // Records. Changing one that is absent does nothing.

  absl::StatusOr<Record> ReadRecord(const Digest& key) const;
  /// Replaces any record under `key`, with its index entry and marks, but keeps its access stats. A
  /// blob that is lost is left out of the record.
  absl::Status Put(const Digest& key, Record record, const FrameSource& frame_of);
  /// Only a record that has an index entry leaves a tombstone.
  absl::Status Erase(const Digest& key, const Tombstone& tombstone);

  /// Lists the record just put among the aliases of `target`, which need not be there.
  void SetTarget(const Digest& key, const Digest& target);
  absl::StatusOr<std::optional<Digest>> TargetOf(const Digest& key) const;
  absl::StatusOr<std::vector<Digest>> AliasesOf(const Digest& target) const;

  /// The record must be there.
  absl::Status SetMark(const Digest& key, Mark mark, bool is_marked);
  absl::StatusOr<bool> HasMark(const Digest& key, Mark mark) const;
  /// Up to `limit` keys, in order, from the one that follows `after`.
  absl::StatusOr<std::vector<Digest>> ListMarked(Mark mark, const std::optional<Digest>& after,
                                                 size_t limit) const;

  // The index.

  /// For the record just put.
  void SetIndexEntry(const Digest& key, const IndexEntry& entry);
  absl::StatusOr<std::optional<IndexEntry>> IndexEntryOf(const Digest& key) const;
  /// The first whose first eight bytes are that number, big-endian.
  absl::StatusOr<std::optional<Digest>> IndexedKeyStartingWith(uint64_t start) const;
  /// Gives each index entry that this transaction sets, or nothing for one that it drops.
  using IndexVisitor = std::function<void(const Digest&, std::optional<IndexEntry>)>;
  void ForEachIndexChange(const IndexVisitor& visit) const;
  /// The highest rank first.
  absl::StatusOr<std::vector<Digest>> KeysTagged(uint64_t id, size_t limit) const;
  /// Of just that rank.
  absl::StatusOr<std::vector<Digest>> KeysTagged(const IndexEntry::Tag& tag, size_t limit) const;
  /// By key, until `visit` returns false.
  absl::Status ScanIndex(const std::function<bool(const Digest&, const IndexEntry&)>& visit) const;

  /// All the names of a record that has been given several. They stay when it is replaced.
  absl::StatusOr<RecordNames> NamesOf(const Digest& key) const;
  absl::Status SetNames(const Digest& key, const RecordNames& names);
  using NamesVisitor = std::function<void(const Digest&, RecordNames)>;
  void ForEachChangeOfNames(const NamesVisitor& visit) const;
  absl::Status ScanNames(const NamesVisitor& visit) const;

  void AddTombstone(const Digest& key, const Tombstone& tombstone);
  /// The latest, if it is still remembered. The record may be back since.
  absl::StatusOr<std::optional<Tombstone>> TombstoneOf(const Digest& key) const;
  absl::Status ScanTombstoneSummaries(const std::function<void(const std::string&)>& visit) const;
  /// Forgets the oldest, until the rest take about that much room.
  absl::Status TrimTombstones(uint64_t bytes);

  // Blobs, compressed. One is kept for as long as anything refers to it.

  absl::StatusOr<std::string> ReadBlob(const Digest& digest) const;
  bool HasBlob(const Digest& digest) const;
  /// Returns NotFound if the blob is not stored and is lost.
  absl::Status Ref(const Digest& digest, const FrameSource& frame_of);
  absl::Status Unref(const Digest& digest);
  /// Deletes its bytes but keeps its count, so that the next reference writes them anew.
  absl::Status DiscardBlob(const Digest& digest);

  // Access stats, and the two queues that records wait in for eviction.

  enum class Queue { kUsed, kPrewarmed };
  struct QueueItem {
    uint64_t position;
    uint64_t asked_at;
    Digest key;
  };

  /// Up to `limit` from the front of a queue, starting at position `first`.
  absl::StatusOr<std::vector<QueueItem>> Front(Queue queue, uint64_t first, size_t limit) const;
  /// Empty if there is no such record.
  absl::StatusOr<std::optional<AccessStats>> StatsOf(const Digest& key) const;
  /// Every record's, by key, until `visit` returns false.
  absl::Status ScanStats(const std::function<bool(const Digest&, const AccessStats&)>& visit) const;
  /// Also for a record that has just been put, and has no stats yet.
  absl::Status Enqueue(const Digest& key, AccessStats stats);
  absl::Status RecordAccesses(const Digest& key, const Accesses& accesses, uint64_t now);
  /// With its names.
  absl::Status ForgetProject(const Digest& key, ProjectId project);
  /// Takes a record out of its queue, until it is used or enqueued again.
  absl::Status Park(const Digest& key);
  absl::StatusOr<std::vector<Digest>> ListParked() const;

  // Metadata: values by name, which count against the cap and are never evicted.

  /// Empty if it is absent.
  absl::StatusOr<std::string> ReadMetadata(const std::string& name) const;
  using Metadata = std::vector<std::pair<std::string, std::string>>;
  /// Up to `limit` of those whose names start with `prefix` and come after `after`. The names come
  /// without the prefix.
  absl::StatusOr<Metadata> ListMetadata(const std::string& prefix, const std::string& after = "",
                                        size_t limit = SIZE_MAX) const;
  /// An empty value erases it.
  absl::Status SetMetadata(const std::string& name, std::string value);

  // Single rows, as of an earlier format's tables, each of which counts as `counted_bytes` against
  // the cap.

  void AddRow(const std::string& key, const std::string& value, uint64_t counted_bytes) {
    changes_[key] = value;
    totals_.bytes += counted_bytes;
  }
  void EraseRow(const std::string& key, uint64_t counted_bytes) {
    changes_[key] = std::nullopt;
    totals_.bytes -= counted_bytes;
  }

 private:
  struct RefCount {
    uint64_t count = 0;
    // 0 while the blob's bytes are absent.
    uint64_t bytes = 0;
  };

  // Empty if it is absent.
  absl::StatusOr<std::string> Get(const std::string& key) const;
  // The digests that end the keys which start with `prefix`, from the key `first` on.
  absl::StatusOr<std::vector<Digest>> ListDigests(const std::string& prefix, size_t limit,
                                                  const std::string& first = "") const;
  absl::Status DropRecord(const Digest& key);
  absl::Status DropIndexEntry(const Digest& key);
  absl::StatusOr<RefCount> RefCountOf(const Digest& digest) const;
  void SetRefCount(const Digest& digest, const RefCount& references);
  void DeleteBytes(const Digest& digest, RefCount& references);
  void Dequeue(const Digest& key, const AccessStats& stats);
  void SetStats(const Digest& key, const AccessStats& stats);

  Database& database_;
  Totals totals_;
  Database::Changes changes_;
  Database::Durability durability_ = Database::Durability::kThroughCrash;
};

}  // namespace shadercache
