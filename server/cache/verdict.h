#pragma once

// What an entry's proof allows. `ServingPolicy` combines this with what has been revoked.

#include "shadercache/internal/entry.pb.h"
#include "shadercache/v1/cache.pb.h"

namespace shadercache {

/// Which of an entry's two modules a request gets, and what it is told about that.
struct Selection {
  bool is_reference = false;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  /// It lasts as long as the entry.
  std::string_view reason;
  bool is_provisional = false;
};

/// The error that answers a request with this policy, or null if the entry has a shader for it.
const v1::Error* RefusalFor(const internal::Entry& entry, v1::VerifyPolicy policy);
/// Whether the entry is a refusal that a newer toolchain might not repeat.
bool IsTooNew(const internal::Entry& entry);

/// Whether the entry's reference needed no legalizing, or that is proved.
bool HasSoundReference(const internal::Entry& entry);
/// Whether the entry's optimised shader, and the legalization behind it, are proved.
bool HasProvedCandidate(const internal::Entry& entry);
/// Whether it was made with verification off, and nobody has tried to prove it since.
bool LacksProof(const internal::Entry& entry);

/// For an entry that is no refusal. Only with verification off is an optimised shader selected
/// without a proof. Otherwise the entry must not lack one.
Selection Select(const internal::Entry& entry, v1::VerifyPolicy policy);
/// What people are told of such an entry: what the default policy selects, or where that gives no
/// shader, what verification off does.
Selection SelectForDisplay(const internal::Entry& entry);
/// The name of that verdict, or "refused".
std::string VerdictNameOf(const internal::Entry& entry);

/// Whether any policy could select the reference.
bool MaySelectReference(const internal::Entry& entry);

}  // namespace shadercache
