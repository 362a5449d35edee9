#include "server/cache/dispatcher.h"

#include <algorithm>

#include "base/status_macros.h"

namespace shadercache {

std::optional<Answer> Dispatcher::Lookup(const ShaderRequest& request) {
  std::optional<Answer> answer = LookupByKey(request);
  if (!answer || !answer->is_too_new || request.toolchain.newer == nullptr) return answer;
  return LookupByKey(ForNewerToolchain(request));
}

std::optional<Answer> Dispatcher::LookupByKey(const ShaderRequest& request) {
  CachedEntry cached = FindEntry(tools_, cache_, request, EntryCache::Reach::kMemory);
  const Tier tier = cached != nullptr ? Tier::kMemory : Tier::kDisk;
  if (cached == nullptr) cached = FindEntry(tools_, cache_, request, EntryCache::Reach::kStore);
  if (cached == nullptr) return std::nullopt;
  std::optional<Answer> answer = AnswerFrom(tools_, cached, request.policy);
  if (answer) {
    answer->hit = true;
    answer->tier = tier;
  }
  cache_.store().Touch(cached->key(), request.asker);
  RetryWhenIdle(request, cached->entry());
  return answer;
}

void Dispatcher::Compile(const ShaderRequest& request, v1::Item& item,
                         const std::shared_ptr<AnswerSink>& sink, uint32_t index) {
  // First, so that a call which waits for its misses does not hold the inputs of its hits.
  std::shared_ptr<const std::string> input;
  if (item.input().has_data()) {
    input = std::make_shared<const std::string>(std::move(*item.mutable_input()->mutable_data()));
  }
  Place({request, item.name(), item.project(), std::move(input)}, sink, index);
}

void Dispatcher::Place(Order order, const std::shared_ptr<AnswerSink>& sink, uint32_t index) {
  const ShaderRequest& request = order.request;
  if (std::optional<Answer> answer = LookupByKey(request)) {
    if (!answer->is_too_new || request.toolchain.newer == nullptr)
      return sink->Deliver(index, *std::move(answer));
    order.request = ForNewerToolchain(request);
    return Place(std::move(order), sink, index);
  }
  if (request.toolchain.toolchain == nullptr && fleet_ == nullptr)
    return sink->Deliver(index, {ToolchainIsGone()});
  const Priority priority = request.asker.is_farm ? Priority::kFarm : Priority::kEngine;

  std::unique_lock lock(mutex_);
  const auto [position, is_new] = flights_.try_emplace(request.key);
  Flight& flight = position->second;
  if (is_new) flight = {order, priority};
  if (flight.order.input == nullptr) flight.order.input = std::move(order.input);
  if (const absl::Status queued = is_new ? Enqueue(flight) : absl::OkStatus(); !queued.ok()) {
    flights_.erase(position);
    lock.unlock();
    return sink->Deliver(index, {queued});
  }
  flight.priority = std::min(flight.priority, priority);
  flight.ticket = scheduler_.Promote(flight.ticket, priority);
  flight.waiters.push_back({sink, index, request.policy, request.asker, request.toolchain.newer});
}

void Dispatcher::DropAbandoned() {
  const std::lock_guard lock(mutex_);
  absl::erase_if(flights_, [&](auto& keyed) {
    Flight& flight = keyed.second;
    std::erase_if(flight.waiters, [](const Waiter& waiter) { return waiter.sink.expired(); });
    return flight.waiters.empty() && scheduler_.Withdraw(flight.ticket);
  });
}

// A flight waits for a worker and for the shared tier at once, so that the queue's bounds hold for
// both.
absl::Status Dispatcher::Enqueue(Flight& flight) {
  const Order& order = flight.order;
  const Digest& key = order.request.key;
  const auto fly = [this, key, queued = std::chrono::steady_clock::now()](Worker& worker) {
    counters_.Time(Step::kQueue, std::chrono::steady_clock::now() - queued);
    Fly(key, worker);
  };
  ASSIGN_OR_RETURN(
      flight.ticket,
      scheduler_.Submit(flight.priority, order.input == nullptr ? 0 : order.input->size(), fly,
                        order.project));
  if (fleet_ == nullptr) return absl::OkStatus();
  flight.search = std::make_shared<FleetSearch>(
      *fleet_, counters_, order.request, /*is_first=*/flight.search == nullptr,
      [this, key](const CachedEntry& found, bool is_hit) { Land(key, {.entry = found}, is_hit); });
  fleet_->pool.Run(flight.priority == Priority::kEngine,
                   [this, key, wanted = std::weak_ptr(flight.search)] {
                     if (const auto search = wanted.lock()) search->Look();
                     const std::lock_guard lock(mutex_);
                     const auto found = flights_.find(key);
                     if (found != flights_.end() && found->second.waiters.empty() &&
                         scheduler_.Withdraw(found->second.ticket))
                       flights_.erase(found);
                   });
  return absl::OkStatus();
}

// A waiter who came late and needs a proof takes one more round.
void Dispatcher::Fly(const Digest& key, Worker& worker) {
  const FleetSearch::Lease lease = fleet_ == nullptr ? FleetSearch::Lease::kNone : AskFleet(key);
  if (lease == FleetSearch::Lease::kAnotherDaemons)
    return fleet_->leases->WhenFree(key, [this, key] { Resume(key); });
  Product product;
  while (const std::optional<Order> order = NextOrder(key)) {
    product = producer_.Produce(*order, worker);
    if (product.error.ok()) RetryWhenIdle(order->request, product.entry->entry());
    Land(key, product);
  }
  if (fleet_ != nullptr) Publish(*fleet_, key, std::move(product), lease);
}

// The lease is taken only now, so that no daemon sits on shaders that idle ones could compile.
FleetSearch::Lease Dispatcher::AskFleet(const Digest& key) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<FleetSearch> search = flights_.at(key).search;
  lock.unlock();
  search->Look();
  lock.lock();
  if (flights_.at(key).waiters.empty()) return FleetSearch::Lease::kNone;
  lock.unlock();
  return search->Claim();
}

