#pragma once

#include <span>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"

// The RPCs of cache.proto other than Lookup and Compile.

namespace shadercache {

/// Puts small `bytes` inline in `blob`, and uploads large ones. `blob` must have their hash.
absl::Status AttachOrUpload(const Connection& connection, std::string_view bytes, v1::Blob& blob,
                            const CallLimits& limits);

/// Downloads the bytes of `blob` if they did not come with it.
/// Returns DataLoss if they do not match its digest.
absl::Status DownloadAndVerify(const Connection& connection, v1::Blob& blob,
                               const CallLimits& limits);

/// All of the invalidation log after number `after`, as one response.
absl::StatusOr<v1::ListInvalidationsResponse> ListInvalidations(const Connection& connection,
                                                                uint64_t after,
                                                                const CallLimits& limits);

/// Sends hit counts by key, in as many calls as they need.
absl::Status ReportHits(const Connection& connection,
                        std::span<const std::pair<Digest, uint32_t>> hits,
                        const CallLimits& limits);

}  // namespace shadercache
