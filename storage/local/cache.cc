#include "storage/local/cache.h"

#include <algorithm>
#include <thread>

#include "storage/local/shared_cap.h"

namespace shadercache::local {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A folder's first segment has a 64th of the cap, so that a server with few shaders takes little
// from the others. Each further one makes the folder four times as large, but has at most a
// quarter.
constexpr uint64_t kSmallestSegmentsInCap = 64;
constexpr uint64_t kLargestSegmentsInCap = 4;
constexpr uint64_t kGrowth = 4;
// All of it is mapped, and a 32-bit game has little address space to spare.
constexpr uint64_t kDefaultBytes = sizeof(void*) == 4 ? 64 << 20 : 1 << 30;
constexpr auto kLockTimeout = 20ms;

}  // namespace

// Keeps other threads and processes from writing. Converts to false if the lock was not acquired in
// time.
class Cache::WriteLock {
 public:
  WriteLock(Cache& cache, Clock::time_point deadline) {
    if (!cache.IsUsable()) return;
    deadline = std::min<Clock::time_point>(deadline, Clock::now() + kLockTimeout);
    threads_ = {cache.write_mutex_, deadline};
    if (!threads_) return;
    const fs::path path = cache.directory_ / "lock";
    outcome_ = processes_.TryAcquire(path);
    if (outcome_ == Outcome::kFailed) {
      const std::error_code error = platform::MakeFolder(cache.directory_);
      outcome_ = processes_.TryAcquire(path);
      if (outcome_ == Outcome::kFailed)
        cache.Report((error ? error : processes_.error()).message());
    }
    if (Clock::now() < cache.next_lock_wait_) return;
    while (outcome_ == Outcome::kBusy && Clock::now() < deadline) {
      std::this_thread::sleep_for(100us);
      outcome_ = processes_.TryAcquire(path);
    }
    if (outcome_ == Outcome::kBusy) cache.next_lock_wait_ = Clock::now() + 1s;
  }

  explicit operator bool() const { return outcome_ == Outcome::kHeld; }

 private:
  using Outcome = platform::FileLock::Outcome;

  std::unique_lock<std::timed_mutex> threads_;
  platform::FileLock processes_;
  Outcome outcome_ = Outcome::kBusy;
};

bool Cache::View::IsBehind(const Segment& segment) const {
  return head && (segment.epoch() != head->epoch || segment.applied_position() < head->number);
}

bool Cache::View::IsPast(const LogPosition& as_of) const {
  if (head && head->epoch == as_of.epoch && head->number > as_of.number) return true;
  return !segments.empty() && segments.front()->epoch() == as_of.epoch &&
         segments.front()->log_position() > as_of.number;
}

Cache::Cache(fs::path directory, uint64_t max_bytes, OnFailure on_failure)
    : directory_(std::move(directory)), max_bytes_(max_bytes), on_failure_(std::move(on_failure)) {}

bool Cache::IsUsable() {
  std::call_once(drive_checked_,
                 [this] { is_on_network_drive_ = platform::IsOnNetworkDrive(directory_); });
  if (is_on_network_drive_) Report("it is on a network drive");
  return !is_on_network_drive_;
}

void Cache::Report(const std::string& cause) {
  if (on_failure_ && !has_reported_.exchange(true)) on_failure_(cause);
}

uint64_t Cache::Cap() const {
  return std::clamp(max_bytes_ != 0 ? max_bytes_ : RecordedCap(directory_).value_or(kDefaultBytes),
                    kMinBytes, kMaxBytes);
}

Cache::SharedView Cache::Current() {
  SharedView view = view_.load(std::memory_order_acquire);
  if (view->segments.empty() || view->segments.front()->sealed()) return Reload();
  return view;
}

// `change` runs again if another thread comes between.
Cache::SharedView Cache::Update(const std::function<void(View&)>& change) {
  for (SharedView before = view_.load();;) {
    const auto after = std::make_shared<View>(*before);
    change(*after);
    if (view_.compare_exchange_strong(before, after)) return after;
  }
}

Cache::SharedView Cache::SetHead(const LogPosition& head, Clock::time_point asked) {
  return Update([&](View& view) {
    if (asked < view.head_asked) return;
    view.head = head;
    view.head_asked = asked;
  });
}

