#include "client/library/callback_thread.h"

#include <algorithm>
#include <utility>

namespace shadercache::library {

void CallbackThread::Start() {
  const MutexLock lock(mutex_);
  if (!thread_ && !is_closing_) thread_.emplace([this] { Run(); });
}

void CallbackThread::Post(Callback callback) {
  const MutexLock lock(mutex_);
  queue_.push_back(std::move(callback));
  changed_.notify_all();
}

void CallbackThread::AwaitGroup(const void* group) {
  const MutexLock lock(mutex_);
  while (std::ranges::count(queue_, group, &Callback::group) > 0) changed_.wait(mutex_);
}

bool CallbackThread::AwaitAll(Deadline deadline) {
  const MutexLock lock(mutex_);
  while (!queue_.empty() && Now() < deadline) changed_.wait_until(mutex_, deadline);
  return queue_.empty();
}

void CallbackThread::Close() {
  MutexLock lock(mutex_);
  is_closing_ = true;
  std::optional<Thread> thread = std::exchange(thread_, std::nullopt);
  lock.Unlock();
  changed_.notify_all();
  if (thread) thread->Finish();
}

void CallbackThread::Run() {
  MutexLock lock(mutex_);
  while (!is_closing_ || !queue_.empty()) {
    if (queue_.empty()) {
      changed_.wait(mutex_);
      continue;
    }
    Callback& next = queue_.front();
    const auto* const result = new Result(std::move(next.result));
    lock.Unlock();
    next.function(next.user, 0, result);
    lock.Lock();
    queue_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace shadercache::library
