// The part of `EntryBuilder` that has a worker run the studio's own compiler.

#include "base/status_macros.h"
#include "server/cache/verdict.h"
#include "server/compile/entry_builder.h"
#include "server/workers/run_job.h"

namespace shadercache {
namespace {

void SetOutputs(const v1::CommandOutputs& outputs, internal::Compiled& compiled) {
  compiled.set_outputs(outputs.SerializeAsString());
  if (compiled.outputs().empty()) return;
  *compiled.mutable_entry()->mutable_outputs()->mutable_digest() =
      DigestProtoOf(compiled.outputs());
}

absl::StatusOr<internal::Compiled> EntryOfOwnOutput(const internal::OwnOutput& own,
                                                    const v1::Options& options,
                                                    const v1::Report& report) {
  if (options.ByteSizeLong() > 0) {
    return absl::InvalidArgumentError(
        "no options can be applied, since the compiler's own output is served: " + own.reason());
  }
  internal::Compiled compiled =
      UnprovedEntry(own.bytes(), "unproved, as the compiler made it: " + own.reason());
  SetOutputs(own.outputs(), compiled);
  *compiled.mutable_entry()->mutable_reference()->mutable_reflection() = own.reflection();
  compiled.mutable_entry()->mutable_report()->MergeFrom(report);
  return compiled;
}

// The command's own flags choose the level, unless the request does.
ShaderRequest RequestForModule(ShaderRequest request, const internal::CommandResult& made) {
  const auto options = std::make_shared<v1::Options>(*request.options);
  if (options->level() == v1::LEVEL_PERFORMANCE) options->set_level(made.level());
  request.options = options;
  // What is served depends on how the proof ends, and the policy is no part of the key.
  request.policy = v1::VERIFY_POLICY_BEST_EFFORT;
  return request.ForOutput(Digest::Of(made.module()));
}

bool IsRefused(const BuildResult& result) {
  return RefusalFor(result.found.entry(), v1::VERIFY_POLICY_BEST_EFFORT) != nullptr;
}

}  // namespace

absl::StatusOr<BuildResult> EntryBuilder::CompileCommand(const CompileRequest& request,
                                                         internal::Entry label, Worker& worker) {
  if (request.shader.options->has_front_end()) {
    return absl::InvalidArgumentError(
        "a command takes macros and other flags for its source as its compiler's own arguments");
  }
  ASSIGN_OR_RETURN(const internal::InstalledCompiler* const compiler,
                   cache_.tools().CompilerFor(*request.input));
  ASSIGN_OR_RETURN(internal::Job job, JobFor(cache_.tools(), request.shader.toolchain));
  internal::CommandJob& work = *job.mutable_command();
  work.set_bundle(*request.input);
  *work.mutable_compiler() = *compiler;
  label.set_compiler(compiler->description().identity());
  v1::Report report;
  report.set_front_end(label.compiler());
  report.set_input_bytes(request.input->size());
  counters_.CountCommand(label.compiler());

  const auto run = [&]() -> absl::StatusOr<internal::CommandResult> {
    ASSIGN_OR_RETURN(internal::WorkerMessage answer, RunFrontEnd(job, report, worker));
    return std::move(*answer.mutable_command_result());
  };
  const auto build = [&](const internal::CommandResult& made) {
    return BuildTarget(request, RequestForModule(request.shader, made), made.module(), worker);
  };
  const auto store_own = [&](const absl::StatusOr<internal::CommandResult>& made) {
    return StoreOutcome(
        request, label,
        made.ok() ? EntryOfOwnOutput(made->own(), *request.shader.options, report) : made.status());
  };

  const absl::StatusOr<internal::CommandResult> made = run();
  if (!made.ok() || made->module().empty()) return store_own(made);
  ASSIGN_OR_RETURN(BuildResult result, build(*made));
  if (!GoesToNewerToolchain(request.shader, result.found) &&
      (made->has_own() || IsRefused(result))) {
    *work.mutable_made() = result.compiled;
    *work.mutable_own() = made->own();
    const absl::StatusOr<internal::CommandResult> matched = run();
    if (!matched.ok()) return store_own(matched);
    if (matched->has_own()) {
      if (matched->module().empty()) return store_own(matched);
      ASSIGN_OR_RETURN(result, build(*matched));
      if (IsRefused(result)) return store_own(matched);
    }
  }
  internal::Compiled alias;
  *alias.mutable_entry() = std::move(label);
  SetOutputs(made->outputs(), alias);
  return StoreAlias(request, std::move(alias), report, std::move(result));
}

}  // namespace shadercache
