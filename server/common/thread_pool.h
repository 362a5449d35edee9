#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

// The threads on which the daemon waits for disks and other machines, so that no hit or worker has
// to.

namespace shadercache {

/// Runs tasks on a fixed number of threads. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(size_t threads);

  /// An urgent task goes before all others that wait.
  void Run(bool is_urgent, std::function<void()> task);
  /// Runs `task` for each number below `count`, on this thread and others, and waits for all.
  void ForEach(size_t count, const std::function<void(size_t)>& task);
  size_t waiting() const;
  /// Drops what waits, and waits for what runs.
  void Stop() { threads_.clear(); }

 private:
  void Work(const std::stop_token& stop);

  const size_t size_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> urgent_;
  std::deque<std::function<void()>> others_;
  std::vector<std::jthread> threads_;
};

}  // namespace shadercache
