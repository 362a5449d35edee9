#include "storage/store.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "storage/compression.h"

namespace shadercache {
namespace {

constexpr std::chrono::seconds kWaitForRepair(10);
constexpr size_t kEvictionBatch = 64;
constexpr size_t kRequeueBatch = 1024;
// Tombstones may take one part in this many of the store, which is several for each record.
constexpr uint64_t kTombstoneShare = 20;

absl::Status BeingRepaired() { return absl::UnavailableError("the store is being repaired"); }

}  // namespace

absl::StatusOr<std::string> Store::GetBlob(const Digest& digest) {
  ASSIGN_OR_RETURN(const std::string frame, view().ReadBlob(digest));
  std::optional<std::string> data = Decompress(frame);
  if (data && Digest::Of(*data) == digest) return *std::move(data);
  const std::string damage = absl::StrCat("blob ", digest.hex(), " is damaged");
  options_.on_damage(damage);
  const MutexLock lock(write_mutex_);
  Transact([&](Transaction& transaction) { return transaction.DiscardBlob(digest); }).IgnoreError();
  return absl::DataLossError(damage);
}

absl::Status Store::CheckFits(uint64_t compressed_bytes) const {
  if (compressed_bytes <= LiveBytesAllowed()) return absl::OkStatus();
  return absl::ResourceExhaustedError("it is larger than the whole store; raise --max-size");
}

absl::Status Store::Put(const Digest& key, RecordKind kind, std::string value,
                        std::span<const Blob> blobs, const PutOptions& options) {
  Record record{kind, std::move(value)};
  absl::flat_hash_map<Digest, std::string> frames;
  uint64_t bytes = record.value.size();
  for (const Blob& blob : blobs) {
    const auto [frame, is_new] = frames.try_emplace(blob.digest);
    if (is_new) record.blobs.push_back(blob.digest);
    if (frame->second.empty() && !blob.data.empty())
      bytes += (frame->second = Compress(blob.data)).size();
  }
  RETURN_IF_ERROR(CheckFits(bytes));
  const auto frame_of = [&](const Digest& digest) { return frames.at(digest); };
  const absl::Status status = TryPut(key, record, frame_of, options);
  // It may have been the first to meet the damage, and now waits for the repair.
  return absl::IsDataLoss(status) ? TryPut(key, record, frame_of, options) : status;
}

absl::Status Store::TryPut(const Digest& key, const Record& record,
                           const Transaction::FrameSource& frame_of, const PutOptions& options) {
  const MutexLock lock(write_mutex_);
  RETURN_IF_ERROR(AwaitRepair());
  // Earlier accesses must count as earlier.
  RETURN_IF_ERROR(WriteTouches());
  bool is_new = false;
  RETURN_IF_ERROR(Transact([&](Transaction& transaction) -> absl::Status {
    if (options.only_replaces) {
      ASSIGN_OR_RETURN(const Record earlier, transaction.ReadRecord(key));
      if (!options.only_replaces(earlier.value))
        return absl::AbortedError("the record has changed");
    } else {
      ASSIGN_OR_RETURN(const std::optional<AccessStats> earlier, transaction.StatsOf(key));
      is_new = !earlier;
      Accesses access;
      access.Add(options.requester, 1);
      AccessStats stats = earlier.value_or(AccessStats());
      stats.Add(access, options_.now());
      RETURN_IF_ERROR(transaction.Enqueue(key, stats));
    }
    RETURN_IF_ERROR(transaction.Put(key, record, frame_of));
    for (const Mark mark : options.marks) RETURN_IF_ERROR(transaction.SetMark(key, mark, true));
    if (options.target) transaction.SetTarget(key, *options.target);
    if (options.index_entry) transaction.SetIndexEntry(key, *options.index_entry);
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(MakeRoom());
  // Whatever is still over the cap is pinned, and what was there before must stay.
  if (totals().bytes <= LiveBytesAllowed() || !is_new) return absl::OkStatus();
  RETURN_IF_ERROR(Transact(
      [&](Transaction& transaction) { return EraseIn(transaction, key, RemovalCause::kEvicted); }));
  options_.on_eviction(key);
  return absl::ResourceExhaustedError("the store is full of pinned shaders; raise --max-size");
}

absl::Status Store::EraseIn(Transaction& transaction, const Digest& key, RemovalCause cause) const {
  const absl::StatusOr<Record> record = transaction.ReadRecord(key);
  return transaction.Erase(key, {cause, record.ok() ? options_.summarize(*record) : ""});
}

absl::Status Store::Erase(std::span<const Digest> keys, RemovalCause cause) {
  return Change([&](Transaction& transaction) {
    for (const Digest& key : keys) RETURN_IF_ERROR(EraseIn(transaction, key, cause));
    return absl::OkStatus();
  });
}

void Store::Touch(const Digest& key, const Requester& requester, uint64_t count) {
  const MutexLock lock(touch_mutex_);
  auto& [order, accesses] = touches_[key];
  order = ++touch_count_;
  accesses.Add(requester, count);
}

absl::Status Store::FlushTouches() {
  const MutexLock lock(write_mutex_);
  return WriteTouches();
}

absl::Status Store::RequeueUnpinned() {
  ASSIGN_OR_RETURN(std::vector<Digest> keys, view().ListParked());
  std::erase_if(keys, options_.is_pinned);
  for (size_t first = 0; first < keys.size(); first += kRequeueBatch) {
    RETURN_IF_ERROR(Change([&](Transaction& transaction) -> absl::Status {
      for (size_t i = first; i < std::min(keys.size(), first + kRequeueBatch); ++i) {
        ASSIGN_OR_RETURN(const std::optional<AccessStats> stats, transaction.StatsOf(keys[i]));
        if (stats) RETURN_IF_ERROR(transaction.Enqueue(keys[i], *stats));
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

absl::Status Store::Change(const std::function<absl::Status(Transaction&)>& change) {
  const MutexLock lock(write_mutex_);
  RETURN_IF_ERROR(AwaitRepair());
  RETURN_IF_ERROR(WriteTouches());
  RETURN_IF_ERROR(Transact(change));
  // The change stands whatever comes of this.
  MakeRoom().IgnoreError();
  return absl::OkStatus();
}

Store::Usage Store::usage() const { return {totals(), database_->FileBytes(), evictions_}; }

Totals Store::totals() const {
  const MutexLock lock(totals_mutex_);
  return totals_;
}

bool Store::NeedsRepair() const {
  return reopening_since_ || (database_->is_damaged() && Clock::now() >= no_repair_before_);
}

absl::Status Store::AwaitRepair() {
  if (!NeedsRepair()) return absl::OkStatus();
  maintenance_.Wake();
  const Clock::time_point deadline = reopening_since_.value_or(Clock::now()) + kWaitForRepair;
  while (NeedsRepair()) {
    if (reopened_.wait_until(write_mutex_, deadline) == std::cv_status::timeout)
      return BeingRepaired();
  }
  return absl::OkStatus();
}

absl::Status Store::Transact(const std::function<absl::Status(Transaction&)>& change) {
  if (reopening_since_) return BeingRepaired();
  Transaction transaction(*database_, totals());
  RETURN_IF_ERROR(change(transaction));
  RETURN_IF_ERROR(transaction.TrimTombstones(LiveBytesAllowed() / kTombstoneShare));
  RETURN_IF_ERROR(transaction.Commit());
  transaction.ForEachIndexChange(index_watcher_.on_change);
  transaction.ForEachChangeOfNames(index_watcher_.on_names);
  was_written_ = true;
  const MutexLock lock(totals_mutex_);
  totals_ = transaction.totals();
  return absl::OkStatus();
}

void Store::WatchIndex(IndexWatcher watcher) {
  const MutexLock lock(write_mutex_);
  index_watcher_ = std::move(watcher);
}

absl::Status Store::WriteTouches() {
  MutexLock lock(touch_mutex_);
  const auto taken = std::exchange(touches_, {});
  lock.Unlock();
  if (taken.empty()) return absl::OkStatus();
  std::vector<std::pair<Digest, std::pair<uint64_t, Accesses>>> touches(taken.begin(), taken.end());
  std::ranges::sort(touches, {}, [](const auto& touch) { return touch.second.first; });
  return Transact([&, now = options_.now()](Transaction& transaction) {
    for (const auto& [key, touch] : touches)
      RETURN_IF_ERROR(transaction.RecordAccesses(key, touch.second, now));
    return absl::OkStatus();
  });
}

// If stale records did not go first, a store that had once filled up could never be pre-warmed
// again.
absl::StatusOr<std::vector<Transaction::QueueItem>> Store::NextToEvict() const {
  ASSIGN_OR_RETURN(auto used, view().Front(Transaction::Queue::kUsed, first_used_, kEvictionBatch));
  const auto in_use = std::ranges::find_if(
      used, [now = options_.now()](const auto& item) { return !IsStale(item.asked_at, now); });
  if (in_use != used.begin()) return std::vector(used.begin(), in_use);
  ASSIGN_OR_RETURN(auto prewarmed,
                   view().Front(Transaction::Queue::kPrewarmed, first_prewarmed_, kEvictionBatch));
  return prewarmed.empty() ? std::move(used) : std::move(prewarmed);
}

// A pinned record is parked when its turn comes, so that it is not met again and again.
absl::Status Store::MakeRoom() {
  while (totals().bytes > LiveBytesAllowed()) {
    ASSIGN_OR_RETURN(const std::vector<Transaction::QueueItem> next, NextToEvict());
    if (next.empty()) break;
    std::vector<Digest> evicted;
    uint64_t reached = 0;
    RETURN_IF_ERROR(Transact([&](Transaction& transaction) {
      for (const Transaction::QueueItem& item : next) {
        if (transaction.totals().bytes <= LiveBytesAllowed()) break;
        reached = item.position;
        RETURN_IF_ERROR(
            options_.is_pinned(item.key)
                ? transaction.Park(item.key)
                : EraseIn(transaction, evicted.emplace_back(item.key), RemovalCause::kEvicted));
      }
      return absl::OkStatus();
    }));
    (next.front().asked_at == 0 ? first_prewarmed_ : first_used_) = reached + 1;
    evictions_ += evicted.size();
    for (const Digest& key : evicted) options_.on_eviction(key);
  }
  return absl::OkStatus();
}

}  // namespace shadercache
