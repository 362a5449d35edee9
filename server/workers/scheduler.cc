#include "server/workers/scheduler.h"

namespace shadercache {

Scheduler::Scheduler(const Options& options) : options_(options) {
  for (size_t i = 0; i < options.workers; ++i) {
    WorkerProcess& worker = *workers_.emplace_back(std::make_unique<WorkerProcess>());
    threads_.emplace_back([this, &worker] { Work(worker); });
  }
}

absl::StatusOr<Scheduler::Ticket> Scheduler::Submit(Priority priority, size_t bytes, Task task) {
  const std::lock_guard lock(mutex_);
  if (stopping_) return absl::UnavailableError("the daemon is shutting down");
  const size_t in_this_queue = priority == Priority::kIdle ? queue_.size() - queued_ : queued_;
  if (in_this_queue >= options_.max_queued || queued_bytes_ + bytes > options_.max_queued_bytes) {
    return absl::ResourceExhaustedError("the daemon's queue is full");
  }
  const Ticket ticket{priority, next_number_++};
  queue_[ticket] = {std::move(task), bytes};
  queued_bytes_ += bytes;
  if (priority != Priority::kIdle) {
    ++queued_;
    if (on_idle_task_ != nullptr) on_idle_task_->interrupted = true;
  }
  changed_.notify_one();
  return ticket;
}

bool Scheduler::Withdraw(const Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  const auto position = queue_.find(ticket);
  if (position == queue_.end()) return false;
  Take(position);
  return true;
}

Scheduler::Ticket Scheduler::Promote(const Ticket& ticket, Priority priority) {
  const std::lock_guard lock(mutex_);
  if (priority >= ticket.priority || !queue_.contains(ticket)) return ticket;
  auto waiting = queue_.extract(ticket);
  waiting.key().priority = priority;
  return queue_.insert(std::move(waiting)).position->first;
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
  Load load{.queued = queued_, .running = running_, .workers = workers_.size()};
  for (const auto& worker : workers_) load.restarts += worker->restarts;
  return load;
}

Scheduler::Task Scheduler::Take(std::map<Ticket, Waiting>::iterator position) {
  if (position->first.priority != Priority::kIdle) --queued_;
  queued_bytes_ -= position->second.bytes;
  return std::move(queue_.extract(position).mapped().task);
}

bool Scheduler::AwaitTask(std::unique_lock<std::mutex>& lock) {
  while (!stopping_ && queued_ == 0) {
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

void Scheduler::Work(WorkerProcess& worker) {
  // If it fails now, the first job tries again and reports it.
  worker.Start().IgnoreError();
  std::unique_lock lock(mutex_);
  while (AwaitTask(lock)) {
    const bool idle_task = queued_ == 0;
    Task task = Take(queue_.begin());
    worker.interrupted = false;
    if (idle_task) on_idle_task_ = &worker;
    ++running_;
    lock.unlock();
    task(worker);
    task = nullptr;
    lock.lock();
    --running_;
    if (idle_task) {
      on_idle_task_ = nullptr;
    } else {
      last_busy_ = Clock::now();
    }
  }
}

}  // namespace shadercache
