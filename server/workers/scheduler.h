#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "server/workers/fair_share.h"
#include "server/workers/worker.h"

namespace shadercache {

/// Bounded queues in front of the workers, with a thread for each. Each priority has a bound of its
/// own, so that a farm cannot crowd engines out. Within one, projects share the workers.
/// Thread-safe.
class Scheduler {
 public:
  struct Options {
    size_t workers = 1;
    size_t max_queued = 8192;
    size_t max_queued_bytes = 512 << 20;
    std::chrono::milliseconds quiet_spell{30'000};
    /// Makes one worker, given `niceness`.
    std::function<std::unique_ptr<Worker>(int niceness)> make_worker;
    int niceness = 0;
    /// Otherwise each worker is started by its first task.
    bool starts_workers = true;
  };

  using Ticket = FairShare::Ticket;

  struct Load {
    uint64_t queued = 0;
    uint64_t running = 0;
    uint64_t workers = 0;
    uint64_t restarts = 0;
    /// Since a task last ended.
    std::chrono::steady_clock::duration quiet_for{};
  };

  using Task = std::function<void(Worker&)>;

  explicit Scheduler(const Options& options);
  ~Scheduler() { Stop(); }

  /// `bytes` is the memory that the task holds while it waits.
  /// Returns ResourceExhausted if the queue is full, and Unavailable after `Stop`.
  absl::StatusOr<Ticket> Submit(Priority priority, size_t bytes, Task task,
                                const std::string& project = "");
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
    std::string project;
  };
  struct Backlog {
    size_t tasks = 0;
    size_t bytes = 0;
  };

  void Work(Worker& worker);
  // Waits until the first task may start. False when stopping.
  bool AwaitTask(std::unique_lock<std::mutex>& lock);
  void Add(const Ticket& ticket, Waiting waiting);
  Waiting Take(const Ticket& ticket);
  Backlog& backlog(Priority priority) { return backlogs_.at(static_cast<size_t>(priority)); }
  size_t Queued() const { return backlogs_[0].tasks + backlogs_[1].tasks; }

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Ticket, Waiting> queue_;
  FairShare shares_;
  std::array<Backlog, 3> backlogs_;
  size_t running_ = 0;
  uint64_t next_number_ = 0;
  Clock::time_point last_busy_ = Clock::now();
  Worker* on_idle_task_ = nullptr;
  bool stopping_ = false;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<std::jthread> threads_;
};

}  // namespace shadercache
