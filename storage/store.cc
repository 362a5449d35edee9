#include "storage/store.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "storage/compression.h"

namespace shadercache {
namespace {

constexpr std::chrono::seconds kWaitForRepair(10);
constexpr size_t kEvictionBatch = 64;
// Fates may take one part in this many of the store, which is several for each record that fits.
constexpr uint64_t kFatesShare = 20;

absl::Status BeingRepaired() { return absl::UnavailableError("the store is being repaired"); }

}  // namespace

// The rest is for the write-ahead log, and for what is deleted but not yet compacted away.
uint64_t Store::LiveBytesAllowed() const { return options_.max_bytes / 5 * 4; }

absl::StatusOr<Record> Store::Get(const Digest& key) const { return view().ReadRecord(key); }

absl::StatusOr<std::string> Store::GetBlob(const Digest& digest) {
  const absl::StatusOr<std::string> frame = view().ReadBlob(digest);
  if (!frame.ok()) return frame.status();
  std::optional<std::string> data = Decompress(*frame);
  if (data && Digest::Of(*data) == digest) return *std::move(data);
  const std::lock_guard lock(write_mutex_);
  Transact([&](Ledger& ledger) { return ledger.DiscardBlob(digest); }).IgnoreError();
  return absl::DataLossError(absl::StrCat("blob ", digest.hex(), " is damaged"));
}

bool Store::HasBlob(const Digest& digest) const { return view().HasBlob(digest); }

absl::Status Store::Put(const Digest& key, RecordKind kind, std::string value,
                        std::span<const Blob> blobs, const Circumstances& circumstances) {
  Record record{kind, std::move(value)};
  std::vector<std::string> frames;
  uint64_t bytes = record.value.size();
  for (const Blob& blob : blobs) {
    if (std::ranges::count(record.blobs, blob.digest) > 0) continue;
    record.blobs.push_back(blob.digest);
    bytes += frames.emplace_back(Compress(blob.data)).size();
  }
  if (bytes > LiveBytesAllowed()) {
    return absl::ResourceExhaustedError("it is larger than the whole store; raise --max-size");
  }
  absl::Status status = TryPut(key, record, frames, circumstances);
  // It may have been the first to meet the damage.
  return absl::IsDataLoss(status) ? TryPut(key, record, frames, circumstances) : status;
}

absl::Status Store::TryPut(const Digest& key, const Record& record,
                           const std::vector<std::string>& frames,
                           const Circumstances& circumstances) {
  Visits visit;
  visit.Add(circumstances.asker, 1);
  ASSIGN_OR_RETURN(const auto lock, LockToWrite());
  // Earlier uses must count as earlier.
  RETURN_IF_ERROR(WriteTouches());
  bool is_new = false;
  RETURN_IF_ERROR(Transact([&](Ledger& ledger) -> absl::Status {
    ASSIGN_OR_RETURN(const std::optional<Use> use, ledger.UseOf(key));
    is_new = !use;
    if (!circumstances.log_line.empty()) ledger.AppendToLog(circumstances.log_line);
    const auto frame = [&](size_t i) { return frames[i]; };
    if (circumstances.replaces) {
      ASSIGN_OR_RETURN(const Record earlier, ledger.ReadRecord(key));
      if (!circumstances.replaces(earlier.value))
        return absl::AbortedError("the record has changed");
      RETURN_IF_ERROR(ledger.Replace(key, record, frame));
    } else {
      RETURN_IF_ERROR(ledger.Put(key, record, visit, options_.now(), frame));
    }
    if (circumstances.is_flagged) RETURN_IF_ERROR(ledger.SetFlag(key, true));
    if (circumstances.copy_of) ledger.NoteCopy(key, *circumstances.copy_of);
    if (circumstances.card) ledger.SetCard(key, *circumstances.card);
    return circumstances.also ? circumstances.also(ledger) : absl::OkStatus();
  }));
  RETURN_IF_ERROR(MakeRoom());
  // All that is left over the cap is pinned, and what was there before must stay.
  if (totals_.bytes <= LiveBytesAllowed() || !is_new) return absl::OkStatus();
  RETURN_IF_ERROR(Transact([&](Ledger& ledger) { return ledger.Erase(key, Fate::kEvicted); }));
  options_.on_eviction(key);
  return absl::ResourceExhaustedError("the store is full of pinned shaders; raise --max-size");
}

void Store::Touch(const Digest& key, const Asker& asker, uint64_t count) {
  const std::lock_guard lock(touch_mutex_);
  auto& [order, visits] = touches_[key];
  order = ++touch_count_;
  visits.Add(asker, count);
}

absl::Status Store::FlushTouches() {
  const std::lock_guard lock(write_mutex_);
  return WriteTouches();
}

absl::Status Store::Change(const std::function<absl::Status(Ledger&)>& change) {
  ASSIGN_OR_RETURN(const auto lock, LockToWrite());
  RETURN_IF_ERROR(WriteTouches());
  RETURN_IF_ERROR(Transact(change));
  // The change stands whatever comes of this.
  MakeRoom().IgnoreError();
  return absl::OkStatus();
}

Store::Usage Store::usage() const {
  const uint64_t file_bytes = database_->FileBytes();
  const std::lock_guard lock(totals_mutex_);
  return {totals_, file_bytes, evictions_};
}

Totals Store::totals() const {
  const std::lock_guard lock(totals_mutex_);
  return totals_;
}

absl::StatusOr<std::unique_lock<std::mutex>> Store::LockToWrite() {
  std::unique_lock lock(write_mutex_);
  if (!AwaitsRepair() ||
      repaired_.wait_until(
          lock, repair_started_.value_or(std::chrono::steady_clock::now()) + kWaitForRepair,
          [this] { return !AwaitsRepair(); }))
    return lock;
  return BeingRepaired();
}

absl::Status Store::Transact(const std::function<absl::Status(Ledger&)>& change) {
  if (repair_started_) return BeingRepaired();
  Ledger ledger(*database_, totals_);
  RETURN_IF_ERROR(change(ledger));
  RETURN_IF_ERROR(ledger.ForgetFatesBeyond(LiveBytesAllowed() / kFatesShare));
  RETURN_IF_ERROR(ledger.Commit());
  SetTotals(ledger.totals());
  log_head_ = totals_.log_head;
  written_lately_ = true;
  return absl::OkStatus();
}

void Store::SetTotals(const Totals& totals) {
  const std::lock_guard lock(totals_mutex_);
  totals_ = totals;
}

absl::Status Store::WriteTouches() {
  decltype(touches_) taken;
  {
    const std::lock_guard lock(touch_mutex_);
    taken.swap(touches_);
  }
  if (taken.empty()) return absl::OkStatus();
  std::vector<std::pair<Digest, std::pair<uint64_t, Visits>>> touches(taken.begin(), taken.end());
  std::ranges::sort(touches, {}, [](const auto& touch) { return touch.second.first; });
  return Transact([&, now = options_.now()](Ledger& ledger) {
    for (const auto& [key, touch] : touches) RETURN_IF_ERROR(ledger.Visit(key, touch.second, now));
    return absl::OkStatus();
  });
}

// Were the stale not first, a store that had once filled up could never be pre-warmed again.
absl::StatusOr<std::vector<Ledger::Place>> Store::NextToEvict(const Ledger& ledger) const {
  ASSIGN_OR_RETURN(auto asked, ledger.Front(Ledger::Line::kAsked, first_asked_, kEvictionBatch));
  const auto in_use = std::ranges::find_if(
      asked, [now = options_.now()](const auto& place) { return !IsStale(place.asked_at, now); });
  if (in_use != asked.begin()) return std::vector(asked.begin(), in_use);
  ASSIGN_OR_RETURN(auto prewarmed,
                   ledger.Front(Ledger::Line::kPrewarmed, first_prewarmed_, kEvictionBatch));
  return prewarmed.empty() ? std::move(asked) : std::move(prewarmed);
}

absl::Status Store::MakeRoom() {
  while (totals_.bytes > LiveBytesAllowed()) {
    std::vector<Ledger::Place> evicted;
    RETURN_IF_ERROR(Transact([&](Ledger& ledger) -> absl::Status {
      ASSIGN_OR_RETURN(const auto next, NextToEvict(ledger));
      for (const Ledger::Place& place : next) {
        if (ledger.totals().bytes <= LiveBytesAllowed()) break;
        RETURN_IF_ERROR(ledger.Erase(evicted.emplace_back(place).key, Fate::kEvicted));
      }
      return absl::OkStatus();
    }));
    if (evicted.empty()) break;
    (evicted.back().asked_at == 0 ? first_prewarmed_ : first_asked_) = evicted.back().clock + 1;
    evictions_ += evicted.size();
    for (const Ledger::Place& place : evicted) options_.on_eviction(place.key);
  }
  return absl::OkStatus();
}

}  // namespace shadercache
