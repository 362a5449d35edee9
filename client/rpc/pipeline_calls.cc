#include "client/rpc/pipeline_calls.h"

#include "client/rpc/cache_calls.h"
#include "client/rpc/retry.h"
#include "proto/conversions.h"
#include "proto/identity/checksum.h"
#include "proto/pipeline_descriptions.h"
#include "storage/pack/decompress.h"

namespace shadercache {
namespace {

constexpr Method<v1::RecordPipelinesRequest, v1::RecordPipelinesResponse> kRecord{
    "/shadercache.v1.Pipelines/Record"};
constexpr Method<v1::ListPartsRequest, v1::ListPartsResponse> kListParts{
    "/shadercache.v1.Pipelines/ListParts"};
constexpr Method<v1::FetchPartRequest, v1::PipelineChunk> kFetchPart{
    "/shadercache.v1.Pipelines/FetchPart"};

// Ids, descriptions and modules take a round each. A further one is for what was evicted meanwhile.
constexpr int kMaxRecordRounds = 6;

// `head` has the application and the setup, and no pipeline.
absl::Status SendModules(const Connection& connection, v1::RecordPipelinesRequest head,
                         const v1::RecordPipelinesResponse& wanted, const FindModule& find_module,
                         const CallLimits& limits) {
  size_t bytes = 0;
  const auto flush = [&] {
    absl::Status sent =
        bytes == 0 ? absl::OkStatus() : connection.Ask(kRecord, head, limits).status();
    head.clear_modules();
    bytes = 0;
    return sent;
  };
  for (const std::string& digest : wanted.modules_wanted()) {
    const std::string_view code = find_module(Digest::Trusted(digest));
    if (code.empty()) return absl::DataLossError("the daemon wants a module that no pipeline has");
    v1::Blob blob;
    blob.mutable_digest()->set_sha256(digest);
    RETURN_IF_ERROR(AttachOrUpload(connection, code, blob, limits));
    if (!blob.has_data()) continue;
    if (bytes + code.size() > kMessageBudgetBytes) RETURN_IF_ERROR(flush());
    bytes += code.size();
    head.add_modules(std::move(*blob.mutable_data()));
  }
  return flush();
}

}  // namespace

RecordingBatch::Fit RecordingBatch::Add(v1::RecordedPipeline& pipeline) {
  if (pipeline.id().empty()) pipeline.set_id(PipelineId(request_.setup(), pipeline).bytes());
  const size_t bytes = pipeline.ByteSizeLong();
  if (bytes > kMaxDescriptionBytes) return Fit::kTooLarge;
  if (static_cast<size_t>(request_.pipelines_size()) == kMaxBatchItems ||
      bytes_ + bytes > kMessageBudgetBytes)
    return Fit::kBatchIsFull;
  bytes_ += bytes;
  *request_.add_pipelines() = std::move(pipeline);
  return Fit::kAdded;
}

v1::RecordPipelinesRequest RecordingBatch::Take() {
  v1::RecordPipelinesRequest head;
  *head.mutable_application() = request_.application();
  *head.mutable_setup() = request_.setup();
  bytes_ = 0;
  return std::exchange(request_, head);
}

absl::Status RecordPipelines(const Connection& connection,
                             const v1::RecordPipelinesRequest& described,
                             const FindModule& find_module, const CallLimits& limits) {
  v1::RecordPipelinesRequest head;
  *head.mutable_application() = described.application();
  *head.mutable_setup() = described.setup();
  v1::RecordPipelinesRequest request = head;
  request.set_job(described.job());
  *request.mutable_unrecorded() = described.unrecorded();
  for (const v1::RecordedPipeline& pipeline : described.pipelines())
    request.add_pipelines()->set_id(pipeline.id());
  for (int round = 0; round < kMaxRecordRounds; ++round) {
    ASSIGN_OR_RETURN(const v1::RecordPipelinesResponse wanted,
                     connection.Ask(kRecord, request, limits));
    if (wanted.descriptions_wanted().empty() && wanted.modules_wanted().empty())
      return absl::OkStatus();
    for (const uint32_t index : wanted.descriptions_wanted()) {
      if (index >= static_cast<uint32_t>(request.pipelines_size()))
        return absl::DataLossError("the daemon wants a pipeline that is not in the batch");
      *request.mutable_pipelines(static_cast<int>(index)) =
          described.pipelines(static_cast<int>(index));
    }
    RETURN_IF_ERROR(SendModules(connection, head, wanted, find_module, limits));
  }
  return absl::FailedPreconditionError("the daemon's store has no room for the pipelines");
}

absl::StatusOr<v1::ListPartsResponse> ListParts(const Connection& connection,
                                                const v1::ListPartsRequest& request,
                                                const CallLimits& limits) {
  absl::StatusOr<v1::ListPartsResponse> listed;
  RETURN_IF_ERROR(RetryWhileUnavailable(connection, limits, [&] {
    return (listed = connection.Ask(kListParts, request, limits)).status();
  }));
  return listed;
}

absl::StatusOr<std::string> FetchPart(const Connection& connection,
                                      const v1::ListPartsRequest& list, const v1::CachePart& part,
                                      const CallLimits& limits) {
  v1::FetchPartRequest request;
  *request.mutable_list() = list;
  *request.mutable_digest() = part.digest();
  std::string frame;
  RETURN_IF_ERROR(RetryWhileUnavailable(connection, limits, [&] {
    frame.clear();
    return connection.Stream(kFetchPart, request, limits, [&](const v1::PipelineChunk& next) {
      return frame.append(next.chunk()).size() <= kMaxBlobBytes + kMiB;
    });
  }));
  std::string data;
  if (!pack::Decompress(frame, nullptr, data, kMaxBlobBytes) || Xxh3(data) != part.xxh3())
    return absl::DataLossError("a part of the pipeline cache arrived damaged");
  return data;
}

}  // namespace shadercache
