#include "test/server/fakes/fake_compiler.h"

#include <thread>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "proto/size_limits.h"
#include "test/support/await.h"

namespace shadercache::testing {
namespace {

constexpr uint64_t kUsualMillis = 1000;
constexpr char kReferencePrefix[] = "reference of ";

bool Says(const std::string& shader, const char* word) { return absl::StrContains(shader, word); }

std::string Padded(const std::string& module) {
  return Says(module, "large") ? module + std::string(kMaxInlineBytes, ' ') : module;
}

std::string ShaderOf(const internal::Compiled& compiled) {
  return std::string(absl::StripTrailingAsciiWhitespace(
      compiled.reference().substr(sizeof(kReferencePrefix) - 1)));
}

v1::Check SettingOf(const std::string& device) {
  v1::Check setting;
  setting.mutable_device()->set_name(device);
  return setting;
}

void SetCandidate(const std::string& module, internal::Compiled& compiled) {
  compiled.set_candidate(module);
  *compiled.mutable_entry()->mutable_candidate()->mutable_digest() = DigestProtoOf(module);
}

void Prove(internal::Compiled& compiled) {
  const std::string shader = ShaderOf(compiled);
  internal::Entry& entry = *compiled.mutable_entry();
  v1::Proof& proof = *entry.mutable_report()->mutable_proof();
  proof.set_micros(200);
  proof.set_outcome(Says(shader, "over-budget") ? v1::PROOF_OUTCOME_OVER_BUDGET
                                                : v1::PROOF_OUTCOME_PROVED);
  if (!Says(shader, "miscompiled") && !Says(shader, "unprovable")) return;
  SetCandidate(Salvaged(shader), compiled);
  entry.mutable_fault()->set_not_proved(true);
  entry.mutable_fault()->set_culprit("bad-pass");
  entry.mutable_fault()->set_reason("bad-pass is not proved");
}

}  // namespace

std::string Reference(const std::string& shader) { return Padded(kReferencePrefix + shader); }
std::string Optimised(const std::string& shader) {
  return Says(shader, "unchanged") ? Reference(shader) : Padded("optimised " + shader);
}
std::string Salvaged(const std::string& shader) { return Padded("partly optimised " + shader); }

std::string SourceOf(const std::string& shader, const std::string& comment) {
  return std::string(kSourceMagic) + shader + "//" + comment;
}

class FakeCompiler::FakeWorker final : public Worker {
 public:
  explicit FakeWorker(FakeCompiler& compiler) : compiler_(compiler) {}

  absl::Status Start() override { return absl::OkStatus(); }
  Result Run(const internal::Job& job) override { return {compiler_.Run(job, interrupted)}; }

