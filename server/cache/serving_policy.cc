#include "server/cache/serving_policy.h"

#include "server/cache/evidence.h"

namespace shadercache {

Decision ServingPolicy::Decide(const ResolvedEntry& found, v1::VerifyPolicy policy) const {
  if (!found || (found.alias != nullptr && RevocationOf(*found.alias))) return {Action::kCompile};
  const internal::Entry& entry = found.entry();
  const std::optional<Revocation> revoked = RevocationOf(*found.target);
  const auto is_revoked_as = [&](Revocation::Kind kind) {
    return revoked && revoked->kind == kind;
  };

  if (is_revoked_as(Revocation::Kind::kPurged)) return {Action::kCompile};
  if (RefusalFor(entry, policy) != nullptr) return {Action::kRefuse};
  // A proof that fails still saves what the other passes made, so it comes before the ban.
  if (LacksProof(entry) &&
      (policy != v1::VERIFY_POLICY_OFF || is_revoked_as(Revocation::Kind::kUnproved)))
    return {Action::kProve};
  if (is_revoked_as(Revocation::Kind::kWrong))
    return {Action::kDropCandidate, {.reason = revoked->reason}};
  if (policy == v1::VERIFY_POLICY_REQUIRED) {
    const std::optional<v1::Check>& setting = device_.Await().setting;
    if (setting && LacksSmokeTestOn(entry, *setting)) return {Action::kSmokeTest};
  }
  return {Action::kServe, Select(entry, policy)};
}

// An entry remembers that it was cleared, so that a hit takes no lock until the list changes.
std::optional<Revocation> ServingPolicy::RevocationOf(const ReadyEntry& ready) const {
  const uint64_t version = revocations_.version();
  if (ready.cleared_by_version == version) return std::nullopt;
  const internal::Entry& entry = ready.entry();
  if (auto revoked = revocations_.Find(ready.key(), entry)) return revoked;
  for (const internal::Variant* module : {&entry.reference(), &entry.candidate()}) {
    if (!revocations_.IsBanned(NameOf(module->digest()))) continue;
    const MutexLock lock(mutex_);
    right_elsewhere_[NameOf(module->digest())] = version;
  }
  ready.cleared_by_version = version;
  return std::nullopt;
}

bool ServingPolicy::MayDownload(const Digest& blob) const {
  if (!revocations_.IsBanned(blob)) return true;
  const MutexLock lock(mutex_);
  const auto found = right_elsewhere_.find(blob);
  return found != right_elsewhere_.end() && found->second == revocations_.version();
}

}  // namespace shadercache
