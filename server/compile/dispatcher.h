#pragma once

#include "server/checks/device_checker.h"
#include "server/compile/entry_builder.h"
#include "server/workers/worker_pools.h"

namespace shadercache {

/// Takes a miss through the steps that its entry needs, once for each key however many wait for it.
/// After every step `Advance` asks `ServingPolicy` about each waiter, answers those that it can,
/// and moves on to the state that the others need. Thread-safe. The pools and the remote cache must
/// be stopped before it goes.
class Dispatcher {
 public:
  /// On the keys that wait for the remote cache. Farms get half, so that they cannot crowd engines
  /// out.
  struct Limits {
    size_t max_fetching = 8192;
    size_t max_fetching_bytes = 512 << 20;
  };

  Dispatcher(const TieredCache& cache, EntryBuilder& builder, DeviceChecker& checker,
             WorkerPools& pools, Counters& counters, Limits limits)
      : cache_(cache),
        builder_(builder),
        checker_(checker),
        pools_(pools),
        counters_(counters),
        limits_(limits) {}

  /// As `TieredCache::Lookup`. A provisional result is also made again when the daemon is idle.
  std::optional<Answer> Lookup(ShaderRequest& request);

  /// Delivers exactly one answer to `sink`, now or later, if that lives so long.
  void Submit(CompileRequest request, const std::shared_ptr<AnswerSink>& sink, uint32_t index);

  /// Takes out of the queues the keys that nobody waits for any more.
  void DropAbandoned();

  /// How many keys wait for the remote cache.
  size_t fetching() const {
    const MutexLock lock(mutex_);
    return fetching_;
  }

 private:
  enum class State {
    /// Waits for a thread to look in the remote cache.
    kFetchQueued,
    /// Waits for a worker that compiles.
    kBuildQueued,
    /// Another daemon of the fleet is building it.
    kLeasedElsewhere,
    /// Waits for a worker with the device.
    kSmokeTestQueued,
    /// A thread has it, and will call `Advance`.
    kRunning,
  };

  struct Waiter {
    std::weak_ptr<AnswerSink> sink;
    uint32_t index;
    // Waiters for one key differ in their policy, in who they are, and in whether they named its
    // toolchain.
    ShaderRequest request;
    // It joined while the step was running, so it may have brought what that step failed for want
    // of.
    bool is_late = false;
  };

  // What a step works on.
  struct Work {
    CompileRequest request;
    // From a build, for the smoke test after it.
    std::shared_ptr<const BuildResult> built;
    // When the remote cache was last asked. Empty before that, when what it has counts as a hit.
    std::optional<std::chrono::steady_clock::time_point> fetched_at;
  };

  // A key that is being worked on.
  struct Pending {
    Work work;
    std::vector<Waiter> waiters;
    State state = State::kRunning;
    Priority priority = Priority::kFarm;
    // In the two states that wait for a worker.
    Scheduler* pool = nullptr;
    Scheduler::Ticket ticket;
    // In `kFetchQueued`, its part of `fetching_bytes_`.
    size_t bytes = 0;
  };

  // What a step has come to.
  struct Progress {
    absl::StatusOr<BuildResult> result;
    std::optional<Tier> hit_in;
    // Why a smoke test could not be run.
    absl::Status device_error;
  };

  // The three steps.
  void Fetch(const Digest& key);
  void Build(const Digest& key, Worker& worker);
  void SmokeTest(const Digest& key, Worker& worker);

  void Advance(const Digest& key, const Progress& progress);
  std::optional<Answer> AnswerFor(const Waiter& waiter, const Progress& progress) const;
  void Deliver(const CompileRequest& request, const Waiter& waiter, Answer answer);

  absl::Status Enqueue(Pending& pending, State state) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetRunning(Pending& pending) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool LeaveQueue(Pending& pending) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MoveTo(const Digest& key, State state);
  std::optional<Work> Start(const Digest& key, State expected);

  void RetryWhenIdle(const ShaderRequest& asked, const ResolvedEntry& found);

  const TieredCache& cache_;
  EntryBuilder& builder_;
  DeviceChecker& checker_;
  WorkerPools& pools_;
  Counters& counters_;
  const Limits limits_;

  mutable Mutex mutex_;
  absl::flat_hash_map<Digest, Pending> pending_ ABSL_GUARDED_BY(mutex_);
  // Of the keys in `kFetchQueued`.
  size_t fetching_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t fetching_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_set<Digest> awaiting_retry_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache
