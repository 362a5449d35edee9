#include "server/cache/dispatcher.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "proto/conversions.h"
#include "server/log.h"
#include "server/workers/run_job.h"

namespace shadercache {
namespace {

// How much more time a provisional result gets when nobody is waiting.
constexpr uint64_t kRetryTimeFactor = 4;

bool DependsOnRequestAlone(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsUnimplemented(error);
}

// Best effort is met by all that meets required, and off by anything.
int Strictness(v1::VerifyPolicy policy) {
  return policy == v1::VERIFY_POLICY_OFF ? 0 : policy == v1::VERIFY_POLICY_BEST_EFFORT ? 1 : 2;
}

}  // namespace

std::optional<Answer> Dispatcher::Lookup(const ShaderRequest& request) {
  const CachedEntry cached = cache_.Find(request.key);
  if (cached == nullptr) return std::nullopt;
  std::optional<Answer> answer = AnswerFrom({.entry = cached}, request.policy);
  if (answer) answer->hit = true;
  RetryWhenIdle(request, cached->entry());
  return answer;
}

std::optional<Answer> Dispatcher::AnswerFrom(const Product& product,
                                             v1::VerifyPolicy policy) const {
  if (!product.error.ok()) return Answer{product.error};
  const internal::Entry& entry = product.entry->entry();
  if (entry.has_refusal()) return Answer{FromProto(entry.refusal())};
  std::optional<Decision> decision = Decide(entry, policy, setup_.setting);
  if (decision) return Answer{.entry = product.entry, .decision = *decision};
  if (product.check_failure.empty()) return std::nullopt;
  // The candidate may be what brought the device down.
  const auto reason = std::make_shared<const std::string>("it could not be checked this time: " +
                                                          product.check_failure);
  return Answer{.entry = product.entry,
                .decision = {.serves_reference = true,
                             .verdict = v1::VERDICT_FALLBACK,
                             .reason = *reason,
                             .provisional = true},
                .own_reason = reason};
}

void Dispatcher::Compile(const ShaderRequest& request, v1::Item& item,
                         const std::shared_ptr<AnswerSink>& sink, uint32_t index) {
  if (std::optional<Answer> answer = Lookup(request))
    return sink->Deliver(index, *std::move(answer));
  if (request.toolchain.toolchain == nullptr) {
    return sink->Deliver(
        index, {absl::FailedPreconditionError(
                   "it is not cached as asked for, and the daemon no longer has that toolchain")});
  }
  std::shared_ptr<const std::string> input;
  if (item.input().has_data()) {
    input = std::make_shared<const std::string>(std::move(*item.mutable_input()->mutable_data()));
  }
  const Priority priority =
      item.traffic() == v1::TRAFFIC_FARM ? Priority::kFarm : Priority::kEngine;

  std::unique_lock lock(mutex_);
  if (!flights_.contains(request.key)) {
    const absl::StatusOr<Scheduler::Ticket> ticket =
        scheduler_.Submit(priority, input == nullptr ? 0 : input->size(),
                          [this, key = request.key](WorkerProcess& worker) { Fly(key, worker); });
    if (!ticket.ok()) {
      lock.unlock();
      return sink->Deliver(index, {ticket.status()});
    }
    flights_[request.key] = {.order = {request, item.name(), item.project()}, .ticket = *ticket};
  }
  Flight& flight = flights_[request.key];
  if (flight.order.input == nullptr) flight.order.input = std::move(input);
  flight.ticket = scheduler_.Promote(flight.ticket, priority);
  flight.waiters.push_back({sink, index, request.policy});
}

void Dispatcher::DropAbandoned() {
  const std::lock_guard lock(mutex_);
  absl::erase_if(flights_, [&](auto& keyed) {
    Flight& flight = keyed.second;
    std::erase_if(flight.waiters, [](const Waiter& waiter) { return waiter.sink.expired(); });
    return flight.waiters.empty() && scheduler_.Withdraw(flight.ticket);
  });
}

// A waiter who came late with a stricter policy takes one more round.
void Dispatcher::Fly(const Digest& key, WorkerProcess& worker) {
  while (const std::optional<Order> order = NextOrder(key)) Land(key, Produce(*order, worker));
}

std::optional<Dispatcher::Order> Dispatcher::NextOrder(const Digest& key) {
  const std::lock_guard lock(mutex_);
  Flight& flight = flights_.at(key);
  std::erase_if(flight.waiters, [](const Waiter& waiter) { return waiter.sink.expired(); });
  if (flight.waiters.empty()) {
    flights_.erase(key);
    return std::nullopt;
  }
  flight.order.request.policy = std::ranges::max(flight.waiters, {}, [](const Waiter& each) {
                                  return Strictness(each.policy);
                                }).policy;
  return flight.order;
}

void Dispatcher::Land(const Digest& key, const Product& product) {
  std::vector<std::pair<Waiter, Answer>> answered;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(flights_.at(key).waiters, [&](const Waiter& waiter) {
      std::optional<Answer> answer = AnswerFrom(product, waiter.policy);
      if (!answer) return false;
      answered.emplace_back(waiter, *std::move(answer));
      return true;
    });
  }
  for (auto& [waiter, answer] : answered) {
    if (const auto sink = waiter.sink.lock()) sink->Deliver(waiter.index, std::move(answer));
  }
}

