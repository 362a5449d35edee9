#include "compiler/worker/worker.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/external/command.h"
#include "compiler/external/installation.h"
#include "compiler/external/newer_glslc.h"
#include "compiler/pipeline/compare.h"
#include "compiler/pipeline/compile.h"
#include "compiler/pipeline/container.h"
#include "compiler/pipeline/device_checks.h"
#include "compiler/pipeline/reproduce.h"
#include "compiler/pipeline/self_test.h"
#include "compiler/pipeline/source.h"
#include "proto/conversions.h"
#include "proto/identity/input_kind.h"

namespace shadercache {
namespace {

using internal::Job;
using internal::WorkerMessage;

// Raise this with any change to the pipeline that can change an artifact's bytes or a refusal.
constexpr int kPipelineRevision = 3;

v1::Toolchain Describe(const std::string& name, const Toolchain& toolchain) {
  v1::Toolchain described;
  described.set_name(name);
  described.set_version(toolchain.description().version());
  described.set_fingerprint(Digest::Of(absl::StrCat("shadercache pipeline ", kPipelineRevision,
                                                    "\n", toolchain.description().identity()))
                                .hex());
  return described;
}

}  // namespace

void Worker::Serve() {
  WorkerMessage waiting;
  waiting.set_waiting(true);
  Job job;
  while (channel_.Receive(job).ok()) {
    limits_ = {.cpu = std::chrono::milliseconds(job.limits().cpu_millis()),
               .memory_bytes = job.limits().memory_bytes(),
               .on_waiting = [&] { channel_.Send(waiting).IgnoreError(); }};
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
  if (job.has_open_device()) {
    RETURN_IF_ERROR(OpenVerifier(job).status());
    answer.mutable_done();
    return answer;
  }
  if (job.has_describe_front_ends()) {
    ASSIGN_OR_RETURN(*answer.mutable_front_ends(), front_ends_.Describe());
    return answer;
  }
  if (job.has_describe_compiler()) {
    ASSIGN_OR_RETURN(*answer.mutable_compiler(),
                     external::DescribeCompiler(job.describe_compiler(), limits_));
    return answer;
  }
  if (job.has_command() && !job.command().has_made()) {
    ASSIGN_OR_RETURN(*answer.mutable_command_result(),
                     external::RunCommand(job.command(), limits_));
    return answer;
  }
  if (job.has_front_ends()) front_ends_.Expect(job.front_ends());
  if (job.has_compile_source()) {
    ASSIGN_OR_RETURN(*answer.mutable_compiled_source(), DoCompileSource(job.compile_source()));
    return answer;
  }
  const absl::StatusOr<Toolchain*> opened = OpenToolchain(job.toolchain());
  // Whatever the cause, it is no fault of the shader.
  if (!opened.ok()) return absl::UnavailableError(opened.status().message());
  Toolchain* const toolchain = *opened;
  // Programs that were replaced under the daemon must not fill the old fingerprint's keys.
  if (!job.has_describe_toolchain() &&
      Describe("", *toolchain).fingerprint() != job.fingerprint()) {
    return absl::UnavailableError(
        "the toolchain has changed since the daemon started; restart the daemon");
  }
  if (job.has_compile()) {
    ASSIGN_OR_RETURN(*answer.mutable_compiled(), DoCompile(*toolchain, job));
  } else if (job.has_command()) {
    ASSIGN_OR_RETURN(*answer.mutable_command_result(),
                     external::MatchCompiler(*toolchain, job.command(), limits_));
  } else if (job.has_check()) {
    ASSIGN_OR_RETURN(Verifier* const verifier, OpenVerifier(job));
    if (verifier == nullptr) return absl::FailedPreconditionError("a check needs a device");
    ASSIGN_OR_RETURN(*answer.mutable_compiled(), CheckOnDevice(*toolchain, front_ends_, *verifier,
                                                               std::move(*job.mutable_check())));
  } else if (job.has_compare()) {
    const auto open_device = [&] { return OpenVerifier(job); };
    ASSIGN_OR_RETURN(*answer.mutable_comparison(),
                     CompareModules(*toolchain, front_ends_, open_device, job.compare()));
  } else if (job.has_reproduce()) {
    ASSIGN_OR_RETURN(Verifier* const verifier, OpenVerifier(job));
    ASSIGN_OR_RETURN(const auto files, Reproduce(*toolchain, verifier, job.reproduce()));
    answer.mutable_files()->mutable_by_name()->insert(files.begin(), files.end());
  } else if (job.has_self_test_row()) {
    ASSIGN_OR_RETURN(Verifier* const verifier, OpenVerifier(job));
    ASSIGN_OR_RETURN(*answer.mutable_self_test_row(),
                     RunSelfTestRow(*toolchain, *verifier, job.self_test_row()));
  } else if (job.has_describe_device()) {
    ASSIGN_OR_RETURN(*answer.mutable_device(), DescribeDevice(*toolchain, job));
  } else {
    *answer.mutable_toolchain() = Describe(job.toolchain(), *toolchain);
  }
  return answer;
}

absl::StatusOr<internal::FrontEndOutput> Worker::DoCompileSource(const internal::CompileJob& job) {
  ASSIGN_OR_RETURN(const Options options, FromProto(job.options()));
  absl::StatusOr<internal::FrontEndOutput> output =
      CompileSource(front_ends_, job.input(), options);
  if (!absl::IsInvalidArgument(output.status()) || !job.has_newer_glslc()) return output;
  return external::CompileWithNewerGlslc(job.newer_glslc(), job.input(), options, output.status(),
                                         limits_);
}

absl::StatusOr<internal::Compiled> Worker::DoCompile(Toolchain& toolchain, Job& job) {
  internal::CompileJob& compile = *job.mutable_compile();
  internal::Compiled compiled;
  ASSIGN_OR_RETURN(const Options options, FromProto(compile.options()));
  if (compile.has_stored()) {
    compiled = std::move(*compile.mutable_stored());
  } else if (KindOf(compile.input()) == InputKind::kContainer) {
    ASSIGN_OR_RETURN(compiled,
                     CompileContainer(toolchain, front_ends_, compile.input(), options, limits_));
  } else {
    ASSIGN_OR_RETURN(compiled, Compile(toolchain, compile.input(), options, limits_));
  }
  if (compile.verify() && compiled.entry().has_candidate())
    RETURN_IF_ERROR(ProveEntry(toolchain, options, compiled));
  return compiled;
}

absl::StatusOr<internal::DeviceDescription> Worker::DescribeDevice(Toolchain& toolchain,
                                                                   const Job& job) {
  ASSIGN_OR_RETURN(Verifier* const verifier, OpenVerifier(job));
  internal::DeviceDescription description;
  *description.mutable_device() = verifier->device();
  description.set_verifier_version(kVerifierVersion);
  for (std::string& form : SelfTestForms()) description.add_self_test_forms(std::move(form));
  ASSIGN_OR_RETURN(*description.mutable_failure(), RunQuickSelfTest(toolchain, *verifier));
  return description;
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
  if (job.device() == "none") return nullptr;
  if (verifier_ != nullptr) return verifier_.get();
  auto created =
      Verifier::Create({job.device(), job.validation_layer()}, [this](internal::Subject subject) {
        WorkerMessage progress;
        progress.set_subject(subject);
        channel_.Send(progress).IgnoreError();
      });
  // Whatever the cause, it is no fault of the shader.
  if (!created.ok()) return absl::UnavailableError(created.status().message());
  verifier_ = *std::move(created);
  return verifier_.get();
}

}  // namespace shadercache
