#include "client/library/fetcher.h"

#include <algorithm>

#include "client/rpc/retry.h"

namespace shadercache::library {
namespace {

using Clock = Deadline::clock;

constexpr size_t kMaxThreads = 64;
constexpr size_t kBatchFetches = 256;
constexpr size_t kMaxFetchBytes = 256 * kMiB;
constexpr size_t kMaxRecentBytes = 128 * kMiB;
// The memory that a fetch or a result takes besides its code.
constexpr size_t kOverheadBytes = 512;
constexpr std::chrono::seconds kRecentLifetime(5);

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
bool IsLate(const Fetcher::Waiter& waiter) { return waiter.deadline <= Clock::now(); }

}  // namespace

size_t Fetcher::PendingFetch::bytes() const {
  return kOverheadBytes + name.size() + (code ? code->size() : 0);
}

Fetcher::Fetcher(const Tiers& tiers, std::chrono::milliseconds retry_timeout)
    : tiers_(tiers),
      retry_timeout_(retry_timeout),
      timer_thread_([this] { RunTimersAndCallbacks(); }) {
  to_look_up_.idle_threads = 1;
  threads_.emplace_back([this] { RunQueue(to_look_up_); });
}

void Fetcher::Close() {
  // No thread is started after this.
  if (const std::lock_guard lock(mutex_); !stop_.request_stop()) return;
  for (std::thread& thread : threads_) thread.join();
  {
    const std::lock_guard lock(mutex_);
    while (!fetches_.empty()) {
      const std::shared_ptr<PendingFetch> fetch = fetches_.begin()->second;
      NotifyWaiters(*fetch, Cancelled(fetch->stand_in), AnyWaiter);
    }
    closing_ = true;
  }
  wake_timer_.notify_one();
  timer_thread_.join();
}

Result Fetcher::Submit(const Profile& profile, const ShaderRequest& source, const Waiter& waiter) {
  const Id id{source.digest, profile.digest, source.bytes.has_value()};
  std::unique_lock lock(mutex_);
  if (std::optional<Result> joined = JoinExisting(id, waiter)) return *std::move(joined);
  // Other threads' frames need not wait for the copy and the scan.
  lock.unlock();
  const auto fetch = std::make_shared<PendingFetch>(
      PendingFetch{id, profile.shared_from_this(), std::optional<std::string>(source.bytes),
                   std::string(source.name), RandomBits(), StandInOf(profile, source)});
  lock.lock();
  if (std::optional<Result> joined = JoinExisting(id, waiter)) return *std::move(joined);
  if (stop_.stop_requested()) return Cancelled(fetch->stand_in);
  if (fetch_bytes_ + fetch->bytes() > kMaxFetchBytes)
    return FailureResult(SHC_BUSY, "256 MiB of shaders are waiting to be sent", fetch->stand_in);
  fetches_[id] = fetch;
  fetch_bytes_ += fetch->bytes();
  AddWaiter(*fetch, waiter);
  to_look_up_.fetches.push_back(fetch);
  WakeOrAddThread(to_look_up_);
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
  SetTimer(waiter.deadline, fetch.id);
}

void Fetcher::SetTimer(Deadline time, const Id& id) {
  if (time == Deadline::max()) return;
  if (const auto timer = timers_.emplace(time, id); timer == timers_.begin())
    wake_timer_.notify_one();
}

bool Fetcher::Flush(Deadline deadline) {
  std::unique_lock lock(mutex_);
  return progressed_.wait_until(lock, deadline,
                                [&] { return fetches_.empty() && callbacks_.empty(); });
}

void Fetcher::Cancel(const void* group) {
  std::unique_lock lock(mutex_);
  const auto is_theirs = [&](const Waiter& waiter) { return waiter.group == group; };
  Fetches all;
  for (const auto& [id, fetch] : fetches_) all.push_back(fetch);
  for (const std::shared_ptr<PendingFetch>& fetch : all)
    NotifyWaiters(*fetch, Cancelled(fetch->stand_in), is_theirs);
  progressed_.wait(lock, [&] {
    return std::ranges::none_of(callbacks_, is_theirs, &std::pair<Waiter, Result>::first);
  });
}

void Fetcher::ForgetAnswers() {
  const std::lock_guard lock(mutex_);
  recent_.clear();
  recent_bytes_ = 0;
}

// A thread is busy until the slowest shader of its batch is done, so new misses get another.
void Fetcher::WakeOrAddThread(Queue& queue) {
  if (queue.fetches.empty() || stop_.stop_requested()) return;
  if (&queue == &to_compile_ && queue.idle_threads == 0 && threads_.size() < kMaxThreads) {
    ++queue.idle_threads;
    threads_.emplace_back([this] { RunQueue(to_compile_); });
  }
  queue.filled.notify_one();
}

// Takes the oldest fetches that share one profile.
Fetcher::Fetches Fetcher::TakeBatch(Queue& queue) {
  Fetches batch;
  const auto take = [&](const std::weak_ptr<PendingFetch>& queued) {
    std::shared_ptr<PendingFetch> fetch = queued.lock();
    if (fetch == nullptr || fetch->waiters.empty()) return true;
    if (!batch.empty() && fetch->profile != batch.front()->profile) return false;
    batch.push_back(std::move(fetch));
    return true;
  };
  const auto end = queue.fetches.begin() + std::min(queue.fetches.size(), kBatchFetches);
  queue.fetches.erase(std::remove_if(queue.fetches.begin(), end, take), end);
  return batch;
}

void Fetcher::RunQueue(Queue& queue) {
  const std::stop_token stop = stop_.get_token();
  std::unique_lock lock(mutex_);
  while (queue.filled.wait(lock, stop, [&] { return !queue.fetches.empty(); }) &&
         !stop.stop_requested()) {
    const Fetches batch = TakeBatch(queue);
    if (batch.empty()) continue;
    --queue.idle_threads;
    WakeOrAddThread(queue);
    CallLimits limits{Deadline::min(), stop, retry_timeout_};
    std::vector<ShaderRequest> sources;
    for (const std::shared_ptr<PendingFetch>& fetch : batch) {
      sources.push_back(fetch->source());
      for (const Waiter& waiter : fetch->waiters)
        limits.deadline = std::max(limits.deadline, waiter.deadline);
    }
    const auto on_result = [&](size_t index, const Result& result, bool kept) {
      const std::lock_guard result_lock(mutex_);
      HandleResult(batch[index], result, kept);
    };
    const std::function on_miss = [&](size_t index) {
      const std::lock_guard miss_lock(mutex_);
      to_compile_.fetches.push_back(batch[index]);
    };
    lock.unlock();
    tiers_.Fetch(*batch.front()->profile, sources, limits, on_result,
                 &queue == &to_look_up_ ? on_miss : nullptr);
    lock.lock();
    ++queue.idle_threads;
    WakeOrAddThread(to_compile_);
  }
}

void Fetcher::HandleResult(const std::shared_ptr<PendingFetch>& fetch, const Result& result,
                           bool kept) {
  if (result.status == SHC_TIMEOUT) {
    // A waiter that joined after the call began may have a later deadline.
    NotifyWaiters(*fetch, result, IsLate);
    if (!fetch->waiters.empty()) to_look_up_.fetches.push_back(fetch);
    return WakeOrAddThread(to_look_up_);
  }
  const bool is_transient = result.status == SHC_UNAVAILABLE || result.status == SHC_CANCELLED;
  if (!kept && !is_transient) Remember(fetch->id, result, /*once=*/false);
  NotifyWaiters(*fetch, result, AnyWaiter);
}

void Fetcher::Remember(const Id& id, const Result& result, bool once) {
  Forget(id);
  if (recent_bytes_ + kOverheadBytes + result.size > kMaxRecentBytes) return;
  const Deadline until = Clock::now() + kRecentLifetime;
  recent_.emplace(id, Recent{result, until, once});
  recent_bytes_ += kOverheadBytes + result.size;
  SetTimer(until, id);
}

void Fetcher::Forget(const Id& id) {
  if (const auto gone = recent_.extract(id))
    recent_bytes_ -= kOverheadBytes + gone.mapped().result.size;
}

// The fetch is erased with its last waiter, so the caller must hold a reference to it.
void Fetcher::NotifyWaiters(PendingFetch& fetch, const Result& result,
                            absl::FunctionRef<bool(const Waiter&)> is_due) {
  const size_t answered = std::erase_if(fetch.waiters, [&](const Waiter& waiter) {
    if (!is_due(waiter)) return false;
    if (waiter.callback != nullptr) {
      callbacks_.emplace_back(waiter, result);
    } else if (result.status != SHC_OK && result.status != SHC_CANCELLED &&
               !recent_.contains(fetch.id)) {
      Remember(fetch.id, result, /*once=*/true);
    }
    return true;
  });
  if (answered == 0) return;
  if (fetch.waiters.empty()) {
    fetch_bytes_ -= fetch.bytes();
    fetches_.erase(fetch.id);
  }
  wake_timer_.notify_one();
  progressed_.notify_all();
}

void Fetcher::Expire(const Id& id, Deadline now) {
  if (const auto recent = recent_.find(id); recent != recent_.end() && recent->second.until <= now)
    Forget(id);
  const auto found = fetches_.find(id);
  if (found == fetches_.end()) return;
  const std::shared_ptr<PendingFetch> fetch = found->second;
  NotifyWaiters(*fetch,
                FailureResult(SHC_TIMEOUT, "the daemon did not answer in time", fetch->stand_in),
                IsLate);
}

void Fetcher::RunTimersAndCallbacks() {
  std::unique_lock lock(mutex_);
  while (!closing_ || !callbacks_.empty()) {
    if (!callbacks_.empty()) {
      const Waiter waiter = callbacks_.front().first;
      const auto* const result = new Result(std::move(callbacks_.front().second));
      lock.unlock();
      waiter.callback(waiter.user, 0, result);
      lock.lock();
      callbacks_.pop_front();
      progressed_.notify_all();
    } else if (timers_.empty()) {
      wake_timer_.wait(lock);
    } else if (const Deadline next = timers_.begin()->first, now = Clock::now(); next > now) {
      wake_timer_.wait_until(lock, next);
    } else {
      Expire(timers_.extract(timers_.begin()).mapped(), now);
    }
  }
}

}  // namespace shadercache::library
