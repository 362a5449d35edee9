#pragma once

// The RPCs of pipelines.proto that games and captures need.

#include <functional>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"
#include "shadercache/v1/pipelines.pb.h"

namespace shadercache {

/// The SPIR-V with that hash. It must last until the next is asked for.
using FindModule = std::function<std::string_view(const Digest&)>;

/// Whether one more pipeline would make the request too large for a call. An empty one takes any.
bool IsFull(const v1::RecordPipelinesRequest& request, size_t description_bytes);

/// Records the pipelines of `described`, and sends only those of their descriptions and modules
/// that the daemon lacks. It makes one attempt.
absl::Status RecordPipelines(const Connection& connection,
                             const v1::RecordPipelinesRequest& described,
                             const FindModule& find_module, const CallLimits& limits);

absl::StatusOr<v1::ListPartsResponse> ListParts(const Connection& connection,
                                                const v1::ListPartsRequest& request,
                                                const CallLimits& limits);

/// Returns DataLoss unless the data matches the part's checksum.
absl::StatusOr<std::string> FetchPart(const Connection& connection,
                                      const v1::ListPartsRequest& list, const v1::CachePart& part,
                                      const CallLimits& limits);

}  // namespace shadercache
