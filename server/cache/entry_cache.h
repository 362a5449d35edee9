#pragma once

#include <memory>

#include "server/cache/outbox.h"
#include "server/cache/ready_entry.h"
#include "server/cache/recent_names.h"
#include "server/cache/withdrawals.h"
#include "shadercache/v1/cache.pb.h"
#include "storage/memory_tier.h"
#include "storage/store.h"

namespace shadercache {

/// Entries, inputs and the invalidation log: the memory tier in front of the store. What is damaged
/// or cannot be read is logged, and counts as absent. Thread-safe.
class EntryCache {
 public:
  /// Fails as `Store::Open` does. It sets the options' `on_eviction` and `on_repair` itself.
  static absl::StatusOr<std::unique_ptr<EntryCache>> Open(Store::Options options,
                                                          uint64_t memory_bytes);

  enum class Reach { kMemory, kStore };
  /// Null for a miss. None of these counts as a use.
  CachedEntry Find(const Digest& key, Reach reach = Reach::kStore);
  /// With all of its modules, for a worker.
  std::optional<internal::Compiled> FindWhole(const Digest& key);
  /// With none of them, and leaving the memory tier alone.
  std::optional<internal::Entry> Peek(const Digest& key);
  /// Likewise, even if it is banned.
  std::optional<internal::Entry> PeekStored(const Digest& key);

  /// Leaves a new entry only its reference, if its optimised shader has been withdrawn.
  void Vet(internal::Compiled& compiled) const;
  /// False while those in the store cannot be read.
  bool knows_all_bans() const { return knows_all_bans_; }

  enum class Maker { kThisDaemon, kAnotherDaemon };
  /// Stores an entry and its input, unless that is lost and so empty, and returns it with both
  /// modules. If that replaces an entry whose optimised shader was another, the invalidation log
  /// says so, and the sources that copied it are replaced too. If the disk fails, it is kept in
  /// memory, unless it is such a copy.
  CachedEntry Put(const Digest& key, const internal::Compiled& compiled, const std::string& input,
                  const Asker& asker, Maker maker = Maker::kThisDaemon);
  /// Stores what a device has found, if the entry is still `before`. That counts as no use, and
  /// brings back no entry that has gone. A ban that comes of it holds in any case. Returns NotFound
  /// if the store lacks the entry, and Aborted if that has changed.
  absl::Status Amend(const Digest& key, const internal::Entry& before,
                     const internal::Compiled& after);
  /// Hides the entries that a withdrawal bans, under any key, until the daemon stops.
  void Ban(const v1::Invalidation& withdrawal);
  /// Also records it, and removes the entry that it names, with its copies.
  absl::Status Withdraw(const v1::Invalidation& withdrawal, Maker maker = Maker::kAnotherDaemon);
  /// Tries again to read the stored ones, and to record those that `Put` could not.
  void RetryWithdrawals();
  absl::Status EraseBanned(std::span<const Digest> keys);
  /// Removes entries, given with their keys, and says so in the invalidation log. Those that
  /// somebody has named one by one count as withdrawn.
  absl::Status Purge(std::span<const std::pair<Digest, internal::Entry>> entries, bool were_named);

  /// The least recently used first. Some may be no entries.
  std::vector<Digest> KeysByLastUse();

  absl::Status PutUpload(const Digest& digest, const std::string& data);
  bool HasBlob(const Digest& digest) const { return store_->HasBlob(digest); }
  bool HasAnyBlob(std::span<const Digest> digests) const;
  /// Null if it is absent.
  std::shared_ptr<const std::string> FindBlob(const Digest& digest);

  /// No entry found after this is read is one that the log withdraws up to there.
  uint64_t invalidation_head() const { return invalidation_head_; }
  absl::StatusOr<v1::ListInvalidationsResponse> ListInvalidations(uint64_t after) const;

  Store& store() const { return *store_; }
  Bans& bans() { return bans_; }
  Outbox& outbox() { return outbox_; }
  RecentNames& names() { return names_; }

 private:
  explicit EntryCache(uint64_t memory_bytes);

  std::optional<internal::Compiled> Read(const Digest& key, bool whole);
  void ReplaceOutdatedCopies(const Digest& key, const internal::Compiled& compiled);
  // `publish` is told how the write ended, and brings the memory tier in line.
  absl::Status Write(const Digest& key, const internal::Compiled& compiled,
                     const std::string& input, Store::Circumstances circumstances, Maker maker,
                     const std::function<void(const absl::Status&)>& publish);
  void KeepInMemory(const CachedEntry& ready);
  /// Returns whether the ban is new.
  bool Hide(const v1::Invalidation& withdrawal);
  void SweepFor(const v1::Digest& artifact);
  void ForgetBanned();
  bool IsBanned(const Digest& key);
  absl::Status EraseBanned(Ledger& ledger, std::span<const Digest> keys);
  bool HasLargeModules(const internal::Entry& entry);
  std::optional<v1::Invalidation> InvalidationFor(const Digest& key, const internal::Entry& entry);
  absl::Status Remember(Ledger& ledger, const v1::Invalidation& withdrawal, Maker maker) const;

  MemoryTier<ReadyEntry> entries_;
  // Artifacts between the answer that names them and their download, whatever the store does.
  MemoryTier<std::string, 1> large_modules_;
  std::unique_ptr<Store> store_;
  Outbox outbox_;
  RecentNames names_;
  Bans bans_;
  std::atomic<bool> knows_all_bans_ = false;
  // Keeps an entry from slipping into memory between its ban and the search for it there.
  std::mutex ban_mutex_;
  UnrecordedWithdrawals unrecorded_;
  // Held from a line's writing until the memory tier agrees with it, and the head moves.
  std::mutex log_mutex_;
  std::atomic<uint64_t> invalidation_head_ = 0;
};

Digest RequestIdOf(const internal::Entry& entry);

}  // namespace shadercache
