#pragma once

#include <optional>

#include "proto/identity/digest.h"
#include "shadercache/internal/entry.pb.h"

// What devices have shown of an entry, and what they still have to do for it.

namespace shadercache {

/// Null if there is none.
const v1::Check* LatestCheck(const internal::Entry& entry, v1::CheckKind kind);

/// Whether the entry can be smoke-tested, and has not been on this device, driver and verifier.
bool LacksSmokeTestOn(const internal::Entry& entry, const v1::Check& setting);

/// Whether a proved shader under this key also runs beside its reference, as a test of the prover.
/// True for one key in 16, the same on every machine.
bool IsChosenForAudit(const Digest& key);

/// What the entry under `key` needs next, on whichever device. Empty if it needs nothing, or must
/// first be proved.
std::optional<v1::CheckKind> NextCheck(const Digest& key, const internal::Entry& entry);

/// Of one of the entry's two modules. A smoke test that has yet to run is pending, whether or not
/// the daemon has a device.
v1::Evidence EvidenceOf(const internal::Entry& entry, bool of_reference);

}  // namespace shadercache
