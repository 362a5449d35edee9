#pragma once

#include <optional>
#include <string_view>

#include "shadercache/internal/entry.pb.h"

namespace shadercache {

/// What one request gets from an entry.
struct Decision {
  bool serves_reference = false;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  /// It lasts as long as the entry.
  std::string_view reason;
  bool provisional = false;
};

/// The error that answers a request with this policy, or null if the entry has a shader for it.
const v1::Error* RefusalFor(const internal::Entry& entry, v1::VerifyPolicy policy);

/// Whether the entry's reference needed no legalizing, or that is proved.
bool HasSoundReference(const internal::Entry& entry);

/// Whether the entry's optimised shader, and the legalization behind it, are proved.
bool HasProvedCandidate(const internal::Entry& entry);

/// Applies a request's policy to an entry that does not refuse it. Only with verification off is an
/// optimised shader served without a proof. Empty if the entry must first be proved.
std::optional<Decision> Decide(const internal::Entry& entry, v1::VerifyPolicy policy);

/// What people are told of an entry that is no refusal: the decision for the default policy, or
/// where that gives no shader, for verification off.
Decision DecideForDisplay(const internal::Entry& entry);

/// Whether any policy could be served the reference.
bool MayServeReference(const internal::Entry& entry);

}  // namespace shadercache
