#pragma once

#include <deque>

#include "base/periodic_task.h"
#include "server/checks/background_policy.h"
#include "server/checks/device_checker.h"
#include "server/workers/worker_pools.h"

namespace shadercache {

/// Works off the backlog of smoke tests, audits and searches for counterexamples, when no caller
/// waits for a worker. The backlog is the entries with `Mark::kNeedsCheck`, so it survives a
/// restart, and only a page of it is in memory. Thread-safe. The pools must be stopped before it
/// goes.
class BackgroundChecks {
 public:
  BackgroundChecks(const TieredCache& cache, DeviceChecker& checker, WorkerPools& pools);

  /// Entries whose checks have not ended. 0 without a device.
  uint64_t waiting() const;

  /// Starts no more checks.
  void Stop() { starter_.Stop(); }

 private:
  using Clock = BackgroundPolicy::Clock;
  struct Backoff {
    Clock::duration pause{};
    Clock::time_point not_before;
  };

  void StartSome();
  std::optional<Digest> NextKey(size_t& pages_left) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsDue(const Digest& key) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Finished(const Digest& key, const absl::Status& status);

  const DeviceProbe& device_;
  Store& store_;
  DeviceChecker& checker_;
  WorkerPools& pools_;
  // For the starter's thread alone.
  BackgroundPolicy policy_;

  Mutex mutex_;
  // The marked keys are read in order, and then again from the start.
  std::deque<Digest> page_ ABSL_GUARDED_BY(mutex_);
  std::optional<Digest> last_read_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<Digest> running_ ABSL_GUARDED_BY(mutex_);
  // The entries whose check met a fault that may pass.
  absl::flat_hash_map<Digest, Backoff> failed_ ABSL_GUARDED_BY(mutex_);
  PeriodicTask starter_;
};

}  // namespace shadercache
