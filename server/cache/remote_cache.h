#pragma once

#include <functional>
#include <memory>

#include "server/cache/entries.h"
#include "shadercache/internal/fleet.pb.h"
#include "shadercache/v1/admin.pb.h"
#include "storage/shared/object_store.h"

namespace shadercache {

/// The cache that a fleet's daemons share, behind each one's own. Whatever goes wrong there is a
/// miss here. Calls may wait for the network, so hits and workers leave them to `RunAsync` where
/// they can. Thread-safe.
///
/// This class is also the cache of a daemon that works alone: it has nothing, and grants every
/// lease.
class RemoteCache {
 public:
  /// An entry that was just made, which the store may have evicted already.
  struct Upload {
    Digest key;
    internal::Compiled compiled;
    /// It may be null.
    std::shared_ptr<const std::string> input;
  };

  enum class Lease {
    /// None was taken, since there is nobody to share work with.
    kNotNeeded,
    kGranted,
    /// Granted, but another daemon has just finished with the key, so its result may be there.
    kGrantedAfterAnother,
    kHeldElsewhere,
  };

  /// How long `kGrantedAfterAnother` is remembered.
  static constexpr std::chrono::seconds kLeaseMemory{120};

  virtual ~RemoteCache() = default;

  virtual bool is_available() const { return false; }
  /// Whether it may have withdrawals that this daemon has not heard of.
  virtual bool is_behind() const { return false; }
  /// How much of the fleet's log this daemon has applied.
  virtual std::optional<internal::LogPosition> position() const { return std::nullopt; }
  /// Null for a daemon that works alone.
  virtual ObjectStore* bucket() { return nullptr; }
  virtual void Describe(v1::Stats& /*stats*/) const {}

  /// Only for a cache that is or was available. An urgent task goes before all others that wait.
  virtual void RunAsync(bool /*is_urgent*/, const std::function<void()>& /*task*/) {}
  /// Runs `task` for each number below `count`, several at a time, and waits for all.
  virtual void ForEach(size_t count, const std::function<void(size_t)>& task) {
    for (size_t i = 0; i < count; ++i) task(i);
  }

  /// By the key that its request would have if the input were SPIR-V, which a digest does not tell.
  virtual std::optional<internal::Compiled> Get(const Digest& /*base_key*/) { return std::nullopt; }
  /// By its own key, even if it has been purged.
  virtual std::optional<internal::Entry> Peek(const Digest& /*key*/) { return std::nullopt; }
  /// Null for a miss.
  virtual std::shared_ptr<const std::string> GetInput(const Digest& /*digest*/) { return nullptr; }

  /// Has one daemon of the fleet work on a key at a time. A lease that is granted goes with
  /// `Publish`.
  virtual Lease Acquire(const Digest& /*key*/) { return Lease::kNotNeeded; }
  /// Calls back later, once a lease that is held elsewhere has been released or has expired.
  virtual void WhenReleased(const Digest& /*key*/, const std::function<void()>& /*callback*/) {}
  /// Uploads in the background, in order, and then gives up the lease on `leased`, if that is set.
  virtual void Publish(std::vector<Upload>&& /*uploads*/, const std::optional<Digest>& /*leased*/) {
  }

  /// Exchanges withdrawals, purges and pins with the fleet now.
  virtual void Sync() {}
  /// Has a purge that this daemon has applied hold on every other, and deletes what it takes. Adds
  /// to `counts`, and stops if `goes_on` returns false.
  virtual absl::Status Purge(const internal::PurgeRule& /*rule*/, v1::PurgeCounts& /*counts*/,
                             const std::function<bool()>& /*goes_on*/) {
    return absl::OkStatus();
  }

  /// No task runs and no lease calls back after it.
  virtual void Stop() {}
};

}  // namespace shadercache
