#include "server/compile/entry_builder.h"

#include "base/status_macros.h"
#include "proto/entry_checks.h"
#include "proto/identity/input_kind.h"
#include "server/common/log.h"
#include "server/workers/run_job.h"

namespace shadercache {
namespace {

// How much more time a provisional result gets when nobody is waiting.
constexpr uint64_t kRetryTimeFactor = 4;
// A compile, a proof and a ban take three, and a purge meanwhile starts them again.
constexpr int kMaxBuildSteps = 12;

bool DependsOnRequestAlone(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsUnimplemented(error);
}

// The fields of an entry that say which request made it.
internal::Entry LabelFor(const Toolset& tools, const CompileRequest& request) {
  internal::Entry label;
  label.mutable_input()->set_sha256(request.shader.input.bytes());
  label.mutable_input()->set_size_bytes(request.input->size());
  *label.mutable_options() = *request.shader.options;
  label.set_fingerprint(request.shader.toolchain.fingerprint.bytes());
  label.set_front_end(tools.FrontEndOf(*request.input));
  label.set_name(request.name);
  label.set_project(request.project);
  label.set_made_with_prover(true);
  return label;
}

}  // namespace

bool EntryBuilder::DeservesRetry(const internal::Entry& entry) const {
  const internal::Limits& limits = cache_.tools().job.limits();
  return entry.has_exceeded() &&
         (limits.cpu_millis() * kRetryTimeFactor > entry.exceeded().cpu_millis() ||
          limits.memory_bytes() > entry.exceeded().memory_bytes());
}

absl::StatusOr<BuildResult> EntryBuilder::Build(const CompileRequest& request, Mode mode,
                                                Worker& worker) {
  const auto lock = building_.Lock(request.shader.key);
  BuildResult result = LoadStored(request.shader);
  if (mode.is_retry) {
    if (!result.found || !DeservesRetry(result.found.entry())) return result;
    result = {};
  }
  for (int step = 0; step < kMaxBuildSteps; ++step) {
    const Decision decision = cache_.policy().Decide(result.found, request.shader.policy);
    if (!decision.needs_build()) return result;
    if (decision.action == Action::kCompile) {
      ASSIGN_OR_RETURN(result, Compile(request, mode, worker));
    } else if (decision.action == Action::kProve) {
      RETURN_IF_ERROR(Prove(request, result, worker));
    } else {
      DropCandidate(decision.selection.reason, result);
    }
  }
  return absl::InternalError(
      "its entry was never ready: the worker gave no proof, or purges kept removing it");
}

BuildResult EntryBuilder::LoadStored(const ShaderRequest& request) const {
  const ResolvedEntry found = cache_.Find(request);
  std::optional<internal::Compiled> stored =
      found ? cache_.local().Load(found.target->key()) : std::nullopt;
  if (!stored) return {};
  return {{std::make_shared<const ReadyEntry>(found.target->key(), *stored), found.alias},
          *std::move(stored)};
}

absl::StatusOr<BuildResult> EntryBuilder::Compile(CompileRequest request, Mode mode,
                                                  Worker& worker) {
  ASSIGN_OR_RETURN(internal::Job job, JobFor(cache_.tools(), request.shader.toolchain));
  if (request.input == nullptr) request.input = cache_.FindInput(request.shader.input);
  if (request.input == nullptr)
    return absl::NotFoundError("the daemon does not have the input; send it");

  internal::Entry label = LabelFor(cache_.tools(), request);
  label.set_made_for_source(mode.is_for_source);
  if (!mode.is_for_source)
    *label.mutable_miss() =
        diagnosis_.Diagnose(request.shader, request.project, request.name, *request.input);
  if (KindOf(*request.input) == InputKind::kCommand)
    return CompileCommand(request, std::move(label), worker);
  if (KindOf(*request.input) == InputKind::kSource ||
      request.shader.options->front_end().disassemble())
    return CompileSource(request, std::move(label), worker);

  for (internal::Limits* limits : {job.mutable_limits(), job.mutable_driver_limits()})
    limits->set_cpu_millis(limits->cpu_millis() * (mode.is_retry ? kRetryTimeFactor : 1));
  job.mutable_compile()->set_input(*request.input);
  *job.mutable_compile()->mutable_options() = *request.shader.options;
  job.mutable_compile()->set_verify(request.shader.policy != v1::VERIFY_POLICY_OFF);
  return StoreOutcome(request, label, RunOptimiser(request, std::move(job), worker));
}

// An edit which leaves the SPIR-V as it was costs only the front end.
absl::StatusOr<BuildResult> EntryBuilder::CompileSource(const CompileRequest& request,
                                                        internal::Entry alias, Worker& worker) {
  ASSIGN_OR_RETURN(internal::Job job, JobFor(cache_.tools(), request.shader.toolchain));
  job.mutable_compile_source()->set_input(*request.input);
  *job.mutable_compile_source()->mutable_options() = *request.shader.options;
  if (const auto& glslc = cache_.tools().newer_glslc)
    *job.mutable_compile_source()->mutable_newer_glslc() = *glslc;
  counters_.CountSourceCompile();
  v1::Report report;
  const absl::StatusOr<internal::WorkerMessage> answer = RunFrontEnd(job, report, worker);
  if (!answer.ok()) return StoreOutcome(request, alias, answer.status());

  const internal::FrontEndOutput& output = answer->compiled_source();
  if (output.spirv().empty())
    return StoreOutcome(request, alias,
                        UnprovedEntry(output.text().empty() ? "\n" : output.text(), "it is text"));
  alias.set_compiler(output.made_by());
  ASSIGN_OR_RETURN(BuildResult result,
                   BuildTarget(request, request.shader.ForOutput(Digest::Of(output.spirv())),
                               output.spirv(), worker));
  report.set_front_end(output.made_by().empty()
                           ? cache_.tools().job.front_ends().glslang().version()
                           : output.made_by());
  report.set_input_bytes(request.input->size());
  *report.mutable_warnings() = output.warnings();
  internal::Compiled without_modules;
  *without_modules.mutable_entry() = std::move(alias);
  return StoreAlias(request, std::move(without_modules), report, std::move(result));
}

// Adds the time that it takes to `report`.
absl::StatusOr<internal::WorkerMessage> EntryBuilder::RunFrontEnd(const internal::Job& job,
                                                                  v1::Report& report,
                                                                  Worker& worker) {
  const auto start = std::chrono::steady_clock::now();
  absl::StatusOr<internal::WorkerMessage> answer = RunWithRetry(worker, job);
  const auto taken = std::chrono::steady_clock::now() - start;
  counters_.Time(Step::kFrontEnd, taken);
  report.set_compile_micros(report.compile_micros() + taken / std::chrono::microseconds(1));
  return answer;
}

// Finds or makes the entry of the module that a request's source has become.
absl::StatusOr<BuildResult> EntryBuilder::BuildTarget(const CompileRequest& request,
                                                      const ShaderRequest& target,
                                                      const std::string& module, Worker& worker) {
  if (cache_.remote().is_available() && !cache_.Peek(target)) cache_.Fetch(target);
  ASSIGN_OR_RETURN(BuildResult result, Build({target, request.name, request.project,
                                              std::make_shared<const std::string>(module)},
                                             {.is_for_source = true}, worker));
  cache_.local().Touch(result.found, request.shader.requester, 0);
  return result;
}

BuildResult EntryBuilder::StoreAlias(const CompileRequest& request, internal::Compiled alias,
                                     const v1::Report& front_end_report, BuildResult target) {
  internal::Target& link = *alias.mutable_entry()->mutable_target();
  link.set_key(target.found.key().bytes());
  *link.mutable_front_end_report() = front_end_report;
  target.found.alias = Store(request, alias, target);
  return target;
}

absl::Status EntryBuilder::Prove(const CompileRequest& request, BuildResult& result,
                                 Worker& worker) {
  ASSIGN_OR_RETURN(internal::Job job, JobFor(cache_.tools(), request.shader.toolchain));
  *job.mutable_compile()->mutable_stored() = result.compiled;
  *job.mutable_compile()->mutable_options() = result.compiled.entry().options();
  job.mutable_compile()->set_verify(true);
  ASSIGN_OR_RETURN(internal::Compiled proved, RunOptimiser(request, std::move(job), worker));
  Update(std::move(proved), v1::MISS_CAUSE_UNCHECKED, result);
  return absl::OkStatus();
}

void EntryBuilder::DropCandidate(std::string_view reason, BuildResult& result) {
  internal::Compiled changed = result.compiled;
  RejectCandidate(std::string(reason), changed);
  // Both were of the candidate.
  changed.mutable_entry()->mutable_report()->clear_checks();
  changed.mutable_entry()->mutable_report()->clear_unchanged();
  Update(std::move(changed), v1::MISS_CAUSE_PURGED, result);
}

// Optimises, proves or does both, as the job says, and counts that.
absl::StatusOr<internal::Compiled> EntryBuilder::RunOptimiser(const CompileRequest& request,
                                                              internal::Job job, Worker& worker) {
  const bool optimises = job.compile().has_input();
  const v1::VerifyPolicy policy =
      job.compile().verify() ? v1::VERIFY_POLICY_BEST_EFFORT : v1::VERIFY_POLICY_OFF;
  ASSIGN_OR_RETURN(internal::Compiled compiled, RunCompile(worker, std::move(job)));

  internal::Entry& entry = *compiled.mutable_entry();
  entry.set_made_with_prover(true);
  if (optimises)
    counters_.Time(Step::kOptimise, std::chrono::microseconds(entry.report().compile_micros()));
  if (policy != v1::VERIFY_POLICY_OFF && entry.report().has_proof()) {
    counters_.Time(Step::kProve, std::chrono::microseconds(entry.report().proof().micros()));
    const bool failed = entry.fault().not_proved() || entry.has_unproved_legalization();
    counters_.CountProof(failed ? v1::PROOF_OUTCOME_NOT_PROVED : entry.report().proof().outcome());
  }
  if (RefusalFor(entry, policy) != nullptr) return compiled;
  const Selection selection = Select(entry, policy);
  counters_.CountVerdict(selection.verdict);
  if (selection.verdict == v1::VERDICT_FALLBACK) {
    LogInfo("fallback", {{"shader", request.name},
                         {"project", request.project},
                         {"culprit", entry.fault().culprit()},
                         {"reason", std::string(selection.reason)}});
  }
  return compiled;
}

// An error that would come again is stored as a refusal.
absl::StatusOr<BuildResult> EntryBuilder::StoreOutcome(const CompileRequest& request,
                                                       const internal::Entry& label,
                                                       absl::StatusOr<internal::Compiled> outcome) {
  if (!outcome.ok() && !DependsOnRequestAlone(outcome.status())) return outcome.status();
  counters_.CountCompile();
  BuildResult result;
  if (outcome.ok()) {
    result.compiled = *std::move(outcome);
  } else {
    *result.compiled.mutable_entry()->mutable_refusal() = ToProto(outcome.status());
  }
  result.compiled.mutable_entry()->MergeFrom(label);
  result.found.target = Store(request, result.compiled, result);
  return result;
}

CachedEntry EntryBuilder::Store(const CompileRequest& request, internal::Compiled& compiled,
                                BuildResult& result) {
  const Stopwatch stopwatch(counters_, Step::kStore);
  internal::Entry& entry = *compiled.mutable_entry();
  entry.set_made_at(UnixSeconds());
  if (const auto position = cache_.remote().position()) *entry.mutable_fleet_position() = *position;
  const Digest key = request.shader.KeyWith(entry.front_end());
  auto [stored_entry, stored] =
      cache_.local().Put(key, compiled, *request.input, request.shader.requester);
  result.was_compiled = true;
  result.store_error.Update(stored);
  if (cache_.remote().is_available()) result.uploads.push_back({key, compiled, request.input});
  return std::move(stored_entry);
}

void EntryBuilder::Update(internal::Compiled changed, v1::MissCause cause, BuildResult& result) {
  const Digest key = result.found.target->key();
  result.found.target = cache_.local().Update(key, result.compiled.entry(), changed).entry;
  result.compiled = std::move(changed);
  result.miss_cause = cause;
  if (cache_.remote().is_available()) result.uploads.push_back({key, result.compiled});
}

}  // namespace shadercache