Cache::SharedView Cache::Reload() {
  if (!IsUsable()) return view_.load();
  std::vector<fs::path> undeleted;
  SharedView reloaded = Update([&](View& view) {
    const std::vector<std::shared_ptr<Segment>> known = std::exchange(view.segments, {});
    view.oldest_number = UINT64_MAX;
    const std::vector<uint64_t> numbers = SegmentNumbers(directory_, view.error);
    // A gap in the numbers shows where the cache was emptied.
    for (size_t i = 0; i < numbers.size() && numbers[i] == numbers.front() - i; ++i) {
      const fs::path path = SegmentPath(directory_, numbers[i]);
      std::error_code error;
      std::shared_ptr<Segment> segment = Segment::Open(path, error);
      if (error) {
        view.error = error;
        view.oldest_number = numbers[i];
      }
      if (segment == nullptr || segment->deleted()) continue;
      if (!view.segments.empty() && segment->epoch() != view.segments.front()->epoch()) break;
      // A segment that is already open is kept, for its verified checksums and its hit counts.
      const auto same = std::ranges::find(known, segment->identity(), &Segment::identity);
      if (same != known.end()) segment = *same;
      view.segments.push_back(std::move(segment));
      view.oldest_number = numbers[i];
    }
    undeleted.clear();
    for (const uint64_t number : numbers) {
      if (number < view.oldest_number) undeleted.push_back(SegmentPath(directory_, number));
    }
  });
  // On Windows only the last process that had it mapped succeeds.
  for (const fs::path& path : undeleted) Segment::RemoveIfDeleted(path);
  return reloaded;
}

std::optional<Cache::Hit> Cache::Find(const Key& key) {
  SharedView view = Current();
  for (const std::shared_ptr<Segment>& segment : view->segments) {
    if (view->IsBehind(*segment)) continue;
    if (const std::optional<Segment::Record> record = segment->Find(key)) {
      segment->CountHit(*record);
      return Hit{record->names, record->value, std::move(view)};
    }
  }
  return std::nullopt;
}

// The new segment has room for `value`. It adds none if no segment could have.
Cache::SharedView Cache::AddSegment(const LogPosition& position, bool empties,
                                    std::string_view value) {
  const uint64_t cap = Cap();
  const uint64_t largest = cap / kLargestSegmentsInCap;
  if (!Segment::CouldHold(largest, value)) return Current();
  uint64_t held = 0;
  uint64_t oldest_number = UINT64_MAX;
  {
    const SharedView view = Reload();
    for (const std::shared_ptr<Segment>& segment : view->segments) {
      segment->Seal();
      if (!empties) held += segment->bytes();
    }
    if (!empties) oldest_number = view->oldest_number;
  }
  uint64_t bytes = std::clamp(
      (kGrowth - 1) * held,
      std::max(cap / kSmallestSegmentsInCap, kMinBytes / kLargestSegmentsInCap), largest);
  while (!Segment::CouldHold(bytes, value)) bytes = std::min(kGrowth * bytes, largest);

  std::error_code error;
  const std::vector<uint64_t> numbers = SegmentNumbers(directory_, error);
  for (const uint64_t number : numbers) {
    if (number < oldest_number) Segment::Delete(SegmentPath(directory_, number));
  }
  if (max_bytes_ != 0) RecordCap(directory_, cap);
  EvictSegments(directory_, cap - bytes);
  // A file that another program holds can be neither deleted nor marked, so a gap cuts it off.
  const uint64_t number = numbers.empty() ? 1 : numbers.front() + (empties ? 2 : 1);
  if (!error)
    error =
        Segment::Create(SegmentPath(directory_, number), bytes, position.epoch, position.number);
  SharedView view = Reload();
  if (!error && view->segments.empty()) error = view->error;
  if (error) Report(error.message());
  return view;
}

