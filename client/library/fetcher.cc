#include "client/library/fetcher.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/net/log.h"

namespace shadercache::library {
namespace {

// Lookups go one batch at a time and apart from the misses, so that a hit never waits behind a
// compile.
constexpr size_t kMaxCompilingBatches = 64;
constexpr size_t kBatchFetches = 256;
constexpr size_t kMaxFetchBytes = 256 * kMiB;
constexpr size_t kMaxRecentBytes = 128 * kMiB;
// The memory that a fetch or a result takes besides its code.
constexpr size_t kOverheadBytes = 512;
constexpr std::chrono::seconds kRecentLifetime(5);
constexpr std::chrono::seconds kSyncTimeout(10);

Result FailureResult(shc_status status, const char* message, shc_stand_in stand_in) {
  Result result(status, message);
  result.stand_in = stand_in;
  return result;
}

Result Cancelled(shc_stand_in stand_in) {
  return FailureResult(SHC_CANCELLED, "it was cancelled", stand_in);
}

Result NotYet(shc_stand_in stand_in) {
  return FailureResult(SHC_NOT_YET, "it is being fetched", stand_in);
}

bool AnyWaiter(const Fetcher::Waiter& /*waiter*/) { return true; }

bool IsLate(const Fetcher::Waiter& waiter) { return waiter.deadline <= Now(); }

}  // namespace

size_t Fetcher::PendingFetch::bytes() const {
  return kOverheadBytes + name.size() + (code ? code->size() : 0);
}

Fetcher::Fetcher(const Tiers& tiers, const CallLimits& limits,
                 std::chrono::milliseconds sync_interval)
    : tiers_(tiers), limits_(limits), sync_interval_(sync_interval) {
  const MutexLock lock(mutex_);
  if (tiers.local != nullptr) WakeThread();
}

void Fetcher::WakeThread() {
  if (waker_) return waker_->Wake();
  waker_.emplace();
  thread_.emplace([this] { Run(); });
}

bool Fetcher::Close() {
  MutexLock lock(mutex_);
  if (std::exchange(is_closing_, true) || !waker_) return true;
  WakeThread();
  lock.Unlock();
  const bool has_ended = thread_->FinishOrAbandon();
  lock.Lock();
  while (!fetches_.empty()) {
    const std::shared_ptr<PendingFetch> fetch = fetches_.begin()->second;
    NotifyWaiters(*fetch, Cancelled(fetch->stand_in), AnyWaiter);
  }
  lock.Unlock();
  callbacks_.Close();
  return has_ended;
}

Result Fetcher::Submit(const Profile& profile, const RequestedShader& source,
                       const Waiter& waiter) {
  const Id id{source.digest, profile.digest, source.bytes.has_value()};
  MutexLock lock(mutex_);
  if (std::optional<Result> joined = JoinExisting(id, waiter)) return *std::move(joined);

  // Other threads' frames need not wait for the copy and the scan.
  lock.Unlock();
  const auto fetch = std::make_shared<PendingFetch>(
      PendingFetch{id, profile.shared_from_this(), std::optional<std::string>(source.bytes),
                   std::string(source.name), RandomBits(), StandInOf(profile, source)});
  lock.Lock();

  if (std::optional<Result> joined = JoinExisting(id, waiter)) return *std::move(joined);
  if (is_closing_) return Cancelled(fetch->stand_in);
  if (fetch_bytes_ + fetch->bytes() > kMaxFetchBytes)
    return FailureResult(SHC_BUSY, "256 MiB of shaders are waiting to be sent", fetch->stand_in);
  fetches_[id] = fetch;
  fetch_bytes_ += fetch->bytes();
  to_look_up_.push_back(fetch);
  AddWaiter(*fetch, waiter);
  return NotYet(fetch->stand_in);
}

std::optional<Result> Fetcher::JoinExisting(const Id& id, const Waiter& waiter) {
  if (const auto recent = recent_.find(id); recent != recent_.end()) {
    const auto [result, until, once] = recent->second;
    if (once) Forget(id);
    if (!once || waiter.callback == nullptr) return result;
  }
  const auto found = fetches_.find(id);
  if (found == fetches_.end()) return std::nullopt;
  AddWaiter(*found->second, waiter);
  return NotYet(found->second->stand_in);
}

void Fetcher::AddWaiter(PendingFetch& fetch, const Waiter& waiter) {
  // An engine that polls in every frame must not add a waiter each time.
  const auto polls_too = [&](const Waiter& other) {
    return other.callback == nullptr && other.group == waiter.group;
  };
  if (waiter.callback == nullptr && std::ranges::any_of(fetch.waiters, polls_too)) return;
  fetch.waiters.push_back(waiter);
  // The first callback may be that of a destructor's cancelling, when no thread can start.
  if (waiter.callback != nullptr) callbacks_.Start();
  if (waiter.deadline != Deadline::max()) timers_.emplace(waiter.deadline, fetch.id);
  WakeThread();
}

bool Fetcher::Flush(Deadline deadline) {
  MutexLock lock(mutex_);
  // A callback may start another fetch.
  for (bool has_callbacks = true; has_callbacks || !fetches_.empty();) {
    while (!fetches_.empty() && Now() < deadline) fetch_ended_.wait_until(mutex_, deadline);
    if (!fetches_.empty()) return false;
    lock.Unlock();
    if (!callbacks_.AwaitAll(deadline)) return false;
    lock.Lock();
    has_callbacks = !callbacks_.AwaitAll(Deadline());
  }
  return true;
}

void Fetcher::Cancel(const void* group) {
  MutexLock lock(mutex_);
  Fetches all;
  for (const auto& [id, fetch] : fetches_) all.push_back(fetch);
  for (const std::shared_ptr<PendingFetch>& fetch : all)
    NotifyWaiters(*fetch, Cancelled(fetch->stand_in),
                  [&](const Waiter& waiter) { return waiter.group == group; });
  if (!all.empty()) WakeThread();
  lock.Unlock();
  callbacks_.AwaitGroup(group);
}

void Fetcher::ForgetAnswers() {
  const MutexLock lock(mutex_);
  recent_.clear();
  recent_bytes_ = 0;
}

void Fetcher::Run() {
  const Connection::Lease channels = tiers_.daemon->Borrow();
  Batches lookups;
  Batches compiles;
  std::optional<LocalSync> sync;
  absl::Status last_sync;
  Deadline next_sync = tiers_.local != nullptr ? Now() : Deadline::max();
  const auto is_abandoned = [](const Batch& batch) {
    return std::ranges::all_of(batch.fetches,
                               [](const auto& fetch) { return fetch->waiters.empty(); });
  };

  for (;;) {
    Deadline wake_time = Deadline::max();
    for (Batches* batches : {&lookups, &compiles}) {
      batches->remove_if([](Batch& batch) { return batch.exchange->Advance(); });
      for (const Batch& batch : *batches)
        wake_time = std::min(wake_time, batch.exchange->wake_time());
    }
    if (!sync && Now() >= next_sync) sync.emplace(*tiers_.local, *channels, Now() + kSyncTimeout);
    // While the daemon is unreachable, the local cache keeps serving what it has.
    if (sync && sync->Advance()) {
      const absl::Status before = std::exchange(last_sync, sync->status());
      if (!last_sync.ok() && last_sync.code() != before.code())
        Log(LogLevel::kWarning,
            absl::StrCat("the local cache cannot learn of withdrawals: ", last_sync.message()));
      sync.reset();
      next_sync = Now() + sync_interval_;
    }
    wake_time = std::min(wake_time, sync ? sync->wake_time() : next_sync);

    MutexLock lock(mutex_);
    if (is_closing_) return;
    while (!timers_.empty() && timers_.begin()->first <= Now())
      Expire(timers_.extract(timers_.begin()).mapped());
    if (!timers_.empty()) wake_time = std::min(wake_time, timers_.begin()->first);
    // Ending their calls lets the daemon drop the work.
    for (Batches* batches : {&lookups, &compiles}) batches->remove_if(is_abandoned);
    const bool starts_lookup = lookups.empty() && StartBatch(to_look_up_, lookups, *channels);
    const bool starts_compile =
        compiles.size() < kMaxCompilingBatches && StartBatch(to_compile_, compiles, *channels);
    lock.Unlock();
    if (!starts_lookup && !starts_compile) channels->Wait(wake_time, &*waker_);
  }
}

// Takes the oldest fetches that share one profile. Returns false if the queue is empty.
bool Fetcher::StartBatch(Queue& queue, Batches& batches, ChannelSet& channels) {
  if (queue.empty()) return false;
  Fetches fetches;
  const auto take = [&](const std::weak_ptr<PendingFetch>& queued) {
    std::shared_ptr<PendingFetch> fetch = queued.lock();
    if (fetch == nullptr || fetch->waiters.empty()) return true;
    if (!fetches.empty() && fetch->profile != fetches.front()->profile) return false;
    fetches.push_back(std::move(fetch));
    return true;
  };
  const auto end = queue.begin() + std::min(queue.size(), kBatchFetches);
  queue.erase(std::remove_if(queue.begin(), end, take), end);
  if (fetches.empty()) return true;

  Batch& batch = batches.emplace_back(Batch{std::move(fetches)});
  CallLimits limits = limits_;
  limits.deadline = Deadline();
  for (const std::shared_ptr<PendingFetch>& fetch : batch.fetches) {
    batch.sources.push_back(fetch->source());
    for (const Waiter& waiter : fetch->waiters)
      limits.deadline = std::max(limits.deadline, waiter.deadline);
  }
  const auto on_result = [this, &batch](size_t index, const Result& result, bool kept) {
    HandleResult(batch.fetches[index], result, kept);
  };
  const BatchExchange::OnMiss on_miss = [this, &batch](size_t index) {
    const MutexLock lock(mutex_);
    to_compile_.push_back(batch.fetches[index]);
  };
  batch.exchange = tiers_.StartFetch(channels, *batch.fetches.front()->profile, batch.sources,
                                     limits, on_result, &queue == &to_look_up_ ? on_miss : nullptr);
  return true;
}

void Fetcher::HandleResult(const std::shared_ptr<PendingFetch>& fetch, const Result& result,
                           bool kept) {
  const MutexLock lock(mutex_);
  if (result.status == SHC_TIMEOUT) {
    // A waiter that joined after the call began may have a later deadline.
    NotifyWaiters(*fetch, result, IsLate);
    if (!fetch->waiters.empty()) to_look_up_.push_back(fetch);
    return;
  }
  if (!kept && result.status != SHC_UNAVAILABLE) Remember(fetch->id, result, /*once=*/false);
  NotifyWaiters(*fetch, result, AnyWaiter);
}

void Fetcher::Remember(const Id& id, const Result& result, bool once) {
  Forget(id);
  if (recent_bytes_ + kOverheadBytes + result.size > kMaxRecentBytes) return;
  const Deadline until = Now() + kRecentLifetime;
  recent_.emplace(id, Recent{result, until, once});
  recent_bytes_ += kOverheadBytes + result.size;
  timers_.emplace(until, id);
}

void Fetcher::Forget(const Id& id) {
  if (const auto gone = recent_.extract(id))
    recent_bytes_ -= kOverheadBytes + gone.mapped().result.size;
}

// The fetch is erased with its last waiter, so the caller must hold a reference to it.
void Fetcher::NotifyWaiters(PendingFetch& fetch, const Result& result,
                            absl::FunctionRef<bool(const Waiter&)> is_due) {
  bool has_poller = false;
  const size_t answered = std::erase_if(fetch.waiters, [&](const Waiter& waiter) {
    if (!is_due(waiter)) return false;
    has_poller = has_poller || waiter.callback == nullptr;
    if (waiter.callback != nullptr)
      callbacks_.Post({waiter.callback, waiter.user, waiter.group, result});
    return true;
  });
  if (has_poller && result.status != SHC_OK && result.status != SHC_CANCELLED &&
      !recent_.contains(fetch.id))
    Remember(fetch.id, result, /*once=*/true);
  if (answered == 0 || !fetch.waiters.empty()) return;
  fetch_bytes_ -= fetch.bytes();
  fetches_.erase(fetch.id);
  fetch_ended_.notify_all();
}

void Fetcher::Expire(const Id& id) {
  if (const auto recent = recent_.find(id);
      recent != recent_.end() && recent->second.until <= Now())
    Forget(id);
  const auto found = fetches_.find(id);
  if (found == fetches_.end()) return;
  const std::shared_ptr<PendingFetch> fetch = found->second;
  NotifyWaiters(*fetch,
                FailureResult(SHC_TIMEOUT, "the daemon did not answer in time", fetch->stand_in),
                IsLate);
}

}  // namespace shadercache::library
