#include "server/checks/required_smoke_tests.h"

#include <absl/strings/str_cat.h>

namespace shadercache {

void RequiredSmokeTests::Add(const Digest& key, const internal::Compiled& compiled, bool is_farm,
                             const std::string& project, Waiter waiter) {
  const Id id{key, is_farm};
  const auto run = [this, id, compiled](Worker& worker) { Run(id, compiled, worker); };
  std::unique_lock lock(mutex_);
  if (!waiters_.contains(id)) {
    Scheduler& pool = is_farm ? pools_.background : pools_.device;
    // An engine's priority puts a farm's test ahead of the backlog, which shares its pool.
    const auto queued = pool.Submit(Priority::kEngine, compiled.ByteSizeLong(), run, project);
    if (!queued.ok()) {
      lock.unlock();
      if (const auto sink = waiter.sink.lock()) sink->Deliver(waiter.index, {queued.status()});
      return;
    }
  }
  waiters_[id].push_back(std::move(waiter));
}

bool RequiredSmokeTests::DropIfAbandoned(const Id& id) {
  const std::lock_guard lock(mutex_);
  std::vector<Waiter>& waiters = waiters_.at(id);
  std::erase_if(waiters, [](const Waiter& waiter) { return waiter.sink.expired(); });
  return waiters.empty() && waiters_.erase(id) > 0;
}

void RequiredSmokeTests::Run(const Id& id, internal::Compiled compiled, Worker& worker) {
  if (DropIfAbandoned(id)) return;
  const Digest& key = id.first;
  // The backlog may have got to it first.
  if (std::optional<internal::Compiled> stored = cache_.FindWhole(key);
      stored && EntryAnswers(tools_, stored->entry(), v1::VERIFY_POLICY_BEST_EFFORT))
    compiled = *std::move(stored);

  absl::Status test;
  std::vector<Waiter> waiters;
  while (waiters.empty()) {
    cache_.Vet(compiled);
    test = checker_.SmokeTest(key, compiled, worker);
    // Under the lock, since a waiter who joined after a ban would never hear of it.
    const std::lock_guard lock(mutex_);
    if (!cache_.bans().Cover(compiled.entry())) waiters = std::move(waiters_.extract(id).mapped());
  }
  Answer answer =
      AnswerAfter(test, std::make_shared<const ReadyEntry>(key, compiled, /*with_reference=*/true));
  for (const Waiter& waiter : waiters) {
    answer.was_only_checked = waiter.was_only_checked;
    if (const auto sink = waiter.sink.lock()) sink->Deliver(waiter.index, answer);
  }
}

Answer RequiredSmokeTests::AnswerAfter(const absl::Status& test, const CachedEntry& entry) const {
  if (absl::IsCancelled(test)) return {absl::UnavailableError("the daemon is shutting down")};
  if (test.ok()) return *AnswerFrom(tools_, entry, v1::VERIFY_POLICY_BEST_EFFORT);
  // The optimised shader may be what brought the device down.
  const auto reason = std::make_shared<const std::string>(
      absl::StrCat("it could not be checked this time: ", test.message()));
  return {.entry = entry,
          .decision = {.serves_reference = true,
                       .verdict = v1::VERDICT_FALLBACK,
                       .reason = *reason,
                       .provisional = true},
          .own_reason = reason};
}

}  // namespace shadercache
