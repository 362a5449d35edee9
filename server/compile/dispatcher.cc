#include "server/compile/dispatcher.h"

#include "base/status_macros.h"

namespace shadercache {
namespace {

using Clock = std::chrono::steady_clock;

}  // namespace

std::optional<Answer> Dispatcher::Lookup(ShaderRequest& request) {
  std::optional<Answer> answer = cache_.Lookup(request);
  if (answer) RetryWhenIdle(request, answer->found);
  return answer;
}

void Dispatcher::Submit(CompileRequest request, const std::shared_ptr<AnswerSink>& sink,
                        uint32_t index) {
  if (std::optional<Answer> answer = Lookup(request.shader))
    return sink->Deliver(index, *std::move(answer));

  const Digest key = request.shader.key;
  const Priority priority = request.shader.requester.is_farm ? Priority::kFarm : Priority::kEngine;
  MutexLock lock(mutex_);
  const auto [position, is_new] = pending_.try_emplace(key);
  Pending& pending = position->second;
  pending.waiters.push_back({sink, index, request.shader, pending.state == State::kRunning});
  const bool is_more_urgent =
      priority < std::exchange(pending.priority, std::min(pending.priority, priority));
  if (is_new) {
    pending.work.request = std::move(request);
    lock.Unlock();
    return MoveTo(key, cache_.remote().is_available() ? State::kFetchQueued : State::kBuildQueued);
  }
  if (pending.work.request.input == nullptr) pending.work.request.input = std::move(request.input);
  if (!is_more_urgent) return;
  if (pending.state == State::kBuildQueued) {
    pending.ticket = pending.pool->Promote(pending.ticket, priority);
  } else if (const State state = pending.state;
             state != State::kLeasedElsewhere && LeaveQueue(pending)) {
    lock.Unlock();
    MoveTo(key, state);
  }
}

void Dispatcher::DropAbandoned() {
  const MutexLock lock(mutex_);
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto position = next++;
    Pending& pending = position->second;
    std::erase_if(pending.waiters, [](const Waiter& waiter) { return waiter.sink.expired(); });
    if (pending.waiters.empty() && LeaveQueue(pending)) pending_.erase(position);
  }
}

void Dispatcher::Fetch(const Digest& key) {
  const std::optional<Work> work = Start(key, State::kFetchQueued);
  if (!work) return;
  BuildResult result;
  {
    const Stopwatch stopwatch(counters_, Step::kSharedTier);
    result.found = cache_.Fetch(work->request.shader);
  }
  Advance(key, {std::move(result), work->fetched_at ? std::nullopt : std::optional(Tier::kShared)});
}

// The lease is taken only now, so that no daemon sits on shaders that idle ones could compile.
void Dispatcher::Build(const Digest& key, Worker& worker) {
  const std::optional<Work> work = Start(key, State::kBuildQueued);
  if (!work) return;
  RemoteCache& remote = cache_.remote();
  const RemoteCache::Lease lease = remote.Acquire(key);
  if (lease == RemoteCache::Lease::kHeldElsewhere) return MoveTo(key, State::kLeasedElsewhere);
  const bool has_lease = lease != RemoteCache::Lease::kNotNeeded;
  const bool fetch_is_stale =
      !work->fetched_at || Clock::now() > *work->fetched_at + RemoteCache::kLeaseMemory;
  if (lease == RemoteCache::Lease::kGrantedAfterAnother || (has_lease && fetch_is_stale))
    cache_.Fetch(work->request.shader);

  Progress progress{builder_.Build(work->request, worker)};
  std::vector<RemoteCache::Upload> uploads;
  if (progress.result.ok()) {
    uploads = std::exchange(progress.result->uploads, {});
    RetryWhenIdle(work->request.shader, progress.result->found);
  }
  Advance(key, progress);
  remote.Publish(std::move(uploads), has_lease ? std::optional(key) : std::nullopt);
}

void Dispatcher::SmokeTest(const Digest& key, Worker& worker) {
  const std::optional<Work> work = Start(key, State::kSmokeTestQueued);
  if (!work) return;
  Progress progress{*work->built};
  BuildResult& result = *progress.result;
  const Digest target = result.found.target->key();
  // The background checks may have got to it first.
  if (std::optional<internal::Compiled> stored = cache_.local().Load(target);
      stored && !LacksProof(stored->entry()))
    result.compiled = *std::move(stored);
  result.found.target = std::make_shared<const ReadyEntry>(target, result.compiled);

  if (cache_.policy().Decide(result.found, v1::VERIFY_POLICY_REQUIRED).action ==
      Action::kSmokeTest) {
    progress.device_error = checker_.SmokeTest(target, result.compiled, worker);
    if (absl::IsCancelled(progress.device_error))
      return Advance(key, {absl::UnavailableError("the daemon is shutting down")});
    result.found.target =
        std::make_shared<const ReadyEntry>(target, result.compiled, /*with_reference=*/true);
  }
  result.miss_cause = v1::MISS_CAUSE_UNCHECKED;
  Advance(key, progress);
}

