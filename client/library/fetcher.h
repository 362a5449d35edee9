#pragma once

#include <deque>
#include <list>
#include <map>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "client/library/callback_thread.h"
#include "client/library/local_sync.h"
#include "client/library/tiers.h"

namespace shadercache::library {

/// Does a client's work in the background, all on one thread that never blocks: it fetches shaders,
/// keeps their deadlines, and keeps the local cache in step. That thread starts when there is first
/// something to do. Thread-safe.
class Fetcher {
 public:
  struct Waiter {
    Deadline deadline;
    /// May be null.
    shc_callback callback = nullptr;
    void* user = nullptr;
    const void* group = nullptr;
  };

  /// `tiers` must have a daemon, and must outlive the fetcher. The deadline of `limits` is not
  /// used.
  Fetcher(const Tiers& tiers, const CallLimits& limits, std::chrono::milliseconds sync_interval);
  ~Fetcher() { Close(); }

  /// Calls the remaining waiters back with SHC_CANCELLED, and refuses new requests. Returns false
  /// if its thread could not be ended, and then neither it nor its tiers may be destroyed.
  bool Close();

  /// Returns at once. The waiter is registered only if the answer is SHC_NOT_YET.
  Result Submit(const Profile& profile, const RequestedShader& source, const Waiter& waiter);
  /// Calls the group's waiters back with SHC_CANCELLED, and returns when that is done.
  void Cancel(const void* group);
  /// Drops the recent results, so that the next request fetches them again.
  void ForgetAnswers();
  /// Returns whether all fetches and callbacks have ended by `deadline`.
  bool Flush(Deadline deadline);

 private:
  // The input, the profile, and whether the code came along.
  using Id = std::tuple<Digest, Digest, bool>;

  // All waiters for the same shader share one fetch.
  struct PendingFetch {
    Id id;
    std::shared_ptr<const Profile> profile;
    std::optional<std::string> code;
    std::string name;
    uint64_t ask_id;
    shc_stand_in stand_in;
    // Guarded by the fetcher's mutex.
    std::vector<Waiter> waiters;

    RequestedShader source() const { return {std::get<0>(id), code, name, ask_id}; }
    size_t bytes() const;
  };
  using Fetches = std::vector<std::shared_ptr<PendingFetch>>;
  // A fetch expires in a queue once it has no waiter left.
  using Queue = std::deque<std::weak_ptr<PendingFetch>>;

  // Fetches that are with the daemon.
  struct Batch {
    Fetches fetches;
    std::vector<RequestedShader> sources;
    std::unique_ptr<Operation> exchange;
  };
  using Batches = std::list<Batch>;

  // A result that is not in the local cache, kept for callers that poll and have no callback.
  struct Recent {
    Result result;
    Deadline until;
    // A transient failure is reported to only one poll, and the next one fetches again.
    bool once;
  };

  void Run();
  bool StartBatch(Queue& queue, Batches& batches, ChannelSet& channels)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WakeThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::optional<Result> JoinExisting(const Id& id, const Waiter& waiter)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AddWaiter(PendingFetch& fetch, const Waiter& waiter) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remember(const Id& id, const Result& result, bool once)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Forget(const Id& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void HandleResult(const std::shared_ptr<PendingFetch>& fetch, const Result& result, bool kept);
  void NotifyWaiters(PendingFetch& fetch, const Result& result,
                     absl::FunctionRef<bool(const Waiter&)> is_due)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Expire(const Id& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Tiers& tiers_;
  const CallLimits limits_;
  const std::chrono::milliseconds sync_interval_;
  CallbackThread callbacks_;

  Mutex mutex_;
  absl::flat_hash_map<Id, std::shared_ptr<PendingFetch>> fetches_ ABSL_GUARDED_BY(mutex_);
  size_t fetch_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<Id, Recent> recent_ ABSL_GUARDED_BY(mutex_);
  size_t recent_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Queue to_look_up_ ABSL_GUARDED_BY(mutex_);
  Queue to_compile_ ABSL_GUARDED_BY(mutex_);
  std::multimap<Deadline, Id> timers_ ABSL_GUARDED_BY(mutex_);
  bool is_closing_ ABSL_GUARDED_BY(mutex_) = false;
  CondVar fetch_ended_;
  // Both are set once, under the mutex.
  std::optional<Waker> waker_;
  std::optional<Thread> thread_;
};

}  // namespace shadercache::library
