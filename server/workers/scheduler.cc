#include "server/workers/scheduler.h"

namespace shadercache {

Scheduler::Scheduler(const Options& options) : options_(options) {
  for (size_t i = 0; i < options.workers; ++i) {
    Worker& worker = *workers_.emplace_back(options.make_worker(options.niceness));
    threads_.emplace_back([this, &worker] { Work(worker); });
  }
}

absl::StatusOr<Scheduler::Ticket> Scheduler::Submit(Priority priority, size_t bytes, Task task,
                                                    const std::string& project) {
  const std::lock_guard lock(mutex_);
  if (stopping_) return absl::UnavailableError("the daemon is shutting down");
  if (backlog(priority).tasks >= options_.max_queued ||
      backlog(priority).bytes + bytes > options_.max_queued_bytes) {
    return absl::ResourceExhaustedError("the daemon's queue is full");
  }
  const Ticket ticket{priority, next_number_++};
  Add(ticket, {std::move(task), bytes, project});
  if (priority != Priority::kIdle && on_idle_task_ != nullptr) on_idle_task_->interrupted = true;
  changed_.notify_one();
  return ticket;
}

bool Scheduler::Withdraw(const Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  if (!queue_.contains(ticket)) return false;
  Take(ticket);
  return true;
}

Scheduler::Ticket Scheduler::Promote(const Ticket& ticket, Priority priority) {
  const std::lock_guard lock(mutex_);
  if (priority >= ticket.priority || !queue_.contains(ticket)) return ticket;
  const Ticket promoted{priority, ticket.number};
  Add(promoted, Take(ticket));
  return promoted;
}

void Scheduler::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (const auto& worker : workers_) worker->interrupted = true;
  }
  changed_.notify_all();
  threads_.clear();
}

Scheduler::Load Scheduler::load() const {
  const std::lock_guard lock(mutex_);
  Load load{.queued = Queued(),
            .running = running_,
            .workers = workers_.size(),
            .quiet_for = Clock::now() - last_busy_};
  for (const auto& worker : workers_) load.restarts += worker->restarts;
  return load;
}

void Scheduler::Add(const Ticket& ticket, Waiting waiting) {
  ++backlog(ticket.priority).tasks;
  backlog(ticket.priority).bytes += waiting.bytes;
  shares_.Add(waiting.project, ticket);
  queue_[ticket] = std::move(waiting);
}

Scheduler::Waiting Scheduler::Take(const Ticket& ticket) {
  Waiting waiting = std::move(queue_.extract(ticket).mapped());
  --backlog(ticket.priority).tasks;
  backlog(ticket.priority).bytes -= waiting.bytes;
  shares_.Remove(waiting.project, ticket);
  return waiting;
}

bool Scheduler::AwaitTask(std::unique_lock<std::mutex>& lock) {
  while (!stopping_ && Queued() == 0) {
    const Clock::time_point quiet = last_busy_ + options_.quiet_spell;
    if (queue_.empty() || running_ > 0) {
      changed_.wait(lock);
    } else if (Clock::now() < quiet) {
      changed_.wait_until(lock, quiet);
    } else {
      break;
    }
  }
  return !stopping_;
}

void Scheduler::Work(Worker& worker) {
  // If it fails now, the first job tries again and reports it.
  if (options_.starts_workers) worker.Start().IgnoreError();
  std::unique_lock lock(mutex_);
  while (AwaitTask(lock)) {
    const Ticket ticket = shares_.StartNext();
    const bool idle_task = ticket.priority == Priority::kIdle;
    Waiting taken = Take(ticket);
    const Clock::time_point start = Clock::now();
    worker.interrupted = false;
    if (idle_task) on_idle_task_ = &worker;
    ++running_;
    lock.unlock();
    std::exchange(taken.task, nullptr)(worker);
    lock.lock();
    shares_.Finish(taken.project, Clock::now() - start);
    --running_;
    if (idle_task) {
      on_idle_task_ = nullptr;
    } else {
      last_busy_ = Clock::now();
    }
  }
}

}  // namespace shadercache
