#pragma once

#include <deque>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/periodic_task.h"
#include "server/checks/background_policy.h"
#include "server/checks/entry_checker.h"
#include "server/workers/worker_pools.h"

namespace shadercache {

/// Works off the backlog of smoke tests, audits and searches for counterexamples, when no caller
/// waits for a worker. The backlog is the store's flagged entries, so it survives a restart, and
/// only a page of it is in memory. Thread-safe. The pools must be stopped before it goes.
class BackgroundChecks {
 public:
  BackgroundChecks(const Toolset& tools, EntryCache& cache, EntryChecker& checker,
                   WorkerPools& pools);

  /// Entries whose checks have not ended. 0 without a device.
  uint64_t waiting() const;
  /// Starts no more checks.
  void Stop() { loop_.Stop(); }

 private:
  using Clock = BackgroundPolicy::Clock;
  struct Retry {
    Clock::duration pause{};
    Clock::time_point not_before;
  };

  void StartSome();
  // These two need `mutex_`.
  std::optional<Digest> NextKey(size_t& pages_left);
  bool IsDue(const Digest& key) const;
  void Finished(const Digest& key, const Digest& claim, const absl::Status& status);

  const Toolset& tools_;
  EntryCache& cache_;
  EntryChecker& checker_;
  WorkerPools& pools_;
  BackgroundPolicy policy_;

  std::mutex mutex_;
  // The flagged keys are read in order, and then again from the start.
  std::deque<Digest> page_;
  std::optional<Digest> last_read_;
  // The entries that are being run. A source is run as its SPIR-V.
  absl::flat_hash_set<Digest> claims_;
  // The entries whose check met a fault that may pass.
  absl::flat_hash_map<Digest, Retry> retries_;
  PeriodicTask loop_;
};

}  // namespace shadercache
