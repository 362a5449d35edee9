#include "server/cache/producer.h"

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "server/cache/miss_diagnosis.h"
#include "server/cache/source_entry.h"
#include "server/common/log.h"

namespace shadercache {
namespace {

// How much more time a provisional result gets when nobody is waiting.
constexpr uint64_t kRetryTimeFactor = 4;

bool DependsOnRequestAlone(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsUnimplemented(error);
}

}  // namespace

bool Producer::DeservesRetry(const internal::Entry& entry) const {
  const internal::Limits& limits = tools_.job.limits();
  return entry.has_exceeded() &&
         (limits.cpu_millis() * kRetryTimeFactor > entry.exceeded().cpu_millis() ||
          limits.memory_bytes() > entry.exceeded().memory_bytes());
}

Product Producer::Produce(const Order& asked, Worker& worker) {
  const auto turn = turns_.Lock(asked.request.key);
  return ProduceInTurn(asked, worker);
}

Product Producer::ProduceInTurn(const Order& asked, Worker& worker) {
  const ShaderRequest& request = asked.request;
  // An earlier flight may have landed since the lookup.
  std::optional<internal::Compiled> stored;
  const CachedEntry found = FindEntry(tools_, cache_, request);
  if (found != nullptr && !(asked.is_retry && DeservesRetry(found->entry()))) {
    stored = cache_.FindWhole(request.KeyWith(found->entry().front_end()));
    if (stored && AnswerFrom(tools_, found, request.policy))
      return {.entry = found, .compiled = *std::move(stored)};
  }
  if (request.toolchain.toolchain == nullptr) return {ToolchainIsGone()};
  Order order = asked;
  if (order.input == nullptr) order.input = cache_.FindBlob(request.input);
  if (order.input == nullptr && fleet_ != nullptr)
    order.input = fleet_->tier.FetchInput(request.input);
  if (order.input == nullptr)
    return {absl::NotFoundError("the daemon does not have the input; send it")};
  if (!order.is_for_source) {
    order.miss = stored || (asked.is_retry && found != nullptr)
                     ? found->entry().miss()
                     : DiagnoseMiss(tools_, cache_, request, order.project, order.name);
  }
  const bool lacks_only_check = stored.has_value();
  Product product = KindOf(*order.input) == InputKind::kSource
                        ? ProduceFromSource(order, worker)
                        : ProduceFromBinary(order, std::move(stored), worker);
  product.was_only_checked = lacks_only_check;
  return product;
}

Product Producer::ProduceFromBinary(const Order& order, std::optional<internal::Compiled> stored,
                                    Worker& worker) {
  const std::optional<Digest> checked =
      stored ? std::optional(order.request.KeyWith(stored->entry().front_end())) : std::nullopt;
  absl::StatusOr<internal::Compiled> compiled = Compile(order, std::move(stored), worker);
  // Storing the proof would bring back an entry that was purged meanwhile.
  if (checked && !cache_.Peek(*checked)) compiled = Compile(order, std::nullopt, worker);
  return compiled.ok() ? Store(order, *std::move(compiled)) : Fail(order, compiled.status());
}

// An edit which leaves the SPIR-V as it was costs only the front end.
Product Producer::ProduceFromSource(const Order& order, Worker& worker) {
  internal::Job job = JobOf(order);
  job.mutable_compile_source()->set_input(*order.input);
  *job.mutable_compile_source()->mutable_options() = *order.request.options;
  counters_.CountSourceCompile();
  const auto start = std::chrono::steady_clock::now();
  const absl::StatusOr<internal::WorkerMessage> answer = RunWithRetry(worker, job);
  const auto taken = std::chrono::steady_clock::now() - start;
  counters_.Time(Step::kFrontEnd, taken);
  if (!answer.ok()) return Fail(order, answer.status());
  const internal::FrontEndOutput& output = answer->compiled_source();

  Order of_spirv = order;
  of_spirv.is_for_source = true;
  of_spirv.request = RequestForOutput(order.request, Digest::Of(output.spirv()));
  of_spirv.input = std::make_shared<const std::string>(output.spirv());
  // Held until the copy is stored, so that no withdrawal comes between and misses it.
  const auto turn = turns_.Lock(of_spirv.request.key);
  if (fleet_ != nullptr && !cache_.Peek(of_spirv.request.key)) fleet_->tier.Fetch(of_spirv.request);
  Product product = ProduceInTurn(of_spirv, worker);
  if (!product.error.ok()) return product;
  cache_.store().Touch(of_spirv.request.key, order.request.asker, 0);

  internal::Entry source;
  Label(order, source);
  source.mutable_target()->set_key(of_spirv.request.key.bytes());
  v1::Report& report = *source.mutable_target()->mutable_front_end_report();
  report.set_front_end(tools_.job.front_ends().glslang().version());
  report.set_compile_micros(taken / std::chrono::microseconds(1));
  report.set_input_bytes(order.input->size());
  *report.mutable_warnings() = output.warnings();
  return Store(order, CopyForSource(source, std::move(product.compiled)));
}

internal::Job Producer::JobOf(const Order& order) const {
  internal::Job job = *JobFor(tools_, order.request.toolchain);
  if (!order.is_retry) return job;
  for (internal::Limits* limits : {job.mutable_limits(), job.mutable_driver_limits()})
    limits->set_cpu_millis(limits->cpu_millis() * kRetryTimeFactor);
  return job;
}

absl::StatusOr<internal::Compiled> Producer::Compile(const Order& order,
                                                     std::optional<internal::Compiled> stored,
                                                     Worker& worker) {
  const ShaderRequest& request = order.request;
  internal::Job job = JobOf(order);
  internal::CompileJob& compile = *job.mutable_compile();
  const bool is_new = !stored;
  if (is_new) {
    compile.set_input(*order.input);
  } else {
    *compile.mutable_stored() = *std::move(stored);
  }
  const bool verify = request.policy != v1::VERIFY_POLICY_OFF;
  compile.set_verify(verify);
  *compile.mutable_options() = *request.options;
  ASSIGN_OR_RETURN(internal::Compiled compiled, RunCompile(worker, std::move(job)));

  internal::Entry& entry = *compiled.mutable_entry();
  entry.set_made_with_prover(true);
  if (is_new) {
    counters_.CountCompile();
    counters_.Time(Step::kOptimise, std::chrono::microseconds(entry.report().compile_micros()));
  }
  if (verify && entry.report().has_proof()) {
    counters_.Time(Step::kProve, std::chrono::microseconds(entry.report().proof().micros()));
    counters_.CountProof(entry.fault().not_proved() || entry.has_unproved_legalization()
                             ? v1::PROOF_OUTCOME_NOT_PROVED
                             : entry.report().proof().outcome());
  }
  if (RefusalFor(entry, request.policy) != nullptr) return compiled;
  const Decision decision = Decide(entry, request.policy).value_or(Decision());
  counters_.CountVerdict(decision.verdict);
  if (decision.verdict == v1::VERDICT_FALLBACK)
    LogInfo("fallback", {{"shader", order.name},
                         {"project", order.project},
                         {"culprit", entry.fault().culprit()},
                         {"reason", std::string(decision.reason)}});
  return compiled;
}

void Producer::Label(const Order& order, internal::Entry& entry) const {
  const ShaderRequest& request = order.request;
  entry.mutable_input()->set_sha256(request.input.bytes());
  entry.mutable_input()->set_size_bytes(order.input->size());
  *entry.mutable_options() = *request.options;
  entry.set_fingerprint(request.toolchain.fingerprint.bytes());
  entry.set_front_end(tools_.FrontEndFor(KindOf(*order.input)));
  entry.set_name(order.name);
  entry.set_project(order.project);
  entry.set_made_at(UnixSeconds());
  *entry.mutable_miss() = order.miss;
  entry.set_made_for_source(order.is_for_source);
}

Product Producer::Fail(const Order& order, const absl::Status& error) {
  if (!DependsOnRequestAlone(error)) return {error};
  counters_.CountCompile();
  internal::Compiled refusal;
  *refusal.mutable_entry()->mutable_refusal() = ToProto(error);
  return Store(order, std::move(refusal));
}

Product Producer::Store(const Order& order, internal::Compiled compiled) {
  const ShaderRequest& request = order.request;
  internal::Entry& entry = *compiled.mutable_entry();
  if (entry.input().sha256() != request.input.view()) Label(order, entry);
  const Digest key = request.KeyWith(entry.front_end());
  const Stopwatch stopwatch(counters_, Step::kStore);
  FleetLog::Pause held;
  if (fleet_ != nullptr) {
    held = fleet_->log.HoldStill();
    fleet_->log.Stamp(entry, held);
  }
  // A withdrawal that cannot be read is lost to a lone daemon, but a fleet's log still has it.
  if (fleet_ != nullptr && !cache_.knows_all_bans())
    return {absl::UnavailableError("the daemon cannot read which shaders were withdrawn")};
  cache_.Vet(compiled);
  CachedEntry kept = cache_.Put(key, compiled, *order.input, request.asker);
  // Otherwise the flight would go round for ever.
  if (!AnswerFrom(tools_, kept, request.policy))
    return {absl::InternalError("the worker gave no proof")};
  return {.entry = std::move(kept), .compiled = std::move(compiled), .input = order.input};
}

}  // namespace shadercache