Dispatcher::Product Dispatcher::Produce(const Order& order, WorkerProcess& worker) {
  const ShaderRequest& request = order.request;
  internal::Job job = *JobFor(setup_, request.toolchain);
  // An earlier flight may have landed since the lookup.
  if (Product found{.entry = cache_.Find(request.key)}; found.entry != nullptr) {
    if (AnswerFrom(found, request.policy)) return found;
    if (std::optional<internal::Compiled> stored = cache_.FindWhole(request.key)) {
      *job.mutable_compile()->mutable_stored() = *std::move(stored);
    }
  }
  return RunAndStore(order, std::move(job), worker);
}

Dispatcher::Product Dispatcher::RunAndStore(const Order& order, internal::Job job,
                                            WorkerProcess& worker) {
  const ShaderRequest& request = order.request;
  const auto input = order.input != nullptr ? order.input : cache_.FindBlob(request.input);
  if (input == nullptr) return {absl::NotFoundError("the daemon does not have the input; send it")};
  internal::CompileJob& compile = *job.mutable_compile();
  const bool is_new = !compile.has_stored();
  if (is_new) compile.set_input(*input);
  const bool verify = request.policy != v1::VERIFY_POLICY_OFF && setup_.setting;
  compile.set_verify(verify);
  *compile.mutable_options() = *request.options;
  absl::StatusOr<CompileOutcome> outcome = RunCompile(worker, setup_, std::move(job));
  if (!outcome.ok() && !DependsOnRequestAlone(outcome.status())) return {outcome.status()};
  if (!outcome.ok()) {
    const v1::Error refusal = ToProto(outcome.status());
    *outcome.emplace().compiled.mutable_entry()->mutable_refusal() = refusal;
  }
  internal::Entry& entry = *outcome->compiled.mutable_entry();
  if (is_new) {
    entry.mutable_input()->set_sha256(request.input.bytes());
    entry.mutable_input()->set_size_bytes(input->size());
    *entry.mutable_options() = *request.options;
    entry.set_fingerprint(request.toolchain.fingerprint.bytes());
    entry.set_name(order.name);
    entry.set_project(order.project);
    counters_.CountCompile();
  }
  if (verify && outcome->check_failure.empty() && !entry.report().checks().empty()) {
    counters_.CountCheck(*entry.report().checks().rbegin());
  }
  Product product{.entry = cache_.Put(request.key, request.request_id, outcome->compiled, *input),
                  .check_failure = outcome->check_failure};
  const std::optional<Answer> answer = AnswerFrom(product, request.policy);
  // Otherwise the flight would go round for ever.
  if (!answer) return {absl::InternalError("the worker checked it on another device")};
  if (answer->error.ok()) counters_.CountVerdict(answer->decision.verdict);
  if (answer->decision.verdict == v1::VERDICT_FALLBACK) {
    LogInfo(absl::StrCat("fallback for ", order.name, ": ", std::string(answer->decision.reason)));
  }
  RetryWhenIdle(request, product.entry->entry());
  return product;
}

void Dispatcher::RetryWhenIdle(const ShaderRequest& request, const internal::Entry& entry) {
  if (!entry.has_exceeded() || request.toolchain.toolchain == nullptr) return;
  internal::Job job = *JobFor(setup_, request.toolchain);
  internal::Limits& limits = *job.mutable_limits();
  limits.set_cpu_millis(limits.cpu_millis() * kRetryTimeFactor);
  job.mutable_driver_limits()->set_cpu_millis(job.driver_limits().cpu_millis() * kRetryTimeFactor);
  if (limits.cpu_millis() <= entry.exceeded().cpu_millis() &&
      limits.memory_bytes() <= entry.exceeded().memory_bytes()) {
    return;
  }
  Order order{request, entry.name(), entry.project()};
  order.request.policy = v1::VERIFY_POLICY_BEST_EFFORT;
  const auto retry = [this, order, job](WorkerProcess& worker) {
    const bool interrupted = absl::IsCancelled(RunAndStore(order, job, worker).error);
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
