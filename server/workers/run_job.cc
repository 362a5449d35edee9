#include "server/workers/run_job.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"

namespace shadercache {
namespace {

absl::Status StatusOf(const Worker::Result& result) {
  return result.answer.ok() ? FromProto(result.answer->error()) : result.answer.status();
}

bool ShouldRetry(const Worker::Result& result) {
  const absl::Status status = StatusOf(result);
  return absl::IsUnavailable(status) || (!result.answer.ok() && !absl::IsCancelled(status));
}

bool CrashedOrHitLimit(const Worker::Result& result) {
  const absl::Status& loss = result.answer.status();
  return !loss.ok() && !absl::IsUnavailable(loss) && !absl::IsCancelled(loss);
}

bool DiedInDriver(const Worker::Result& result) {
  return result.subject != internal::SUBJECT_NONE && CrashedOrHitLimit(result);
}

// Only a crash on the candidate counts against it. A limit may be the fault of a slow device.
v1::Check CheckAfterDriverFailure(v1::Check setting, const Worker::Result& result) {
  const absl::Status& loss = result.answer.status();
  const bool on_reference = result.subject == internal::SUBJECT_REFERENCE;
  setting.set_outcome(!absl::IsAborted(loss)                          ? v1::OUTCOME_INCONCLUSIVE
                      : result.subject == internal::SUBJECT_CANDIDATE ? v1::OUTCOME_DIFFERENT
                                                                      : v1::OUTCOME_UNSUPPORTED);
  setting.set_reason(absl::StrCat(loss.message(), " while the driver had the ",
                                  on_reference ? "reference" : "candidate"));
  return setting;
}

// A client would read these two codes as its own deadline and as a full queue.
absl::Status ToClientStatus(const absl::Status& status) {
  const bool hit_limit = absl::IsDeadlineExceeded(status) || absl::IsResourceExhausted(status);
  if (hit_limit) return absl::AbortedError(status.message());
  // FailedPrecondition means that the daemon is set up wrongly, which no client can mend.
  return absl::IsFailedPrecondition(status) ? absl::InternalError(status.message()) : status;
}

}  // namespace

absl::StatusOr<internal::Compiled> RunCompile(Worker& worker, internal::Job job) {
  Worker::Result result = worker.Run(job);
  if (ShouldRetry(result)) result = worker.Run(job);
  const absl::Status status = StatusOf(result);
  if (status.ok()) return std::move(*result.answer->mutable_compiled());
  if (!job.compile().verify() || !CrashedOrHitLimit(result)) return ToClientStatus(status);

  // If the job succeeds without the prover, the reference can still be served.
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

absl::StatusOr<internal::Compiled> RunCheck(Worker& worker, const v1::Check& setting,
                                            v1::CheckKind kind, internal::Job job) {
  Worker::Result result = worker.Run(job);
  if (ShouldRetry(result)) {
    job.mutable_check()->set_reference_first(true);
    result = worker.Run(job);
  }
  const absl::Status status = StatusOf(result);
  if (status.ok()) return std::move(*result.answer->mutable_compiled());
  if (!DiedInDriver(result)) return ToClientStatus(status);
  v1::Check check = CheckAfterDriverFailure(setting, result);
  check.set_kind(kind);
  internal::Compiled compiled = std::move(*job.mutable_check()->mutable_stored());
  RecordCheck(std::move(check), compiled);
  return compiled;
}

absl::StatusOr<internal::Comparison> RunCompare(Worker& worker, const v1::Check& setting,
                                                const internal::Job& job) {
  Worker::Result result = worker.Run(job);
  if (ShouldRetry(result)) result = worker.Run(job);
  const absl::Status status = StatusOf(result);
  if (status.ok()) return std::move(*result.answer->mutable_comparison());
  if (!DiedInDriver(result)) return ToClientStatus(status);
  internal::Comparison comparison;
  *comparison.mutable_check() = CheckAfterDriverFailure(setting, result);
  return comparison;
}

absl::StatusOr<internal::WorkerMessage> RunWithRetry(Worker& worker, const internal::Job& job) {
  absl::StatusOr<internal::WorkerMessage> answer = RunOnce(worker, job);
  return absl::IsUnavailable(answer.status()) ? RunOnce(worker, job) : answer;
}

absl::StatusOr<internal::WorkerMessage> RunOnce(Worker& worker, const internal::Job& job) {
  const Worker::Result result = worker.Run(job);
  if (const absl::Status status = StatusOf(result); !status.ok()) return ToClientStatus(status);
  return result.answer;
}

}  // namespace shadercache
