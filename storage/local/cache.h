#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "storage/local/segment.h"

namespace shadercache::local {

/// A position in one daemon's invalidation log.
struct LogPosition {
  uint64_t epoch = 0;
  uint64_t number = 0;
};

/// What a range of that log withdraws.
struct Withdrawn {
  absl::flat_hash_set<Digest> request_ids;
  absl::flat_hash_set<Digest> daemon_keys;
  /// Must be safe on a damaged value.
  std::function<bool(std::string_view value)> by_value = [](std::string_view) { return false; };
  bool all = false;
};

/// Values by key in a folder that processes share, under a size cap. New values go into the newest
/// of a few segments, and eviction deletes the oldest segment. Whatever is damaged or cannot be
/// read counts as absent, and a later write replaces it. Reading never waits, and writing only for
/// a moment. Thread-safe.
class Cache {
 public:
  using Clock = std::chrono::steady_clock;

  struct Hit {
    const Names* names;
    std::string_view value;
    /// Keeps `names` and `value` valid, whatever happens to the cache.
    std::shared_ptr<const void> owner;
  };

  static constexpr uint64_t kMinBytes = uint64_t{64} << 10;
  static constexpr uint64_t kMaxBytes = uint64_t{64} << 30;

  /// Touches no file. With a `max_bytes` of 0 the cap is the folder's present one, or 1 GiB.
  Cache(std::filesystem::path directory, uint64_t max_bytes);

  std::optional<Hit> Find(const Key& key);

  /// Stores a value that was valid at `as_of`, unless the cache has applied the log further, since
  /// the value may then have been withdrawn. Another epoch empties the cache. Returns whether the
  /// value was stored.
  bool Put(const Names& names, std::string_view value, const LogPosition& as_of,
           Clock::time_point deadline = Clock::time_point::max());

  /// How far the log has been applied. Empty if nothing is stored.
  std::optional<LogPosition> Position();
  /// Applies the log from `from`, which `Position` gave, to its head `to`. A head of another epoch,
  /// or before `from`, is that of another log, and empties the cache.
  void ApplyLog(const LogPosition& from, const LogPosition& to, const Withdrawn& withdrawn);

  /// This object's hits since the last call, by the daemon's keys. Values that were hit in an old
  /// segment are copied to the newest, so that they are not evicted.
  std::vector<std::pair<Digest, uint32_t>> TakeHits();

 private:
  struct NumberedSegment {
    uint64_t number;
    std::shared_ptr<Segment> segment;
  };
  // The segments of one epoch, the newest first.
  using SegmentList = std::vector<NumberedSegment>;
  class WriteLock;

  std::filesystem::path PathOf(uint64_t number) const;
  uint64_t SegmentBytes() const;
  std::vector<uint64_t> NumbersOnDisk() const;
  std::shared_ptr<const SegmentList> Current();
  std::shared_ptr<const SegmentList> Reload();
  // These need the write lock.
  std::shared_ptr<const SegmentList> AddSegment(const LogPosition& position,
                                                const SegmentList& earlier);
  bool Append(const Names& names, std::string_view value, const LogPosition& as_of);

  const std::filesystem::path directory_;
  const uint64_t max_bytes_;
  std::atomic<std::shared_ptr<const SegmentList>> segments_ = std::make_shared<const SegmentList>();
  std::timed_mutex write_mutex_;
  // The lock's holder may be stopped in a debugger, so after a timeout nobody waits until this
  // time.
  Clock::time_point next_lock_wait_;
};

}  // namespace shadercache::local
