#include "storage/local/cache.h"

#include <algorithm>
#include <thread>

#include <absl/strings/numbers.h>

#include "storage/local/shared_cap.h"

namespace shadercache::local {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr size_t kSegments = 4;
// All of it is mapped, and a 32-bit game has little address space to spare.
constexpr uint64_t kDefaultBytes = sizeof(void*) == 4 ? 64 << 20 : 1 << 30;
constexpr auto kLockTimeout = 20ms;

}  // namespace

// Keeps other threads and processes from writing. Converts to false if the lock was not acquired in
// time.
class Cache::WriteLock {
 public:
  WriteLock(Cache& cache, Clock::time_point deadline) {
    deadline = std::min<Clock::time_point>(deadline, Clock::now() + kLockTimeout);
    threads_ = {cache.write_mutex_, deadline};
    if (!threads_) return;
    const fs::path path = cache.directory_ / "lock";
    outcome_ = processes_.TryAcquire(path);
    if (std::error_code error; outcome_ == Outcome::kFailed) {
      create_directories(cache.directory_, error);
      outcome_ = processes_.TryAcquire(path);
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

Cache::Cache(fs::path directory, uint64_t max_bytes)
    : directory_(std::move(directory)),
      max_bytes_(max_bytes == 0 ? 0 : std::clamp(max_bytes, kMinBytes, kMaxBytes)) {}

uint64_t Cache::SegmentBytes() const {
  if (max_bytes_ != 0) return max_bytes_ / kSegments;
  const std::shared_ptr<const SegmentList> segments = segments_.load();
  if (!segments->empty()) return segments->front().segment->bytes();
  return std::clamp(kSegments * LatestSegmentBytes(directory_).value_or(kDefaultBytes / kSegments),
                    kMinBytes, kMaxBytes) /
         kSegments;
}

fs::path Cache::PathOf(uint64_t number) const {
  return directory_ / (std::to_string(number) + kSegmentExtension);
}

std::vector<uint64_t> Cache::NumbersOnDisk() const {
  std::vector<uint64_t> numbers;
  std::error_code error;
  for (fs::directory_iterator at(directory_, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    if (uint32_t number = 0; at->path().extension() == kSegmentExtension &&
                             absl::SimpleAtoi(at->path().stem().string(), &number)) {
      numbers.push_back(number);
    }
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

std::shared_ptr<const Cache::SegmentList> Cache::Current() {
  std::shared_ptr<const SegmentList> segments = segments_.load(std::memory_order_acquire);
  if (segments->empty() || segments->front().segment->sealed()) return Reload();
  return segments;
}

std::shared_ptr<const Cache::SegmentList> Cache::Reload() {
  std::shared_ptr<const SegmentList> before = segments_.load();
  std::vector<uint64_t> undeleted;
  const auto segments = std::make_shared<SegmentList>();
  for (const uint64_t number : NumbersOnDisk()) {
    std::shared_ptr<Segment> segment = Segment::Open(PathOf(number));
    if (segment == nullptr) continue;
    if (segment->deleted()) {
      undeleted.push_back(number);
      continue;
    }
    if (!segments->empty() && segment->epoch() != segments->front().segment->epoch()) break;
    // A segment that is already open is kept, for its verified checksums and its hit counts.
    for (const NumberedSegment& known : *before) {
      if (known.segment->identity() == segment->identity()) segment = known.segment;
    }
    segments->push_back({number, std::move(segment)});
  }
  segments_.store(segments);
  before.reset();
  // On Windows only the last process that had it mapped succeeds.
  for (std::error_code in_use; const uint64_t number : undeleted) remove(PathOf(number), in_use);
  return segments;
}

std::optional<Cache::Hit> Cache::Find(const Key& key) {
  std::shared_ptr<const SegmentList> segments = Current();
  for (const NumberedSegment& each : *segments) {
    if (const std::optional<Segment::Record> record = each.segment->Find(key)) {
      each.segment->CountHit(*record);
      return Hit{record->names, record->value, std::move(segments)};
    }
  }
  return std::nullopt;
}

// Deletes every segment file except those of `earlier` that fit under the cap.
std::shared_ptr<const Cache::SegmentList> Cache::AddSegment(const LogPosition& position,
                                                            const SegmentList& earlier) {
  // The list is held in a variable, since a reader may replace `segments_` at any moment.
  const std::shared_ptr<const SegmentList> segments = segments_.load();
  for (const NumberedSegment& each : *segments) each.segment->Seal();
  const std::vector<uint64_t> numbers = NumbersOnDisk();
  const uint64_t segment_bytes = SegmentBytes();
  uint64_t bytes = segment_bytes;
  for (const uint64_t number : numbers) {
    const auto kept = std::ranges::find(earlier, number, &NumberedSegment::number);
    if (kept != earlier.end()) bytes += kept->segment->bytes();
    if (kept == earlier.end() || bytes > kSegments * segment_bytes) Segment::Delete(PathOf(number));
  }
  ShrinkServerFolders(directory_, (kSegments - 1) * segment_bytes);
  Segment::Create(PathOf(numbers.empty() ? 1 : numbers.front() + 1), segment_bytes, position.epoch,
                  position.number);
  return Reload();
}

bool Cache::Append(const Names& names, std::string_view value, const LogPosition& as_of) {
  std::shared_ptr<const SegmentList> segments = Current();
  if (!Segment::CouldHold(SegmentBytes(), value)) return false;
  if (segments->empty() || segments->front().segment->epoch() != as_of.epoch)
    segments = AddSegment(as_of, {});
  for (bool rotated = false;; rotated = true) {
    if (segments->empty()) return false;
    Segment& newest = *segments->front().segment;
    if (newest.epoch() != as_of.epoch || newest.log_position() > as_of.number) return false;
    if (const auto held = newest.Find(names.key); held && held->value == value) return true;
    for (const NumberedSegment& each : *segments) {
      if (const auto stale = each.segment->Find(names.key)) each.segment->Withdraw(*stale);
    }
    const Segment::Appended appended =
        newest.sealed() ? Segment::Appended::kFull : newest.Append(names, value);
    if (appended != Segment::Appended::kFull || rotated)
      return appended == Segment::Appended::kDone;
    segments = AddSegment({as_of.epoch, newest.log_position()}, *segments);
  }
}

bool Cache::Put(const Names& names, std::string_view value, const LogPosition& as_of,
                Clock::time_point deadline) {
  const WriteLock lock(*this, deadline);
  return lock && Append(names, value, as_of);
}

std::optional<LogPosition> Cache::Position() {
  // The folder may have been deleted or repaired, which marks no segment as sealed.
  const std::shared_ptr<const SegmentList> segments = Reload();
  if (segments->empty()) return std::nullopt;
  LogPosition position{segments->front().segment->epoch(), UINT64_MAX};
  for (const NumberedSegment& each : *segments)
    position.number = std::min(position.number, each.segment->log_position());
  return position;
}

void Cache::ApplyLog(const LogPosition& from, const LogPosition& to, const Withdrawn& withdrawn) {
  const bool empties = withdrawn.all || to.epoch != from.epoch || to.number < from.number;
  if (!empties && to.number == from.number) return;
  // Without the lock, records are withdrawn all the same, and the next call does it again.
  const WriteLock lock(*this, Clock::time_point::max());
  const std::shared_ptr<const SegmentList> segments = Current();
  if (segments->empty() || segments->front().segment->epoch() != from.epoch) return;
  if (empties && lock) {
    AddSegment(to, {});
    return;
  }
  for (const auto& [number, segment] : *segments) {
    const uint64_t position = segment->log_position();
    if (!empties && position >= to.number) continue;
    const bool withdrew = segment->WithdrawIf([&](const Segment::Record& record) {
      return empties || withdrawn.request_ids.contains(record.names->request_id) ||
             withdrawn.daemon_keys.contains(record.names->daemon_key) ||
             withdrawn.by_value(record.value);
    });
    if (lock && position >= from.number) segment->SetLogPosition(to.number, withdrew);
  }
}

std::vector<std::pair<Digest, uint32_t>> Cache::TakeHits() {
  std::vector<std::pair<Digest, uint32_t>> hits;
  const std::shared_ptr<const SegmentList> segments = segments_.load();
  for (size_t age = 0; age < segments->size(); ++age) {
    Segment& segment = *(*segments)[age].segment;
    segment.TakeHits([&](const Segment::Record& record, uint32_t count) {
      hits.emplace_back(record.names->daemon_key, count);
      if (age < kSegments / 2) return;
      const WriteLock lock(*this, Clock::time_point::max());
      const std::shared_ptr<const SegmentList> now = Current();
      if (lock && !now->empty() && now->front().segment->epoch() == segment.epoch() &&
          segment.Find(record.names->key)) {
        Append(*record.names, record.value, {segment.epoch(), segment.log_position()});
      }
    });
  }
  return hits;
}

}  // namespace shadercache::local
