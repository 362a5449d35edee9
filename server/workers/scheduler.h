#pragma once

#include <chrono>
#include <compare>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "server/workers/worker_process.h"

namespace shadercache {

enum class Priority {
  kEngine,
  kFarm,
  /// Runs alone, after a quiet spell, and is interrupted as soon as other work comes.
  kIdle,
};

/// A bounded queue in front of the workers, with a thread for each. Thread-safe.
class Scheduler {
 public:
  struct Options {
    size_t workers = 1;
    size_t max_queued = 8192;
    size_t max_queued_bytes = 512 << 20;
    std::chrono::milliseconds quiet_spell{30'000};
  };

  /// A task's place in the queue.
  struct Ticket {
    Priority priority = Priority::kEngine;
    uint64_t number = 0;
    friend auto operator<=>(const Ticket&, const Ticket&) = default;
  };

  struct Load {
    uint64_t queued = 0;
    uint64_t running = 0;
    uint64_t workers = 0;
    uint64_t restarts = 0;
  };

  using Task = std::function<void(WorkerProcess&)>;

  explicit Scheduler(const Options& options);
  ~Scheduler() { Stop(); }

  /// `bytes` is the memory that the task holds while it waits.
  /// Returns ResourceExhausted if the queue is full, and Unavailable after `Stop`.
  absl::StatusOr<Ticket> Submit(Priority priority, size_t bytes, Task task);
  /// Takes a task out of the queue. False if it has started.
  bool Withdraw(const Ticket& ticket);
  /// Moves a waiting task up to `priority`, and returns its ticket from now on.
  Ticket Promote(const Ticket& ticket, Priority priority);

  /// Drops what waits, interrupts what runs, and waits for the threads.
  void Stop();

  Load load() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Waiting {
    Task task;
    size_t bytes;
  };

  void Work(WorkerProcess& worker);
  // Waits until the first task may start. False when stopping.
  bool AwaitTask(std::unique_lock<std::mutex>& lock);
  Task Take(std::map<Ticket, Waiting>::iterator position);

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Ticket, Waiting> queue_;
  size_t queued_ = 0;
  size_t queued_bytes_ = 0;
  size_t running_ = 0;
  uint64_t next_number_ = 0;
  Clock::time_point last_busy_ = Clock::now();
  WorkerProcess* on_idle_task_ = nullptr;
  bool stopping_ = false;
  std::vector<std::unique_ptr<WorkerProcess>> workers_;
  std::vector<std::jthread> threads_;
};

}  // namespace shadercache
