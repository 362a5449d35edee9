#pragma once

#include <mutex>

#include <absl/container/flat_hash_map.h>

#include "server/checks/entry_checker.h"
#include "server/workers/worker_pools.h"

namespace shadercache {

/// Holds back the answers to requests that require a smoke test, and has it run: once for each
/// entry, however many wait. Thread-safe. The pools must be stopped before it goes.
class RequiredSmokeTests {
 public:
  struct Waiter {
    std::weak_ptr<AnswerSink> sink;
    uint32_t index;
    /// As in `Answer`.
    bool was_only_checked;
  };

  RequiredSmokeTests(const Toolset& tools, EntryCache& cache, EntryChecker& checker,
                     WorkerPools& pools)
      : tools_(tools), cache_(cache), checker_(checker), pools_(pools) {}

  /// Delivers exactly one answer to the waiter's sink, if that lives so long. `compiled` is the
  /// entry under `key`, in case the store lacks it. A farm's test runs at low priority.
  void Add(const Digest& key, const internal::Compiled& compiled, bool is_farm,
           const std::string& project, Waiter waiter);

 private:
  // An entry's key, and whether it is a farm that waits.
  using Id = std::pair<Digest, bool>;

  void Run(const Id& id, internal::Compiled compiled, Worker& worker);
  bool DropIfAbandoned(const Id& id);
  Answer AnswerAfter(const absl::Status& test, const CachedEntry& entry) const;

  const Toolset& tools_;
  EntryCache& cache_;
  EntryChecker& checker_;
  WorkerPools& pools_;
  std::mutex mutex_;
  absl::flat_hash_map<Id, std::vector<Waiter>> waiters_;
};

}  // namespace shadercache
