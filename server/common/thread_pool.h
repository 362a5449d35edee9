#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "base/mutex.h"

namespace shadercache {

/// Runs tasks that wait for disks and other machines, so that no hit or worker waits. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(size_t threads);

  /// An urgent task runs before every waiting task that is not urgent.
  void Run(bool is_urgent, std::function<void()> task);
  /// Runs `task` for each number below `count`, on this thread and others, and waits for all.
  void ForEach(size_t count, const std::function<void(size_t)>& task);
  size_t waiting() const;
  /// Drops the waiting tasks, and waits for the running ones.
  void Stop() { threads_.clear(); }

 private:
  void Work(const std::stop_token& stop);

  const size_t size_;
  mutable Mutex mutex_;
  CondVar changed_;
  std::deque<std::function<void()>> urgent_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::function<void()>> others_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

}  // namespace shadercache
