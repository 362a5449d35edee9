#include "server/workers/run_job.h"

#include <absl/strings/str_cat.h>

#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "proto/status_macros.h"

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

bool CrashedOrHitLimit(const Ending& ending) {
  const absl::Status& loss = ending.answer.status();
  return !loss.ok() && !absl::IsUnavailable(loss) && !absl::IsCancelled(loss);
}

bool DiedInDriver(const Ending& ending) {
  return ending.subject != internal::SUBJECT_NONE && CrashedOrHitLimit(ending);
}

// Only a crash on the candidate is a finding. A limit may say more about the device.
v1::Check Autopsy(v1::Check setting, const Ending& ending) {
  const absl::Status& loss = ending.answer.status();
  const bool on_reference = ending.subject == internal::SUBJECT_REFERENCE;
  setting.set_outcome(!absl::IsAborted(loss)                          ? v1::OUTCOME_INCONCLUSIVE
                      : ending.subject == internal::SUBJECT_CANDIDATE ? v1::OUTCOME_DIFFERENT
                                                                      : v1::OUTCOME_UNSUPPORTED);
  setting.set_reason(absl::StrCat(loss.message(), " while the driver had the ",
                                  on_reference ? "reference" : "candidate"));
  return setting;
}

// To a client these two codes would mean its own deadline, and a full queue.
absl::Status ForClient(const absl::Status& status) {
  const bool hit_limit = absl::IsDeadlineExceeded(status) || absl::IsResourceExhausted(status);
  if (hit_limit) return absl::AbortedError(status.message());
  // Only a daemon's own set-up fails like this.
  return absl::IsFailedPrecondition(status) ? absl::InternalError(status.message()) : status;
}

}  // namespace

absl::StatusOr<internal::Compiled> RunCompile(WorkerProcess& worker, internal::Job job) {
  Ending ending = worker.Run(job);
  if (DeservesRetry(ending)) ending = worker.Run(job);
  const absl::Status status = StatusOf(ending);
  if (status.ok()) return std::move(*ending.answer->mutable_compiled());
  if (!job.compile().verify() || !CrashedOrHitLimit(ending)) return ForClient(status);

  // If the worker lives without the prover, the reference can still be served.
  job.mutable_compile()->set_verify(false);
  ASSIGN_OR_RETURN(internal::WorkerMessage unproved, RunOnce(worker, job));
  internal::Entry& entry = *unproved.mutable_compiled()->mutable_entry();
  v1::Proof& proof = *entry.mutable_report()->mutable_proof();
  proof.set_outcome(absl::IsAborted(status) ? v1::PROOF_OUTCOME_UNSUPPORTED
                                            : v1::PROOF_OUTCOME_OVER_BUDGET);
  proof.set_reason(absl::StrCat(status.message(), " during the proof"));
  if (!absl::IsAborted(status)) *entry.mutable_exceeded() = job.limits();
  return std::move(*unproved.mutable_compiled());
}

absl::StatusOr<internal::Compiled> RunCheck(WorkerProcess& worker, const v1::Check& setting,
                                            v1::CheckKind kind, internal::Job job) {
  Ending ending = worker.Run(job);
  if (DeservesRetry(ending)) {
    job.mutable_check()->set_reference_first(true);
    ending = worker.Run(job);
  }
  const absl::Status status = StatusOf(ending);
  if (status.ok()) return std::move(*ending.answer->mutable_compiled());
  if (!DiedInDriver(ending)) return ForClient(status);
  v1::Check check = Autopsy(setting, ending);
  check.set_kind(kind);
  internal::Compiled compiled = std::move(*job.mutable_check()->mutable_stored());
  RecordCheck(std::move(check), compiled);
  return compiled;
}

absl::StatusOr<internal::Comparison> RunCompare(WorkerProcess& worker, const v1::Check& setting,
                                                const internal::Job& job) {
  Ending ending = worker.Run(job);
  if (DeservesRetry(ending)) ending = worker.Run(job);
  const absl::Status status = StatusOf(ending);
  if (status.ok()) return std::move(*ending.answer->mutable_comparison());
  if (!DiedInDriver(ending)) return ForClient(status);
  internal::Comparison comparison;
  *comparison.mutable_check() = Autopsy(setting, ending);
  return comparison;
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
