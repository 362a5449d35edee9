#pragma once

#include "shadercache/internal/entry.pb.h"

namespace shadercache {

/// Whether two checks speak for the same device, driver and verifier version.
bool SameSetting(const v1::Check& a, const v1::Check& b);

/// Leaves an entry only its reference, since a device has found its candidate wrong.
void RejectCandidate(const std::string& reason, internal::Compiled& compiled);

/// Adds a check of the candidate to an entry, in place of any from the same setting. A candidate
/// that differs anywhere is dropped for good. Workers do this, and so does the daemon for a worker
/// that died in the driver.
void RecordCheck(v1::Check check, internal::Compiled& compiled);

}  // namespace shadercache
