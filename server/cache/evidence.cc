#include "server/cache/evidence.h"

#include <algorithm>

#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "server/cache/verdict.h"

namespace shadercache {
namespace {

constexpr unsigned kKeysPerAudit = 16;

// A smoke test is of the module that the default policy serves, so that must be settled.
bool CanBeSmokeTested(const internal::Entry& entry) {
  return entry.made_with_prover() && entry.has_reference() && entry.unproved_output().empty() &&
         RefusalFor(entry, v1::VERIFY_POLICY_BEST_EFFORT) == nullptr && !LacksProof(entry);
}

// A failure stands, whatever the reference has done since on another device.
const v1::Check* DecidingSmokeTest(const internal::Entry& entry) {
  for (const v1::Check& check : entry.report().checks()) {
    if (check.kind() == v1::CHECK_KIND_SMOKE_TEST && check.outcome() == v1::OUTCOME_DIFFERENT)
      return &check;
  }
  return LatestCheck(entry, v1::CHECK_KIND_SMOKE_TEST);
}

}  // namespace

const v1::Check* LatestCheck(const internal::Entry& entry, v1::CheckKind kind) {
  const auto& checks = entry.report().checks();
  const auto latest = std::find_if(checks.rbegin(), checks.rend(),
                                   [&](const v1::Check& check) { return check.kind() == kind; });
  return latest == checks.rend() ? nullptr : &*latest;
}

bool LacksSmokeTestOn(const internal::Entry& entry, const v1::Check& setting) {
  return CanBeSmokeTested(entry) &&
         FindCheck(entry.report(), setting, v1::CHECK_KIND_SMOKE_TEST) == nullptr;
}

bool IsChosenForAudit(const Digest& key) {
  return static_cast<unsigned char>(key.view().back()) % kKeysPerAudit == 0;
}

std::optional<v1::CheckKind> NextCheck(const Digest& key, const internal::Entry& entry) {
  if (!CanBeSmokeTested(entry)) return std::nullopt;
  const v1::Check* smoke_test = LatestCheck(entry, v1::CHECK_KIND_SMOKE_TEST);
  if (smoke_test == nullptr) return v1::CHECK_KIND_SMOKE_TEST;
  if (IsChosenForAudit(key) && HasProvedCandidate(entry) && !entry.report().unchanged() &&
      smoke_test->outcome() == v1::OUTCOME_VERIFIED &&
      LatestCheck(entry, v1::CHECK_KIND_SIDE_BY_SIDE) == nullptr)
    return v1::CHECK_KIND_SIDE_BY_SIDE;
  if (entry.fault().not_proved() && !entry.fault().found_on_device() &&
      LatestCheck(entry, v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH) == nullptr)
    return v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH;
  return std::nullopt;
}

v1::Evidence EvidenceOf(const internal::Entry& entry, bool of_reference) {
  v1::Evidence evidence;
  evidence.set_proof(entry.has_unproved_legalization() ? v1::PROOF_OUTCOME_NOT_PROVED
                                                       : entry.report().proof().outcome());
  for (const v1::Check& check : entry.report().checks()) {
    if (check.kind() != v1::CHECK_KIND_SMOKE_TEST) evidence.set_side_by_side(check.outcome());
  }
  const v1::Check* smoke_test = DecidingSmokeTest(entry);
  if (!CanBeSmokeTested(entry) || (!of_reference && !HasProvedCandidate(entry))) {
    evidence.set_smoke_test(v1::SMOKE_TEST_NOT_RUN);
    evidence.set_smoke_test_reason(!entry.unproved_output().empty()
                                       ? "it is the compiler's own output"
                                   : entry.made_with_prover() ? "verification was off"
                                                              : "version 0.1 made the entry");
  } else if (smoke_test == nullptr) {
    evidence.set_smoke_test(v1::SMOKE_TEST_PENDING);
  } else {
    evidence.set_smoke_test(SmokeTestOf(smoke_test->outcome()));
    evidence.set_smoke_test_reason(smoke_test->reason());
  }
  return evidence;
}

}  // namespace shadercache