bool Cache::Append(const Names& names, std::string_view value, const LogPosition& as_of) {
  SharedView view = Current();
  if (view->head && view->head->epoch != as_of.epoch)
    view = SetHead({as_of.epoch, 0}, Clock::now());
  if (view->IsPast(as_of)) return false;
  if (view->segments.empty() || view->segments.front()->epoch() != as_of.epoch)
    view = AddSegment(as_of, /*empties=*/!view->segments.empty(), value);
  for (bool rotated = false;; rotated = true) {
    if (view->segments.empty()) return false;
    Segment& newest = *view->segments.front();
    if (newest.epoch() != as_of.epoch || view->IsPast(as_of) || view->IsBehind(newest))
      return false;
    if (const auto held = newest.Find(names.key); held && held->value == value) return true;
    for (const std::shared_ptr<Segment>& segment : view->segments) {
      if (const auto stale = segment->Find(names.key)) segment->Withdraw(*stale);
    }
    std::error_code error;
    if (!newest.sealed() && newest.Append(names, value, error)) return true;
    if (error) Report(error.message());
    if (error || rotated) return false;
    view = AddSegment({as_of.epoch, newest.applied_position()}, /*empties=*/false, value);
  }
}

bool Cache::Put(const Names& names, std::string_view value, const LogPosition& as_of,
                Clock::time_point deadline) {
  const WriteLock lock(*this, deadline);
  return lock && Append(names, value, as_of);
}

bool Cache::IsPast(const LogPosition& as_of) { return Current()->IsPast(as_of); }

std::optional<LogPosition> Cache::Position() {
  // The folder may have been deleted or repaired, which marks no segment as sealed.
  const SharedView view = Reload();
  if (view->segments.empty()) {
    if (view->error) return kUnknownPosition;
    // Nobody will now ask for the head, and the daemon's log may go back to a backup's.
    Update([](View& emptied) { emptied.head.reset(); });
    return std::nullopt;
  }
  LogPosition position{view->segments.front()->epoch(), UINT64_MAX};
  for (const std::shared_ptr<Segment>& segment : view->segments)
    position.number = std::min(position.number, segment->log_position());
  return position;
}

void Cache::ApplyLog(const LogPosition& from, const LogPosition& to, const Withdrawn& withdrawn,
                     Clock::time_point asked) {
  if (from != kUnknownPosition) Withdraw(from, to, withdrawn);
  SetHead(to, asked);
}

void Cache::Withdraw(const LogPosition& from, const LogPosition& to, const Withdrawn& withdrawn) {
  const bool empties = withdrawn.all || to.epoch != from.epoch || to.number < from.number;
  if (!empties && to.number == from.number) return;
  // Without the lock, records are withdrawn all the same, and the next call does it again.
  const WriteLock lock(*this, Clock::time_point::max());
  const SharedView view = Current();
  if (view->segments.empty() || view->segments.front()->epoch() != from.epoch) return;
  if (empties && lock) {
    AddSegment(to, /*empties=*/true);
    return;
  }
  for (const std::shared_ptr<Segment>& segment : view->segments) {
    const uint64_t position = segment->log_position();
    if (!empties && position >= to.number) continue;
    const bool withdrew = segment->WithdrawIf([&](const Segment::Record& record) {
      return empties || withdrawn.request_ids.contains(record.names->request_id) ||
             withdrawn.daemon_keys.contains(record.names->daemon_key) ||
             withdrawn.by_value(record.value);
    });
    if (empties || position < from.number) continue;
    if (lock) segment->SetLogPosition(to.number, withdrew);
    segment->SetAppliedPosition(to.number);
  }
}

std::vector<std::pair<Digest, uint32_t>> Cache::TakeHits() {
  std::vector<std::pair<Digest, uint32_t>> hits;
  const SharedView view = view_.load();
  uint64_t newer_bytes = 0;
  for (const std::shared_ptr<Segment>& segment : view->segments) {
    // Once the segments have their full size, this is the older half of the cap.
    const bool is_old = newer_bytes >= 2 * view->segments.front()->bytes();
    newer_bytes += segment->bytes();
    segment->TakeHits([&](const Segment::Record& record, uint32_t count) {
      hits.emplace_back(record.names->daemon_key, count);
      if (!is_old) return;
      const WriteLock lock(*this, Clock::time_point::max());
      const SharedView now = Current();
      if (lock && !now->segments.empty() && now->segments.front()->epoch() == segment->epoch() &&
          !now->IsBehind(*segment) && segment->Find(record.names->key)) {
        Append(*record.names, record.value, {segment->epoch(), segment->applied_position()});
      }
    });
  }
  return hits;
}

}  // namespace shadercache::local
