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
  const MutexLock lock(mutex_);
  if (stopping_) return absl::UnavailableError("the daemon is shutting down");
  if (backlogs_[priority].tasks >= options_.max_queued ||
      backlogs_[priority].bytes + bytes > options_.max_queued_bytes) {
    return absl::ResourceExhaustedError("the daemon's queue is full");
  }
  const Ticket ticket{priority, next_number_++};
  Add(ticket, {std::move(task), bytes, project});
  return ticket;
}

bool Scheduler::Withdraw(const Ticket& ticket) {
  const MutexLock lock(mutex_);
  if (!queue_.contains(ticket)) return false;
  Take(ticket);
  return true;
}

Scheduler::Ticket Scheduler::Promote(const Ticket& ticket, Priority priority) {
  const MutexLock lock(mutex_);
  if (priority >= ticket.priority || !queue_.contains(ticket)) return ticket;
  const Ticket promoted{priority, ticket.number};
  Add(promoted, Take(ticket));
  return promoted;
}

void Scheduler::Stop() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
    for (const auto& worker : workers_) worker->interrupted = true;
  }
  changed_.notify_all();
  threads_.clear();
}

Scheduler::Load Scheduler::load() const {
  const MutexLock lock(mutex_);
  Load load{.queued = Queued(),
            .running = running_,
            .workers = workers_.size(),
            .quiet_for = Clock::now() - last_busy_};
  for (const auto& worker : workers_) load.restarts += worker->restarts;
  return load;
}

void Scheduler::Add(const Ticket& ticket, Waiting waiting) {
  ++backlogs_[ticket.priority].tasks;
  backlogs_[ticket.priority].bytes += waiting.bytes;
  shares_.Add(waiting.project, ticket);
  queue_[ticket] = std::move(waiting);
  if (ticket.priority != Priority::kIdle && on_idle_task_ != nullptr)
    on_idle_task_->interrupted = true;
  changed_.notify_one();
}

Scheduler::Waiting Scheduler::Take(const Ticket& ticket) {
  Waiting waiting = std::move(queue_.extract(ticket).mapped());
  --backlogs_[ticket.priority].tasks;
  backlogs_[ticket.priority].bytes -= waiting.bytes;
  shares_.Remove(waiting.project, ticket);
  return waiting;
}

size_t Scheduler::Queued() const {
  const auto idle = backlogs_.find(Priority::kIdle);
  return queue_.size() - (idle == backlogs_.end() ? 0 : idle->second.tasks);
}

bool Scheduler::AwaitTask() {
  while (!stopping_ && Queued() == 0) {
    const Clock::time_point quiet = last_busy_ + options_.idle_after;
    if (queue_.empty() || running_ > 0) {
      changed_.wait(mutex_);
    } else if (Clock::now() < quiet) {
      changed_.wait_until(mutex_, quiet);
    } else {
      break;
    }
  }
  return !stopping_;
}

void Scheduler::Work(Worker& worker) {
  // If the worker cannot start now, its first job tries again and reports the error.
  if (options_.starts_workers) worker.Start().IgnoreError();
  MutexLock lock(mutex_);
  while (AwaitTask()) {
    const Ticket ticket = shares_.StartNext();
    const bool idle_task = ticket.priority == Priority::kIdle;
    Waiting taken = Take(ticket);
    const Clock::time_point start = Clock::now();
    worker.interrupted = false;
    if (idle_task) on_idle_task_ = &worker;
    ++running_;
    lock.Unlock();
    std::exchange(taken.task, nullptr)(worker);
    lock.Lock();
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
