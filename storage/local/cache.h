#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "storage/local/segment.h"

namespace shadercache::local {

/// A place in one daemon's invalidation log.
struct LogPosition {
  uint64_t epoch = 0;
  uint64_t number = 0;
};

/// What a stretch of that log takes back.
struct Withdrawn {
  absl::flat_hash_set<Digest> request_ids;
  absl::flat_hash_set<Digest> daemon_keys;
  /// It may be given a damaged one.
  std::function<bool(std::string_view value)> by_value = [](std::string_view) { return false; };
  bool all = false;
};

/// Values by key in a folder that processes share, under a size cap. New ones go into the newest of
/// a few segments, and the oldest segment goes whole. Whatever is damaged or cannot be read counts
/// as absent, and a later write replaces it. Reading never waits, and writing only for a moment.
/// Thread-safe.
class Cache {
 public:
  using Clock = std::chrono::steady_clock;

  struct Hit {
    const Names* names;
    std::string_view value;
    /// Keeps both, whatever happens to the cache.
    std::shared_ptr<const void> owner;
  };

  static constexpr uint64_t kLeastBytes = uint64_t{64} << 10;
  static constexpr uint64_t kMostBytes = uint64_t{64} << 30;

  /// Touches no file. With a `max_bytes` of 0 it keeps to the cap that the folder has, or to 1 GiB.
  Cache(std::filesystem::path directory, uint64_t max_bytes);

  std::optional<Hit> Find(const Key& key);

  /// Keeps a value that was right at `as_of`, unless the cache has followed the log further: it may
  /// have been withdrawn since. Another epoch empties the cache. Returns whether it was kept.
  bool Put(const Names& names, std::string_view value, const LogPosition& as_of,
           Clock::time_point deadline = Clock::time_point::max());

  /// How far the log has been followed. Empty if nothing is stored.
  std::optional<LogPosition> Position();
  /// Applies the log from `from`, which `Position` gave, to its head `to`. A head of another epoch,
  /// or before `from`, is that of another log, and empties the cache.
  void Follow(const LogPosition& from, const LogPosition& to, const Withdrawn& withdrawn);

  /// This object's hits since the last call, by the daemon's keys. Values among them that would
  /// soon go with their segment move to the newest.
  std::vector<std::pair<Digest, uint32_t>> TakeHits();

 private:
  struct Shelved {
    uint64_t number;
    std::shared_ptr<Segment> segment;
  };
  // The segments of one epoch, the newest first.
  using Shelf = std::vector<Shelved>;
  class WriteLock;

  std::filesystem::path PathOf(uint64_t number) const;
  uint64_t SegmentBytes() const;
  std::vector<uint64_t> NumbersOnDisk() const;
  std::shared_ptr<const Shelf> Current();
  std::shared_ptr<const Shelf> Reload();
  // These need the write lock.
  std::shared_ptr<const Shelf> AddSegment(const LogPosition& position, const Shelf& earlier);
  bool Append(const Names& names, std::string_view value, const LogPosition& as_of);

  const std::filesystem::path directory_;
  const uint64_t max_bytes_;
  std::atomic<std::shared_ptr<const Shelf>> shelf_ = std::make_shared<const Shelf>();
  std::timed_mutex write_mutex_;
  // A writer may be stopped in a debugger, and is then waited for only now and again.
  Clock::time_point patient_from_;
};

}  // namespace shadercache::local
