#include "compiler/worker/worker.h"

#include <absl/strings/str_cat.h>

#include "compiler/pipeline/compare.h"
#include "compiler/pipeline/compile.h"
#include "proto/conversions.h"
#include "proto/status_macros.h"

namespace shadercache {
namespace {

using internal::Job;
using internal::WorkerMessage;

// Raise this with any change to the pipeline that can change an artifact's bytes or a refusal.
constexpr int kPipelineRevision = 1;

v1::Toolchain Describe(const std::string& name, const Toolchain& toolchain) {
  v1::Toolchain described;
  described.set_name(name);
  described.set_version(toolchain.description().version());
  described.set_fingerprint(Digest::Of(absl::StrCat("shadercache pipeline ", kPipelineRevision,
                                                    "\n", toolchain.description().identity()))
                                .hex());
  return described;
}

DeviceChoice ChoiceOf(const Job& job) { return {job.device(), job.validation_layer()}; }

}  // namespace

void Worker::Serve() {
  Job job;
  while (channel_.Receive(job).ok()) {
    limits_ = {std::chrono::milliseconds(job.limits().cpu_millis()), job.limits().memory_bytes()};
    absl::StatusOr<WorkerMessage> answer = Do(job);
    if (!answer.ok()) {
      const v1::Error error = ToProto(answer.status());
      *answer.emplace().mutable_error() = error;
    }
    if (!channel_.Send(*answer).ok() || (verifier_ != nullptr && verifier_->lost())) return;
  }
}

absl::StatusOr<WorkerMessage> Worker::Do(Job& job) {
  WorkerMessage answer;
  if (job.has_describe_device()) {
    ASSIGN_OR_RETURN(*answer.mutable_device()->mutable_device(), Verifier::Find(ChoiceOf(job)));
    answer.mutable_device()->set_verifier_version(kVerifierVersion);
    return answer;
  }
  ASSIGN_OR_RETURN(Toolchain* const toolchain, OpenToolchain(job.toolchain()));
  if (job.has_compile()) {
    ASSIGN_OR_RETURN(*answer.mutable_compiled(), DoCompile(*toolchain, job));
  } else if (job.has_compare()) {
    ASSIGN_OR_RETURN(Verifier* const verifier, OpenVerifier(job));
    ASSIGN_OR_RETURN(*answer.mutable_check(), CompareModules(*toolchain, verifier, job.compare()));
  } else {
    *answer.mutable_toolchain() = Describe(job.toolchain(), *toolchain);
  }
  return answer;
}

absl::StatusOr<internal::Compiled> Worker::DoCompile(Toolchain& toolchain, Job& job) {
  internal::CompileJob& compile = *job.mutable_compile();
  WorkerMessage draft;
  internal::Compiled& compiled = *draft.mutable_draft();
  if (compile.has_stored()) {
    compiled = std::move(*compile.mutable_stored());
  } else {
    ASSIGN_OR_RETURN(const Options options, FromProto(compile.options()));
    ASSIGN_OR_RETURN(compiled, Compile(toolchain, compile.input(), options, job.limits()));
  }
  if (compile.verify() && compiled.entry().has_candidate()) {
    RETURN_IF_ERROR(channel_.Send(draft));
    ASSIGN_OR_RETURN(Verifier* const verifier, OpenVerifier(job));
    RETURN_IF_ERROR(CheckOnDevice(toolchain, *verifier, compiled));
  }
  return std::move(compiled);
}

absl::StatusOr<Toolchain*> Worker::OpenToolchain(const std::string& name) {
  std::unique_ptr<Toolchain>& toolchain = toolchains_[name];
  if (toolchain == nullptr) {
    ASSIGN_OR_RETURN(toolchain, name == "linked" ? StartLinkedToolchain(limits_)
                                                 : OpenProgramToolchain(name, limits_));
  }
  return toolchain.get();
}

absl::StatusOr<Verifier*> Worker::OpenVerifier(const Job& job) {
  if (verifier_ != nullptr || job.device() == "none") return verifier_.get();
  auto created = Verifier::Create(ChoiceOf(job), [this](internal::Subject subject) {
    WorkerMessage progress;
    progress.set_subject(subject);
    // If the daemon has gone, the next send finds out.
    channel_.Send(progress).IgnoreError();
  });
  // The daemon found this device at its start, so this is no fault of the shader.
  if (!created.ok()) return absl::UnavailableError(created.status().message());
  verifier_ = *std::move(created);
  return verifier_.get();
}

}  // namespace shadercache
