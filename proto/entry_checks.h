#pragma once

#include "shadercache/internal/entry.pb.h"

namespace shadercache {

/// Whether two checks speak for the same device, driver and verifier version.
bool SameSetting(const v1::Check& a, const v1::Check& b);

/// An entry's check of that kind from the same setting. Null if it has none.
const v1::Check* FindCheck(const v1::Report& report, const v1::Check& setting, v1::CheckKind kind);

/// Leaves an entry only its reference, since a device has found its candidate wrong.
void RejectCandidate(const std::string& reason, internal::Compiled& compiled);

/// Adds a check to an entry, in place of any of its kind from the same setting. A candidate that
/// fails a smoke test or differs side by side is dropped for good, unless it is the reference.
/// Workers do this, and so does the daemon for a worker that died in the driver.
void RecordCheck(v1::Check check, internal::Compiled& compiled);

}  // namespace shadercache
