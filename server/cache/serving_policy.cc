#include "server/cache/serving_policy.h"

#include <algorithm>

#include "proto/entry_checks.h"

namespace shadercache {
namespace {

bool IsVerified(const v1::Check& check) { return check.outcome() == v1::OUTCOME_VERIFIED; }

// The check that speaks for the entry; null if none does.
const v1::Check* DecidingCheck(const v1::Report& report, v1::VerifyPolicy policy,
                               const std::optional<v1::Check>& setting) {
  const v1::Check* own = nullptr;
  for (const v1::Check& check : report.checks()) {
    const bool is_current = !setting || check.verifier_version() >= setting->verifier_version();
    if (IsVerified(check) && is_current && policy != v1::VERIFY_POLICY_REQUIRED) return &check;
    if (setting && SameSetting(check, *setting)) own = &check;
  }
  return own;
}

}  // namespace

std::optional<Decision> Decide(const internal::Entry& entry, v1::VerifyPolicy policy,
                               const std::optional<v1::Check>& setting) {
  Decision decision{.serves_reference = !entry.has_candidate(),
                    .verdict = v1::VERDICT_FALLBACK,
                    .reason = entry.fault().reason(),
                    .provisional = entry.has_exceeded()};
  if (!entry.has_candidate()) return decision;

  const v1::Check* check = DecidingCheck(entry.report(), policy, setting);
  if (check == nullptr) {
    if (policy != v1::VERIFY_POLICY_OFF && setting) return std::nullopt;
    decision.verdict = v1::VERDICT_SKIPPED;
    decision.reason = policy == v1::VERIFY_POLICY_OFF ? "verification was off"
                                                      : "the daemon has no Vulkan device";
  } else if (IsVerified(*check)) {
    decision.verdict = v1::VERDICT_VERIFIED;
  } else {
    decision.verdict = check->outcome() == v1::OUTCOME_UNSUPPORTED ? v1::VERDICT_UNSUPPORTED
                                                                   : v1::VERDICT_INCONCLUSIVE;
    decision.reason = check->reason();
    decision.serves_reference = policy == v1::VERIFY_POLICY_REQUIRED;
  }
  // What the other passes made of it is served by the same rules, but is still a fallback.
  if (entry.has_fault()) {
    decision.verdict = v1::VERDICT_FALLBACK;
    decision.reason = entry.fault().reason();
  }
  return decision;
}

bool MayServeReference(const internal::Entry& entry) {
  return !entry.has_candidate() || !std::ranges::all_of(entry.report().checks(), IsVerified);
}

}  // namespace shadercache
