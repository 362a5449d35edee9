#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <thread>

#include <absl/container/flat_hash_map.h>

#include "client/library/tiers.h"

namespace shadercache::library {

/// Fetches in the background. One thread looks shaders up, so that a hit never waits behind a miss;
/// more are started as needed to wait for compiles; and one keeps the deadlines and calls back,
/// whatever the others are waiting for. Thread-safe.
class Fetcher {
 public:
  struct Waiter {
    Deadline deadline;
    /// May be null.
    shc_callback callback = nullptr;
    void* user = nullptr;
    const void* group = nullptr;
  };

  /// `tiers` must have a daemon, and must outlive the fetcher.
  Fetcher(const Tiers& tiers, std::chrono::milliseconds retry_timeout);
  ~Fetcher() { Close(); }

  /// Calls the remaining waiters back with SHC_CANCELLED, and refuses new requests.
  void Close();

  /// Returns at once. The waiter is registered only if the answer is SHC_NOT_YET.
  Result Submit(const Profile& profile, const ShaderRequest& source, const Waiter& waiter);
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

    ShaderRequest source() const { return {std::get<0>(id), code, name, ask_id}; }
    size_t bytes() const;
  };
  using Fetches = std::vector<std::shared_ptr<PendingFetch>>;

  struct Queue {
    // A fetch expires here once it has no waiter left.
    std::deque<std::weak_ptr<PendingFetch>> fetches;
    std::condition_variable_any filled;
    size_t idle_threads = 0;
  };

  // A result that is not in the local cache, kept for callers that poll and have no callback.
  struct Recent {
    Result result;
    Deadline until;
    // A transient failure is reported to only one poll, and the next one fetches again.
    bool once;
  };

  void RunQueue(Queue& queue);
  void RunTimersAndCallbacks();
  // These need the mutex.
  std::optional<Result> JoinExisting(const Id& id, const Waiter& waiter);
  void AddWaiter(PendingFetch& fetch, const Waiter& waiter);
  void SetTimer(Deadline time, const Id& id);
  void WakeOrAddThread(Queue& queue);
  void Remember(const Id& id, const Result& result, bool once);
  void Forget(const Id& id);
  static Fetches TakeBatch(Queue& queue);
  void HandleResult(const std::shared_ptr<PendingFetch>& fetch, const Result& result, bool kept);
  void NotifyWaiters(PendingFetch& fetch, const Result& result,
                     absl::FunctionRef<bool(const Waiter&)> is_due);
  void Expire(const Id& id, Deadline now);

  const Tiers& tiers_;
  const std::chrono::milliseconds retry_timeout_;
  std::stop_source stop_;

  std::mutex mutex_;
  absl::flat_hash_map<Id, std::shared_ptr<PendingFetch>> fetches_;
  size_t fetch_bytes_ = 0;
  absl::flat_hash_map<Id, Recent> recent_;
  size_t recent_bytes_ = 0;
  Queue to_look_up_;
  Queue to_compile_;
  std::multimap<Deadline, Id> timers_;
  // The first callback stays in the queue while it runs.
  std::deque<std::pair<Waiter, Result>> callbacks_;
  bool closing_ = false;
  std::condition_variable wake_timer_;
  std::condition_variable progressed_;

  std::vector<std::thread> threads_;
  std::thread timer_thread_;
};

}  // namespace shadercache::library
