#include "server/workers/run_job.h"

#include <absl/strings/str_cat.h>

#include "proto/conversions.h"
#include "proto/entry_checks.h"

namespace shadercache {
namespace {

using Ending = WorkerProcess::Ending;

absl::Status StatusOf(const Ending& ending) {
  return ending.answer.ok() ? FromProto(ending.answer->error()) : ending.answer.status();
}

bool DeservesRetry(const Ending& ending) {
  const absl::Status status = StatusOf(ending);
  return absl::IsUnavailable(status) || (!ending.answer.ok() && !absl::IsCancelled(status));
}

bool DiedInDriver(const Ending& ending) {
  const absl::Status& loss = ending.answer.status();
  return ending.subject != internal::SUBJECT_NONE && !loss.ok() && !absl::IsUnavailable(loss) &&
         !absl::IsCancelled(loss);
}

v1::Check Autopsy(const Setup& setup, const Ending& ending) {
  const absl::Status& loss = ending.answer.status();
  const bool on_candidate = ending.subject == internal::SUBJECT_CANDIDATE;
  v1::Check check = setup.setting.value_or(v1::Check());
  check.set_outcome(on_candidate            ? v1::OUTCOME_DIFFERENT
                    : absl::IsAborted(loss) ? v1::OUTCOME_UNSUPPORTED
                                            : v1::OUTCOME_INCONCLUSIVE);
  check.set_reason(absl::StrCat(loss.message(), " while the driver had the ",
                                on_candidate ? "candidate" : "reference"));
  return check;
}

// To a client these two codes would mean its own deadline, and a full queue.
absl::Status ForClient(const absl::Status& status) {
  const bool hit_limit = absl::IsDeadlineExceeded(status) || absl::IsResourceExhausted(status);
  if (hit_limit) return absl::AbortedError(status.message());
  // Only a daemon's own set-up fails like this.
  return absl::IsFailedPrecondition(status) ? absl::InternalError(status.message()) : status;
}

}  // namespace

absl::StatusOr<CompileOutcome> RunCompile(WorkerProcess& worker, const Setup& /*setup*/,
                                          internal::Job job) {
  Ending ending = worker.Run(job);
  if (DeservesRetry(ending)) ending = worker.Run(job);
  if (const absl::Status status = StatusOf(ending); !status.ok()) return ForClient(status);
  return CompileOutcome{std::move(*ending.answer->mutable_compiled())};
}

absl::StatusOr<v1::Check> RunCompare(WorkerProcess& worker, const Setup& setup,
                                     const internal::Job& job) {
  Ending ending = worker.Run(job);
  if (DeservesRetry(ending)) ending = worker.Run(job);
  if (DiedInDriver(ending)) {
    v1::Check check = Autopsy(setup, ending);
    // Only a crash is a finding.
    if (!absl::IsAborted(StatusOf(ending))) check.set_outcome(v1::OUTCOME_INCONCLUSIVE);
    return check;
  }
  if (const absl::Status status = StatusOf(ending); !status.ok()) return ForClient(status);
  return ending.answer->comparison().check();
}

absl::StatusOr<internal::WorkerMessage> RunWithRetry(WorkerProcess& worker,
                                                     const internal::Job& job) {
  absl::StatusOr<internal::WorkerMessage> answer = RunOnce(worker, job);
  return absl::IsUnavailable(answer.status()) ? RunOnce(worker, job) : answer;
}

absl::StatusOr<internal::WorkerMessage> RunOnce(WorkerProcess& worker, const internal::Job& job) {
  const Ending ending = worker.Run(job);
  if (const absl::Status status = StatusOf(ending); !status.ok()) return ForClient(status);
  return ending.answer;
}

}  // namespace shadercache
