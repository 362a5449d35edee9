#include "proto/entry_checks.h"

#include <algorithm>

namespace shadercache {

bool SameSetting(const v1::Check& a, const v1::Check& b) {
  return a.verifier_version() == b.verifier_version() && a.device().name() == b.device().name() &&
         a.device().driver() == b.device().driver();
}

const v1::Check* FindCheck(const v1::Report& report, const v1::Check& setting, v1::CheckKind kind) {
  for (const v1::Check& check : report.checks()) {
    if (check.kind() == kind && SameSetting(check, setting)) return &check;
  }
  return nullptr;
}

void RejectCandidate(const std::string& reason, internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  entry.clear_fault();
  internal::Fault& fault = *entry.mutable_fault();
  fault.set_found_on_device(true);
  *fault.mutable_wrong() = entry.candidate().digest();
  fault.set_reason(reason);
  entry.clear_candidate();
  entry.mutable_report()->clear_optimised_bytes();
  compiled.clear_candidate();
}

void RecordCheck(v1::Check check, internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  const bool can_withdraw = check.kind() != v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH &&
                            entry.has_candidate() && !entry.report().unchanged();
  const bool withdraws = check.outcome() == v1::OUTCOME_DIFFERENT && can_withdraw;
  if (withdraws) {
    const char* const lead = check.kind() == v1::CHECK_KIND_SMOKE_TEST
                                 ? "the optimised shader failed its smoke test: "
                                 : "the optimised shader is different: ";
    RejectCandidate(lead + check.reason(), compiled);
  }
  auto& checks = *entry.mutable_report()->mutable_checks();
  const auto replaced = [&](const v1::Check& earlier) {
    // What passed is no longer what is served.
    if (withdraws && earlier.kind() == v1::CHECK_KIND_SMOKE_TEST) return true;
    return earlier.kind() == check.kind() && SameSetting(earlier, check);
  };
  checks.erase(std::remove_if(checks.begin(), checks.end(), replaced), checks.end());
  *checks.Add() = std::move(check);
}

}  // namespace shadercache
