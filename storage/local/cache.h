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

  friend bool operator==(const LogPosition&, const LogPosition&) = default;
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
/// of a few segments, and eviction deletes the oldest segment. Whatever is damaged counts as
/// absent, and a later write replaces it. A segment that could not be opened when the log was
/// applied serves nothing until it has caught up. Reading never waits, and writing only for a
/// moment. Thread-safe.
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
  /// After the head of any log.
  static constexpr LogPosition kUnknownPosition{0, INT64_MAX};

  /// Hears once why nothing can be stored.
  using OnFailure = std::function<void(const std::string& cause)>;

  /// Touches no file. With a `max_bytes` of 0 the cap is the folder's present one, or 1 GiB.
  Cache(std::filesystem::path directory, uint64_t max_bytes, OnFailure on_failure = {});

  std::optional<Hit> Find(const Key& key);

  /// Stores a value that was valid at `as_of`, unless the cache has applied the log further, since
  /// the value may then have been withdrawn. Another epoch empties the cache. Returns whether the
  /// value was stored.
  bool Put(const Names& names, std::string_view value, const LogPosition& as_of,
           Clock::time_point deadline = Clock::time_point::max());
  /// Whether the log has been applied further than `as_of`.
  bool IsPast(const LogPosition& as_of);

  /// How far the log has been applied. Empty if nothing is stored, and `kUnknownPosition` if none
  /// of what is stored can be opened.
  std::optional<LogPosition> Position();
  /// Applies the log from `from`, which `Position` gave, to its head `to`. A head of another epoch,
  /// or before `from`, is that of another log, and empties the cache. `asked` is when the head was
  /// asked for, which orders calls that overlap.
  void ApplyLog(const LogPosition& from, const LogPosition& to, const Withdrawn& withdrawn,
                Clock::time_point asked = Clock::now());

  /// This object's hits since the last call, by the daemon's keys. Values that were hit in an old
  /// segment are copied to the newest, so that they are not evicted.
  std::vector<std::pair<Digest, uint32_t>> TakeHits();

 private:
  // What this object knows of the folder. It is replaced whole, so that readers need no lock.
  struct View {
    bool IsBehind(const Segment& segment) const;
    bool IsPast(const LogPosition& as_of) const;

    // The segments of one epoch, the newest first.
    std::vector<std::shared_ptr<Segment>> segments;
    // Why the folder or one of its segments could not be opened.
    std::error_code error;
    // Files with lower numbers will never be read again.
    uint64_t oldest_number = UINT64_MAX;
    // The latest head that the daemon has told of.
    std::optional<LogPosition> head;
    Clock::time_point head_asked;
  };
  using SharedView = std::shared_ptr<const View>;
  class WriteLock;

  bool IsUsable();
  void Report(const std::string& cause);
  uint64_t Cap() const;
  SharedView Current();
  SharedView Reload();
  SharedView Update(const std::function<void(View&)>& change);
  SharedView SetHead(const LogPosition& head, Clock::time_point asked);
  void Withdraw(const LogPosition& from, const LogPosition& to, const Withdrawn& withdrawn);
  // These need the write lock.
  SharedView AddSegment(const LogPosition& position, bool empties, std::string_view value = {});
  bool Append(const Names& names, std::string_view value, const LogPosition& as_of);

  const std::filesystem::path directory_;
  const uint64_t max_bytes_;
  const OnFailure on_failure_;
  std::atomic<bool> has_reported_ = false;
  std::once_flag drive_checked_;
  bool is_on_network_drive_ = false;
  std::atomic<SharedView> view_ = std::make_shared<const View>();
  std::timed_mutex write_mutex_;
  // The lock's holder may be stopped in a debugger, so after a timeout nobody waits until this
  // time.
  Clock::time_point next_lock_wait_;
};

}  // namespace shadercache::local
