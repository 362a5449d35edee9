#include "server/cache/withdrawal.h"

#include "server/cache/verdict.h"

namespace shadercache {
namespace {

// So that a page of invalidations fits in a message.
constexpr size_t kMaxWithdrawalReasonBytes = 600;

bool HaveSameDigest(const v1::Digest& one, const v1::Digest& other) {
  return one.sha256() == other.sha256();
}

}  // namespace

std::optional<v1::Invalidation> WithdrawalBy(const Digest& key, const internal::Entry* before,
                                             const internal::Entry& after) {
  const internal::Fault& fault = after.fault();
  const bool replaces_candidate =
      before != nullptr && before->has_candidate() && after.has_reference() &&
      !HaveSameDigest(before->candidate().digest(), after.candidate().digest());
  if (!fault.has_wrong() && !replaces_candidate) return std::nullopt;

  v1::Invalidation withdrawal = InvalidationOf(key, after);
  for (const internal::Variant* module : {&after.reference(), &after.candidate()}) {
    if (module->has_digest()) withdrawal.add_still_served(module->digest().sha256());
  }
  const bool has_short_reason =
      !fault.reason().empty() && fault.reason().size() <= kMaxWithdrawalReasonBytes;
  withdrawal.set_reason(has_short_reason ? fault.reason() : "the entry was replaced");
  if (fault.has_wrong()) {
    *withdrawal.mutable_wrong() = fault.wrong();
    withdrawal.set_reference(after.reference().digest().sha256());
  } else if (LacksProof(*before) && !LacksProof(after)) {
    *withdrawal.mutable_unproved() = before->candidate().digest();
    withdrawal.set_reference(before->reference().digest().sha256());
  }
  return withdrawal;
}

}  // namespace shadercache
