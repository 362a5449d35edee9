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

/// Applies a request's policy to an entry that is no refusal. `setting` is the daemon's device and
/// verifier, if it has a device. Empty if the entry must first be checked there.
///
/// Best effort is content with a shader verified on any device, so that a new driver does not turn
/// a whole cache cold. An open outcome from elsewhere settles nothing, and nor does an older
/// verifier.
std::optional<Decision> Decide(const internal::Entry& entry, v1::VerifyPolicy policy,
                               const std::optional<v1::Check>& setting);

/// Whether any policy could be served the reference.
bool MayServeReference(const internal::Entry& entry);

}  // namespace shadercache
