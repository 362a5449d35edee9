#include "server/farm/job_runner.h"

#include "base/status_macros.h"
#include "server/common/log.h"

namespace shadercache {
namespace {

// Any news ends it sooner.
constexpr std::chrono::milliseconds kIdleRunnerPause = std::chrono::hours(1);
// For a task whose workers keep dying.
constexpr int kMaxTaskAttempts = 3;

}  // namespace

JobRunner::JobRunner(JobStore& jobs, Executors executors, std::chrono::milliseconds retry_pause)
    : jobs_(jobs), executors_(std::move(executors)), retry_pause_(retry_pause) {
  thread_.Start([this] { return AdvanceAll() ? retry_pause_ : kIdleRunnerPause; });
}

void JobRunner::Stop() {
  thread_.Stop();
  running_.clear();
}

// Returns whether there is something to try again after a pause.
bool JobRunner::AdvanceAll() {
  TakeEnded();
  bool retries = false;
  auto earlier = std::exchange(running_, {});
  for (const v1::Job& job : jobs_.List()) {
    if (!IsUnfinished(job) || job.waiting() == 0) continue;
    running_.insert(earlier.extract(job.number()));
    RunningJob& running = running_[job.number()];
    const absl::Status status = Advance(job, running);
    if (!status.ok() && !running.is_held_up)
      LogWarning("a job is held up", {{"job", job.number()}, {"error", status.message()}});
    running.is_held_up = !status.ok();
    retries = retries || running.is_held_up ||
              std::ranges::any_of(
                  running.tasks, [](const auto& task) { return task.second.retry_at.has_value(); });
  }
  if (!earlier.empty()) {
    earlier.clear();
    for (const auto& [kind, executor] : executors_) executor->DropAbandoned();
  }
  return retries;
}

void JobRunner::TakeEnded() {
  MutexLock lock(mutex_);
  std::vector<Ended> ended = std::exchange(ended_, {});
  lock.Unlock();
  for (auto& [number, position, result] : ended) {
    const auto job = running_.find(number);
    if (job == running_.end()) continue;
    RunningTask& task = job->second.tasks.at(position);
    if (absl::IsResourceExhausted(result.error) ||
        (absl::IsUnavailable(result.error) && ++task.attempts < kMaxTaskAttempts)) {
      task.retry_at = Clock::now() + retry_pause_;
    } else {
      job->second.results.emplace_back(position, std::move(result));
      job->second.tasks.erase(position);
    }
  }
}

absl::Status JobRunner::Advance(const v1::Job& job, RunningJob& running) {
  if (!running.results.empty()) RETURN_IF_ERROR(jobs_.Complete(job.number(), running.results));
  running.results.clear();
  for (auto& [position, task] : running.tasks) {
    if (task.retry_at && task.retry_at <= Clock::now()) StartTask(job, position, task);
  }
  size_t window = 1;
  for (const auto& [kind, executor] : executors_)
    window = std::max(window, executor->window(job.spec()));
  if (running.tasks.size() >= window) return absl::OkStatus();

  ASSIGN_OR_RETURN(JobStore::Tasks tasks, jobs_.Waiting(job.number(), running.last_position,
                                                        window - running.tasks.size()));
  for (auto& [position, task] : tasks) {
    running.last_position = position;
    StartTask(job, position, running.tasks[position] = {std::move(task)});
  }
  if (!running.tasks.empty()) return absl::OkStatus();
  // A repair of the store may have brought back tasks before the last that was started.
  if (std::exchange(running.last_position, 0) != 0) Wake();
  return jobs_.FailLostTasks(job.number());
}

void JobRunner::StartTask(const v1::Job& job, uint64_t position, RunningTask& running) {
  const auto done = [this, number = job.number(), position](TaskResult result) {
    const MutexLock lock(mutex_);
    ended_.push_back({number, position, std::move(result)});
    Wake();
  };
  running.retry_at.reset();
  const auto executor = executors_.find(running.task.kind_case());
  if (executor == executors_.end())
    return done(
        {"(unknown)", absl::UnimplementedError("the daemon does not know this kind of task")});
  running.handle = executor->second->Start(job.spec(), running.task, done);
}

}  // namespace shadercache
