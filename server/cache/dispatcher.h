#pragma once

#include <memory>
#include <mutex>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "server/cache/fleet_search.h"
#include "server/checks/required_smoke_tests.h"

namespace shadercache {

/// Answers requests from the cache, and turns the rest into jobs: one flight for each key, however
/// many wait for it. Thread-safe. The scheduler must be stopped before it goes.
class Dispatcher {
 public:
  /// `fleet` may be null. It too must be stopped before this goes.
  Dispatcher(const Toolset& tools, EntryCache& cache, Fleet* fleet, Scheduler& scheduler,
             RequiredSmokeTests& smoke_tests, Counters& counters)
      : tools_(tools),
        cache_(cache),
        fleet_(fleet),
        scheduler_(scheduler),
        smoke_tests_(smoke_tests),
        counters_(counters),
        producer_(tools, cache, fleet, counters) {}

  /// Empty if answering takes work. Never waits for any.
  std::optional<Answer> Lookup(const ShaderRequest& request);

  /// Delivers exactly one answer to `sink`, if that lives so long, now or later.
  /// Takes the input's bytes out of `item`.
  void Compile(const ShaderRequest& request, v1::Item& item,
               const std::shared_ptr<AnswerSink>& sink, uint32_t index);

  /// Takes out of the queue the flights that nobody waits for any more.
  void DropAbandoned();

 private:
  struct Waiter {
    std::weak_ptr<AnswerSink> sink;
    uint32_t index;
    v1::VerifyPolicy policy;
    Asker asker;
    // Waiters for one key differ in whether they named its toolchain.
    const v1::Toolchain* newer;
  };

  struct Flight {
    Order order;
    Priority priority = Priority::kEngine;
    Scheduler::Ticket ticket;
    std::vector<Waiter> waiters;
    std::shared_ptr<FleetSearch> search;
  };

  std::optional<Answer> LookupByKey(const ShaderRequest& request);
  void Place(Order order, const std::shared_ptr<AnswerSink>& sink, uint32_t index);
  // Needs `mutex_`.
  absl::Status Enqueue(Flight& flight);
  void Fly(const Digest& key, Worker& worker);
  FleetSearch::Lease AskFleet(const Digest& key);
  void Resume(const Digest& key);
  std::optional<Order> NextOrder(const Digest& key);
  void Land(const Digest& key, const Product& product, bool is_hit = false);
  void Conclude(const Order& order, const Waiter& waiter, Answer answer);
  void RetryWhenIdle(const ShaderRequest& request, const internal::Entry& entry);

  const Toolset& tools_;
  EntryCache& cache_;
  Fleet* const fleet_;
  Scheduler& scheduler_;
  RequiredSmokeTests& smoke_tests_;
  Counters& counters_;
  Producer producer_;

  std::mutex mutex_;
  absl::flat_hash_map<Digest, Flight> flights_;
  absl::flat_hash_set<Digest> awaiting_retry_;
};

}  // namespace shadercache
