#pragma once

// The RPCs of pipelines.proto that games and captures need.

#include <functional>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"
#include "shadercache/v1/pipelines.pb.h"

namespace shadercache {

/// The SPIR-V with that hash. It must last until the next is asked for.
using FindModule = std::function<std::string_view(const Digest&)>;

/// Fills a request with as many described pipelines as one call takes.
class RecordingBatch {
 public:
  enum class Fit { kAdded, kBatchIsFull, kTooLarge };

  /// `head` has the application and the setup.
  explicit RecordingBatch(v1::RecordPipelinesRequest head) : request_(std::move(head)) {}

  /// Gives the pipeline its id. Only one that is added is moved from.
  Fit Add(v1::RecordedPipeline& pipeline);
  /// Leaves the batch empty.
  v1::RecordPipelinesRequest Take();

 private:
  v1::RecordPipelinesRequest request_;
  size_t bytes_ = 0;
};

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