// A waiter is judged only after it has joined, so its answer heeds all that was revoked before it
// asked.
void Dispatcher::Advance(const Digest& key, const Progress& progress) {
  std::vector<Waiter> unanswered;
  MutexLock lock(mutex_);
  while (!pending_.at(key).waiters.empty()) {
    const std::vector<Waiter> waiters = std::exchange(pending_.at(key).waiters, {});
    const CompileRequest request = pending_.at(key).work.request;
    lock.Unlock();
    for (const Waiter& waiter : waiters) {
      std::optional<Answer> answer = AnswerFor(waiter, progress);
      answer ? Deliver(request, waiter, *std::move(answer)) : unanswered.push_back(waiter);
    }
    lock.Lock();
  }
  if (unanswered.empty()) {
    pending_.erase(key);
    return;
  }

  const absl::StatusOr<BuildResult>& result = progress.result;
  const bool only_lacks_smoke_test =
      result.ok() && result->compiled.has_entry() &&
      !cache_.policy().Decide(result->found, v1::VERIFY_POLICY_BEST_EFFORT).needs_build();
  Pending& pending = pending_.at(key);
  pending.waiters = std::move(unanswered);
  pending.work.built =
      only_lacks_smoke_test ? std::make_shared<const BuildResult>(*result) : nullptr;
  lock.Unlock();
  MoveTo(key, only_lacks_smoke_test ? State::kSmokeTestQueued : State::kBuildQueued);
}

std::optional<Answer> Dispatcher::AnswerFor(const Waiter& waiter, const Progress& progress) const {
  if (!progress.result.ok())
    return waiter.is_late ? std::nullopt : std::optional(Answer{progress.result.status()});
  const BuildResult& result = *progress.result;
  const Decision decision = cache_.policy().Decide(result.found, waiter.request.policy);
  const bool device_failed =
      decision.action == Action::kSmokeTest && !progress.device_error.ok() && !waiter.is_late;
  if (!decision.is_final() && !device_failed) return std::nullopt;

  Answer answer = Answer::From(result.found, decision, waiter.request.policy);
  answer.hit_in = progress.hit_in;
  answer.store_error = result.store_error;
  if (!result.was_compiled) answer.miss_cause = result.miss_cause;
  if (device_failed) {
    // The optimised shader may be what brought the device down.
    answer.own_reason = std::make_shared<const std::string>(
        absl::StrCat("it could not be checked this time: ", progress.device_error.message()));
    answer.selection = {/*is_reference=*/true, v1::VERDICT_FALLBACK, *answer.own_reason,
                        /*is_provisional=*/true};
  }
  return answer;
}

void Dispatcher::Deliver(const CompileRequest& request, const Waiter& waiter, Answer answer) {
  const std::shared_ptr<AnswerSink> sink = waiter.sink.lock();
  if (sink == nullptr) return;
  // Storing the entry has counted the first requester's use.
  const bool is_counted = waiter.request.requester == request.shader.requester &&
                          answer.miss_cause == v1::MISS_CAUSE_UNSPECIFIED;
  if (answer.found && !is_counted) cache_.local().Touch(answer.found, waiter.request.requester);
  if (!GoesToNewerToolchain(waiter.request, answer.found))
    return sink->Deliver(waiter.index, std::move(answer));
  Submit({waiter.request.ForNewerToolchain(), request.name, request.project, request.input}, sink,
         waiter.index);
}

// For a key in `kRunning`.
void Dispatcher::MoveTo(const Digest& key, State state) {
  MutexLock lock(mutex_);
  Pending& pending = pending_.at(key);
  for (Waiter& waiter : pending.waiters) waiter.is_late = false;
  const absl::Status moved = Enqueue(pending, state);
  lock.Unlock();
  if (!moved.ok()) Advance(key, {moved});
}

