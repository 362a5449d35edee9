#include "server/common/thread_pool.h"

#include <atomic>
#include <latch>
#include <utility>

namespace shadercache {

ThreadPool::ThreadPool(size_t threads) : size_(threads) {
  for (size_t i = 0; i < threads; ++i)
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
}

void ThreadPool::Run(bool is_urgent, std::function<void()> task) {
  const MutexLock lock(mutex_);
  (is_urgent ? urgent_ : others_).push_back(std::move(task));
  changed_.notify_one();
}

void ThreadPool::ForEach(size_t count, const std::function<void(size_t)>& task) {
  struct Progress {
    explicit Progress(size_t count) : left(count) {}
    std::atomic<size_t> next = 0;
    std::latch left;
  };
  // A thread that starts after this call has returned touches only `progress`.
  const auto progress = std::make_shared<Progress>(count);
  const auto help = [progress, count, &task] {
    for (size_t i = 0; (i = progress->next++) < count; progress->left.count_down()) task(i);
  };
  // Half of the threads stay free for engines' misses.
  for (size_t i = 1; i < std::min(count, size_ / 2); ++i) Run(/*is_urgent=*/false, help);
  help();
  progress->left.wait();
}

size_t ThreadPool::waiting() const {
  const MutexLock lock(mutex_);
  return urgent_.size() + others_.size();
}

void ThreadPool::Work(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  const auto has_task = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !urgent_.empty() || !others_.empty();
  };
  while (changed_.wait(mutex_, stop, has_task) && !stop.stop_requested()) {
    auto& queue = urgent_.empty() ? others_ : urgent_;
    std::function<void()> task = std::move(queue.front());
    queue.pop_front();
    lock.Unlock();
    std::exchange(task, nullptr)();
    lock.Lock();
  }
}

}  // namespace shadercache
