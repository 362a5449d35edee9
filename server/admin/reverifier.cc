#include "server/admin/reverifier.h"

#include <absl/strings/escaping.h>

#include "server/cache/evidence.h"
#include "server/compile/await_answers.h"

namespace shadercache {

absl::Status Reverifier::Start() {
  if (const DeviceInfo& device = cache_.tools().device->Await(); !device.setting)
    return absl::FailedPreconditionError("the daemon has no Vulkan device: " +
                                         device.no_device_reason);
  const MutexLock lock(mutex_);
  if (progress_.running()) return absl::OkStatus();
  progress_.Clear();
  progress_.set_running(true);
  thread_ = std::jthread([this](const std::stop_token& stop) { Sweep(stop); });
  return absl::OkStatus();
}

v1::Reverification Reverifier::progress() const {
  const MutexLock lock(mutex_);
  return progress_;
}

void Reverifier::Sweep(const std::stop_token& stop) {
  std::vector<CachedEntry> due;
  for (const Digest& key : cache_.local().KeysByLastUse()) {
    if (stop.stop_requested()) break;
    // An alias has nothing of its own to check.
    const ResolvedEntry found = cache_.local().Peek(key);
    if (!found || found.alias != nullptr || !found.entry().has_candidate() ||
        !found.entry().made_with_prover())
      continue;
    const Decision decision = cache_.policy().Decide(found, v1::VERIFY_POLICY_REQUIRED);
    if (!decision.is_final() && decision.action != Action::kCompile) due.push_back(found.target);
    if (due.size() == window_) Check(std::exchange(due, {}), stop);
  }
  Check(due, stop);
  const MutexLock lock(mutex_);
  progress_.set_running(false);
}

void Reverifier::Check(const std::vector<CachedEntry>& entries, const std::stop_token& stop) {
  std::vector<CompileRequest> requests;
  for (const CachedEntry& stored : entries) {
    const internal::Entry& entry = stored->entry();
    const ToolchainChoice toolchain =
        ChooseToolchain(cache_.tools(), absl::BytesToHexString(entry.fingerprint()))
            .value_or(ToolchainChoice());
    requests.push_back({RequestOf(entry, toolchain), entry.name(), entry.project()});
    requests.back().shader.policy = v1::VERIFY_POLICY_REQUIRED;
  }
  const std::vector<Answer> answers = AwaitAnswers(dispatcher_, std::move(requests), stop);
  for (size_t i = 0; i < entries.size(); ++i) Count(entries[i]->entry(), answers[i]);
}

void Reverifier::Count(const internal::Entry& before, const Answer& answer) {
  const bool was_checked =
      answer.error.ok() &&
      cache_.policy().Decide(answer.found, v1::VERIFY_POLICY_REQUIRED).is_final();
  const MutexLock lock(mutex_);
  if (!was_checked) {
    progress_.set_failed(progress_.failed() + 1);
  } else if (answer.found.entry().candidate().digest().sha256() !=
             before.candidate().digest().sha256()) {
    progress_.set_withdrawn(progress_.withdrawn() + 1);
  } else if (answer.selection.is_reference ||
             EvidenceOf(answer.found.entry(), /*of_reference=*/false).smoke_test() !=
                 v1::SMOKE_TEST_PASSED) {
    progress_.set_open(progress_.open() + 1);
  } else {
    progress_.set_verified(progress_.verified() + 1);
  }
}

}  // namespace shadercache
