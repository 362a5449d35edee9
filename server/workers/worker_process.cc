#include "server/workers/worker_process.h"

#include <absl/strings/str_cat.h>

#include "proto/status_macros.h"
#include "server/log.h"

namespace shadercache {

absl::Status WorkerProcess::Start() {
  if (child_ != nullptr && child_->alive()) return absl::OkStatus();
  if (child_ != nullptr) ++restarts;
  child_ = nullptr;
  ASSIGN_OR_RETURN(child_, ChildProcess::Start({SiblingProgram("shadercache-worker")}));
  return absl::OkStatus();
}

WorkerProcess::Ending WorkerProcess::Run(const internal::Job& job) {
  Ending ending;
  ending.answer = Converse(job, ending);
  if (ending.answer.ok()) return ending;
  const absl::Status loss = ending.answer.status();
  ending.answer = absl::Status(loss.code(), absl::StrCat("the worker ", loss.message()));
  if (absl::IsCancelled(loss)) {
    child_ = nullptr;
  } else {
    LogWarning(absl::StrCat("a worker ", loss.message()));
    Start().IgnoreError();
  }
  return ending;
}

absl::StatusOr<internal::WorkerMessage> WorkerProcess::Converse(const internal::Job& job,
                                                                Ending& ending) {
  RETURN_IF_ERROR(Start());
  const ProcessLimits limits{std::chrono::milliseconds(job.driver_limits().cpu_millis()),
                             job.driver_limits().memory_bytes(), &interrupted};
  RETURN_IF_ERROR(child_->Send(job, limits));
  for (internal::WorkerMessage message;;) {
    RETURN_IF_ERROR(child_->Receive(message, limits));
    if (message.end_case() != internal::WorkerMessage::END_NOT_SET) return message;
    if (message.has_draft()) ending.draft = std::move(*message.mutable_draft());
    ending.subject = message.subject();
  }
}

}  // namespace shadercache