 private:
  FakeCompiler& compiler_;
};

Toolset FakeCompiler::Tools(const std::string& device, const std::string& version) {
  Toolset tools{
      .newest = 1,
      .front_end_fingerprints = {"", Digest::Of("vkd3d").bytes(), Digest::Of("glslang").bytes()}};
  tools.job.mutable_limits()->set_cpu_millis(kUsualMillis);
  tools.job.mutable_front_ends()->mutable_glslang()->set_version("glslang 1");
  for (const char* name : {"linked", "newer"}) {
    v1::Toolchain& toolchain = tools.toolchains.emplace_back();
    toolchain.set_name(name);
    toolchain.set_version(name);
    toolchain.set_fingerprint(Digest::Of(name + version).hex());
  }
  tools.device = std::make_unique<DeviceProbe>(
      device.empty() ? DeviceInfo{.no_device_reason = "there is none"}
                     : DeviceInfo{.setting = SettingOf(device), .found_device = device});
  return tools;
}

std::unique_ptr<Worker> FakeCompiler::MakeWorker() { return std::make_unique<FakeWorker>(*this); }

void FakeCompiler::AwaitPaused(int count) const {
  Await("a paused job", [&] { return paused_ >= count; });
}

std::vector<std::string> FakeCompiler::inputs() const {
  const MutexLock lock(mutex_);
  return inputs_;
}

absl::StatusOr<internal::WorkerMessage> FakeCompiler::Run(const internal::Job& job,
                                                          const std::atomic<bool>& interrupted) {
  ++paused_;
  while (is_paused_ && !interrupted) std::this_thread::sleep_for(std::chrono::microseconds(200));
  --paused_;
  if (interrupted) return absl::CancelledError("was interrupted");
  if (deaths_to_come > 0) {
    --deaths_to_come;
    return absl::UnavailableError("the worker was killed");
  }

  internal::WorkerMessage message;
  absl::StatusOr<internal::Compiled> compiled = internal::Compiled();
  if (job.has_compile_source()) {
    ++front_end_runs;
    const std::string& source = job.compile_source().input();
    if (Says(source, "syntax-error"))
      compiled = absl::InvalidArgumentError("a.frag:1: syntax error");
    message.mutable_compiled_source()->set_spirv(
        source.substr(kSourceMagic.size(), source.rfind("//") - kSourceMagic.size()));
    if (Says(source, "warn"))
      message.mutable_compiled_source()->add_warnings("a.frag:1: take care");
  } else if (job.has_compare()) {
    const bool is_right = !Says(job.compare().candidate(), "miscompiled") ||
                          Says(job.compare().candidate(), "partly");
    message.mutable_comparison()->mutable_proof()->set_outcome(
        is_right ? v1::PROOF_OUTCOME_PROVED : v1::PROOF_OUTCOME_NOT_PROVED);
  } else if (job.has_reproduce()) {
    (*message.mutable_files()->mutable_by_name())["input.spv"] = job.reproduce().reference();
  } else {
    compiled = job.has_check() ? Check(job) : Compile(job);
    if (compiled.ok()) *message.mutable_compiled() = *compiled;
  }
  if (!compiled.ok()) *message.mutable_error() = ToProto(compiled.status());
  return message;
}

absl::StatusOr<internal::Compiled> FakeCompiler::Compile(const internal::Job& job) {
  if (job.compile().has_stored()) {
    ++proved_later;
    internal::Compiled compiled = job.compile().stored();
    Prove(compiled);
    return compiled;
  }
  const std::string& shader = job.compile().input();
  if (Says(shader, "invalid")) return absl::InvalidArgumentError("it is not valid");
  if (Says(shader, "too-new") && job.toolchain() != "newer")
    return absl::UnimplementedError("it is too new");
  ++optimised;
  MutexLock lock(mutex_);
  inputs_.push_back(shader);
  lock.Unlock();

  internal::Compiled compiled;
  internal::Entry& entry = *compiled.mutable_entry();
  compiled.set_reference(Reference(shader));
  *entry.mutable_reference()->mutable_digest() = DigestProtoOf(compiled.reference());
  entry.mutable_reference()->mutable_reflection()->add_entry_points()->set_name("main");
  entry.set_input_can_stand_in(true);
  entry.mutable_report()->set_toolchain(job.toolchain());
  entry.mutable_report()->set_compile_micros(1000);
  entry.mutable_report()->set_unchanged(Says(shader, "unchanged"));
  if (Says(shader, "slow") && job.limits().cpu_millis() <= kUsualMillis) {
    *entry.mutable_exceeded() = job.limits();
    entry.mutable_fault()->set_reason("it ran out of time");
    return compiled;
  }
  SetCandidate(Optimised(shader), compiled);
  if (job.compile().verify()) Prove(compiled);
  return compiled;
}

absl::StatusOr<internal::Compiled> FakeCompiler::Check(const internal::Job& job) {
  if (device_is_lost) return absl::UnavailableError("the device was lost");
  internal::Compiled compiled = job.check().stored();
  const std::string shader = ShaderOf(compiled);
  v1::Check check = SettingOf(job.device());
  check.set_kind(job.check().kind());
  check.set_outcome(v1::OUTCOME_VERIFIED);
  if (check.kind() == v1::CHECK_KIND_SMOKE_TEST) {
    ++smoke_tests;
    if (Says(shader, "crashes-driver") && compiled.entry().has_candidate())
      check.set_outcome(v1::OUTCOME_DIFFERENT);
  } else if (check.kind() == v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH && Says(shader, "miscompiled")) {
    check.set_outcome(v1::OUTCOME_DIFFERENT);
    compiled.mutable_entry()->mutable_fault()->set_found_on_device(true);
    *compiled.mutable_entry()->mutable_fault()->mutable_wrong() = DigestProtoOf(Optimised(shader));
  } else if (Says(shader, "fails-audit")) {
    check.set_outcome(v1::OUTCOME_DIFFERENT);
  }
  RecordCheck(std::move(check), compiled);
  return compiled;
}

}  // namespace shadercache::testing