absl::Status Dispatcher::Enqueue(Pending& pending, State state) {
  const CompileRequest& request = pending.work.request;
  const Digest key = request.shader.key;
  const bool is_urgent = pending.priority == Priority::kEngine;
  pending.bytes = request.input != nullptr ? request.input->size() : 0;
  switch (state) {
    case State::kFetchQueued:
      if (const size_t share = is_urgent ? 1 : 2;
          fetching_ * share >= limits_.max_fetching ||
          fetching_bytes_ * share >= limits_.max_fetching_bytes)
        return absl::ResourceExhaustedError("the daemon's queue is full");
      ++fetching_;
      fetching_bytes_ += pending.bytes;
      cache_.remote().RunAsync(is_urgent, [this, key] { Fetch(key); });
      break;
    case State::kBuildQueued: {
      const auto build = [this, key, queued = Clock::now()](Worker& worker) {
        counters_.Time(Step::kQueue, Clock::now() - queued);
        Build(key, worker);
      };
      pending.pool = &pools_.compile;
      ASSIGN_OR_RETURN(pending.ticket, pending.pool->Submit(pending.priority, pending.bytes, build,
                                                            request.project));
      break;
    }
    case State::kLeasedElsewhere:
      cache_.remote().WhenReleased(key, [this, key] {
        if (Start(key, State::kLeasedElsewhere)) MoveTo(key, State::kFetchQueued);
      });
      break;
    case State::kSmokeTestQueued: {
      // An engine's priority puts a farm's test ahead of the background checks, whose pool it
      // shares.
      pending.pool = is_urgent ? &pools_.device : &pools_.background;
      ASSIGN_OR_RETURN(
          pending.ticket,
          pending.pool->Submit(
              Priority::kEngine, pending.work.built->compiled.ByteSizeLong(),
              [this, key](Worker& worker) { SmokeTest(key, worker); }, request.project));
      break;
    }
    case State::kRunning:
      break;
  }
  pending.state = state;
  return absl::OkStatus();
}

// Returns whether the caller now has the key, in `kRunning`. A callback that is left behind does
// nothing.
bool Dispatcher::LeaveQueue(Pending& pending) {
  const bool waits_for_worker =
      pending.state == State::kBuildQueued || pending.state == State::kSmokeTestQueued;
  if (pending.state == State::kRunning ||
      (waits_for_worker && !pending.pool->Withdraw(pending.ticket)))
    return false;
  SetRunning(pending);
  return true;
}

void Dispatcher::SetRunning(Pending& pending) {
  if (std::exchange(pending.state, State::kRunning) != State::kFetchQueued) return;
  --fetching_;
  fetching_bytes_ -= pending.bytes;
}

// Empty if the key has moved on, or nobody waits for it any more.
std::optional<Dispatcher::Work> Dispatcher::Start(const Digest& key, State expected) {
  const MutexLock lock(mutex_);
  const auto position = pending_.find(key);
  if (position == pending_.end() || position->second.state != expected) return std::nullopt;
  Pending& pending = position->second;
  SetRunning(pending);
  std::erase_if(pending.waiters, [](const Waiter& waiter) { return waiter.sink.expired(); });
  if (pending.waiters.empty()) {
    pending_.erase(position);
    return std::nullopt;
  }
  const bool needs_proof = std::ranges::any_of(pending.waiters, [](const Waiter& waiter) {
    return waiter.request.policy != v1::VERIFY_POLICY_OFF;
  });
  Work work = pending.work;
  work.request.shader.policy = needs_proof ? v1::VERIFY_POLICY_BEST_EFFORT : v1::VERIFY_POLICY_OFF;
  if (expected == State::kFetchQueued) pending.work.fetched_at = Clock::now();
  return work;
}

void Dispatcher::RetryWhenIdle(const ShaderRequest& asked, const ResolvedEntry& found) {
  if (!builder_.DeservesRetry(found.entry()) || asked.toolchain.toolchain == nullptr) return;
  const CompileRequest request{RequestOf(found.entry(), asked.toolchain), found.entry().name(),
                               found.entry().project()};
  const auto retry = [this, request](Worker& worker) {
    const bool was_interrupted = absl::IsCancelled(builder_.Retry(request, worker).status());
    MutexLock lock(mutex_);
    awaiting_retry_.erase(request.shader.key);
    lock.Unlock();
    if (const ResolvedEntry now = cache_.Find(request.shader); was_interrupted && now)
      RetryWhenIdle(request.shader, now);
  };
  const MutexLock lock(mutex_);
  if (!awaiting_retry_.contains(request.shader.key) &&
      pools_.compile.Submit(Priority::kIdle, 0, retry).ok())
    awaiting_retry_.insert(request.shader.key);
}

}  // namespace shadercache
