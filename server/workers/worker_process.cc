#include "server/workers/worker_process.h"

#include <array>

#include <absl/strings/str_cat.h>

#include "base/mutex.h"
#include "base/sibling_program.h"
#include "base/status_macros.h"
#include "proto/conversions.h"
#include "server/common/log.h"

namespace shadercache {

namespace {

// A hung driver's timers use less than this share of a core.
constexpr double kTickingShare = 0.005;

bool NeedsDevice(const internal::Job& job) {
  return job.device() != "none" && !job.has_open_device() && !job.has_describe_device();
}

}  // namespace

absl::Status WorkerProcess::Start() {
  if (child_ != nullptr && child_->alive()) return absl::OkStatus();
  if (child_ != nullptr) ++restarts;
  child_ = nullptr;
  has_device_ = false;
  std::vector<std::string> command = hidden_;
  command.insert(command.begin(), SiblingProgram("shadercache-worker"));
  ASSIGN_OR_RETURN(child_, ChildProcess::Start(command));
  if (niceness_ != 0) child_->SetNiceness(niceness_);
  return absl::OkStatus();
}

Worker::Result WorkerProcess::Run(const internal::Job& job) {
  Result result;
  result.answer = SendAndReceive(job, result.subject);
  if (result.answer.ok()) {
    // A worker that has lost its device is about to exit, and the next job must not go to it.
    if (result.subject != internal::SUBJECT_NONE &&
        absl::IsUnavailable(FromProto(result.answer->error()))) {
      LogWarning("lost a worker", {{"how", result.answer->error().message()}});
      child_ = nullptr;
      ++restarts;
    }
    return result;
  }
  const absl::Status loss = result.answer.status();
  result.answer = absl::Status(loss.code(), absl::StrCat("the worker ", loss.message()));
  if (absl::IsCancelled(loss)) {
    child_ = nullptr;
  } else {
    LogWarning("lost a worker", {{"how", loss.message()}});
    Start().IgnoreError();
  }
  return result;
}

// Workers take turns: NVIDIA's driver opens a device in 0.2 s, but keeps 16 callers at once all
// waiting for 3 s. A worker of low priority may be starved meanwhile, so others do not wait for it.
// If opening fails, the job meets the failure again and reports it.
absl::Status WorkerProcess::OpenDevice(const internal::Job& job) {
  static std::array<Mutex, 2> opening;
  const MutexLock lock(opening[niceness_ != 0 ? 1 : 0]);
  internal::Job open;
  open.set_device(job.device());
  open.set_validation_layer(job.validation_layer());
  *open.mutable_driver_limits() = job.driver_limits();
  open.mutable_open_device();
  const absl::StatusOr<internal::WorkerMessage> answer = Run(open).answer;
  has_device_ = answer.ok() && answer->has_done();
  return absl::IsCancelled(answer.status()) ? answer.status() : Start();
}

absl::StatusOr<internal::WorkerMessage> WorkerProcess::SendAndReceive(const internal::Job& job,
                                                                      internal::Subject& subject) {
  RETURN_IF_ERROR(Start());
  if (!has_device_ && NeedsDevice(job)) RETURN_IF_ERROR(OpenDevice(job));
  const std::chrono::milliseconds cpu(job.driver_limits().cpu_millis());
  const ProcessLimits limits{
      .cpu = cpu,
      .memory_bytes = job.driver_limits().memory_bytes(),
      .interrupted = &interrupted,
      .ticking = std::chrono::round<std::chrono::milliseconds>(cpu * kTickingShare)};
  RETURN_IF_ERROR(child_->Send(job, limits));
  for (internal::WorkerMessage message;;) {
    RETURN_IF_ERROR(child_->Receive(message, limits));
    if (message.end_case() != internal::WorkerMessage::END_NOT_SET) return message;
    if (message.has_waiting()) continue;
    subject = message.subject();
  }
}

}  // namespace shadercache