void Dispatcher::Resume(const Digest& key) {
  std::unique_lock lock(mutex_);
  const absl::Status queued = Enqueue(flights_.at(key));
  if (queued.ok()) return;
  const Flight flight = std::move(flights_.extract(key).mapped());
  lock.unlock();
  for (const Waiter& waiter : flight.waiters) {
    if (const auto sink = waiter.sink.lock()) sink->Deliver(waiter.index, {queued});
  }
}

std::optional<Order> Dispatcher::NextOrder(const Digest& key) {
  const std::lock_guard lock(mutex_);
  Flight& flight = flights_.at(key);
  std::erase_if(flight.waiters, [](const Waiter& waiter) { return waiter.sink.expired(); });
  if (flight.waiters.empty()) {
    flights_.erase(key);
    return std::nullopt;
  }
  const bool needs_proof = std::ranges::any_of(
      flight.waiters, [](const Waiter& each) { return each.policy != v1::VERIFY_POLICY_OFF; });
  flight.order.request.policy = needs_proof ? v1::VERIFY_POLICY_BEST_EFFORT : v1::VERIFY_POLICY_OFF;
  return flight.order;
}

void Dispatcher::Land(const Digest& key, const Product& product, bool is_hit) {
  // An entry from the shared tier comes without its modules, which the next round reads.
  const bool can_smoke_test =
      product.compiled.has_entry() &&
      EntryAnswers(tools_, product.compiled.entry(), v1::VERIFY_POLICY_BEST_EFFORT);
  // Those without an answer go on to wait for a smoke test.
  std::vector<std::pair<Waiter, std::optional<Answer>>> landed;
  Order order;
  {
    const std::lock_guard lock(mutex_);
    const auto flight = flights_.find(key);
    // It was abandoned during its search.
    if (flight == flights_.end()) return;
    // Under the lock, since a waiter who joined after the ban would never hear of it. All go round.
    if (product.entry != nullptr && cache_.bans().Cover(product.entry->entry())) return;
    order = flight->second.order;
    std::erase_if(flight->second.waiters, [&](const Waiter& waiter) {
      std::optional<Answer> answer = product.error.ok()
                                         ? AnswerFrom(tools_, product.entry, waiter.policy)
                                         : Answer{product.error};
      if (!answer && !can_smoke_test) return false;
      landed.emplace_back(waiter, std::move(answer));
      return true;
    });
  }
  for (auto& [waiter, answer] : landed) {
    // Storing the entry has counted the first asker's use.
    if (product.entry != nullptr && waiter.asker != order.request.asker)
      cache_.store().Touch(product.entry->key(), waiter.asker);
    if (!answer) {
      const bool was_stored = product.was_only_checked || product.input == nullptr;
      smoke_tests_.Add(product.entry->key(), product.compiled, waiter.asker.is_farm, order.project,
                       {waiter.sink, waiter.index, was_stored});
      continue;
    }
    answer->hit = is_hit;
    if (is_hit) answer->tier = Tier::kShared;
    answer->was_only_checked = product.was_only_checked;
    Conclude(order, waiter, *std::move(answer));
  }
}

void Dispatcher::Conclude(const Order& order, const Waiter& waiter, Answer answer) {
  const std::shared_ptr<AnswerSink> sink = waiter.sink.lock();
  if (sink == nullptr) return;
  if (!answer.is_too_new || waiter.newer == nullptr)
    return sink->Deliver(waiter.index, std::move(answer));
  ShaderRequest own = order.request;
  own.policy = waiter.policy;
  own.asker = waiter.asker;
  own.toolchain.newer = waiter.newer;
  Place({ForNewerToolchain(std::move(own)), order.name, order.project, order.input}, sink,
        waiter.index);
}

void Dispatcher::RetryWhenIdle(const ShaderRequest& request, const internal::Entry& entry) {
  if (!producer_.DeservesRetry(entry) || request.toolchain.toolchain == nullptr) return;
  Order order{
      .request = request, .name = entry.name(), .project = entry.project(), .is_retry = true};
  order.request.policy = v1::VERIFY_POLICY_BEST_EFFORT;
  order.request.asker = {.is_farm = true};
  const auto retry = [this, order](Worker& worker) {
    const bool interrupted = absl::IsCancelled(producer_.Produce(order, worker).error);
    {
      const std::lock_guard lock(mutex_);
      awaiting_retry_.erase(order.request.key);
    }
    if (interrupted) Lookup(order.request);
  };
  const std::lock_guard lock(mutex_);
  if (!awaiting_retry_.contains(request.key) && scheduler_.Submit(Priority::kIdle, 0, retry).ok()) {
    awaiting_retry_.insert(request.key);
  }
}

}  // namespace shadercache
