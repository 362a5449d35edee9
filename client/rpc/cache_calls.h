#pragma once

#include <span>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"

// The lesser calls of cache.proto.

namespace shadercache {

/// Puts `bytes` in `blob` if they are few, and otherwise uploads them. `blob` has their hash.
absl::Status Attach(const Connection& connection, std::string_view bytes, v1::Blob& blob,
                    const Limit& limit);

/// Downloads the bytes of `blob` if they did not come with it.
/// Returns DataLoss if they do not match its digest.
absl::Status Complete(const Connection& connection, v1::Blob& blob, const Limit& limit);

/// All of the invalidation log after number `after`, as one response.
absl::StatusOr<v1::ListInvalidationsResponse> ListInvalidations(const Connection& connection,
                                                                uint64_t after, const Limit& limit);

/// Any number of counts, by key.
absl::Status ReportHits(const Connection& connection,
                        std::span<const std::pair<Digest, uint32_t>> hits, const Limit& limit);

}  // namespace shadercache
