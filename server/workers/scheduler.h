#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "server/workers/fair_share.h"
#include "server/workers/worker.h"

namespace shadercache {

/// Bounded queues in front of the workers, with a thread for each. Each priority has a bound of its
/// own, so that a farm cannot crowd engines out. Within a priority, projects share the workers.
/// Thread-safe.
class Scheduler {
 public:
  struct Options {
    size_t workers = 1;
    size_t max_queued = 8192;
    size_t max_queued_bytes = 512 << 20;
    /// How long the workers must be idle before a `kIdle` task starts.
    std::chrono::milliseconds idle_after{30'000};
    /// Makes one worker, given `niceness`.
    std::function<std::unique_ptr<Worker>(int niceness)> make_worker;
    int niceness = 0;
    /// If false, each worker is started by its first task.
    bool starts_workers = true;
  };

  using Ticket = FairShare::Ticket;

  struct Load {
    uint64_t queued = 0;
    uint64_t running = 0;
    uint64_t workers = 0;
    uint64_t restarts = 0;
    /// The time since a task last ended.
    std::chrono::steady_clock::duration quiet_for{};
  };

  using Task = std::function<void(Worker&)>;

  explicit Scheduler(const Options& options);
  ~Scheduler() { Stop(); }

  /// `bytes` is the memory that the task holds while it waits.
  /// Returns ResourceExhausted if the queue is full, and Unavailable after `Stop`.
  absl::StatusOr<Ticket> Submit(Priority priority, size_t bytes, Task task,
                                const std::string& project = "");
  /// Takes a task out of the queue. Returns false if the task has started.
  bool Withdraw(const Ticket& ticket);
  /// Moves a waiting task up to `priority`, and returns its new ticket.
  Ticket Promote(const Ticket& ticket, Priority priority);

  /// Drops the waiting tasks, interrupts the running ones, and waits for the threads.
  void Stop();

  Load load() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Waiting {
    Task task;
    size_t bytes;
    std::string project;
  };
  struct Backlog {
    size_t tasks = 0;
    size_t bytes = 0;
  };

  void Work(Worker& worker);
  // Waits until a task may start. Returns false when stopping.
  bool AwaitTask() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Add(const Ticket& ticket, Waiting waiting) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Waiting Take(const Ticket& ticket) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Idle tasks do not count.
  size_t Queued() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Options options_;
  mutable Mutex mutex_;
  CondVar changed_;
  std::map<Ticket, Waiting> queue_ ABSL_GUARDED_BY(mutex_);
  FairShare shares_ ABSL_GUARDED_BY(mutex_);
  std::map<Priority, Backlog> backlogs_ ABSL_GUARDED_BY(mutex_);
  size_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t next_number_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point last_busy_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  Worker* on_idle_task_ ABSL_GUARDED_BY(mutex_) = nullptr;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<std::jthread> threads_;
};

}  // namespace shadercache
