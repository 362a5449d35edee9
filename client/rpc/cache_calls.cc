#include "client/rpc/cache_calls.h"

namespace shadercache {
namespace {

constexpr Method<v1::UploadRequest, v1::UploadResponse> kUpload{
    "/shadercache.v1.ShaderCache/Upload"};
constexpr Method<v1::DownloadRequest, v1::DownloadResponse> kDownload{
    "/shadercache.v1.ShaderCache/Download"};
constexpr Method<v1::ListInvalidationsRequest, v1::ListInvalidationsResponse> kListInvalidations{
    "/shadercache.v1.ShaderCache/ListInvalidations"};
constexpr Method<v1::ReportHitsRequest, v1::ReportHitsResponse> kReportHits{
    "/shadercache.v1.ShaderCache/ReportHits"};

}  // namespace

absl::Status AttachOrUpload(const Connection& connection, std::string_view bytes, v1::Blob& blob,
                            const CallLimits& limits) {
  if (bytes.size() <= kMaxInlineBytes) {
    blob.set_data(std::string(bytes));
    return absl::OkStatus();
  }
  v1::UploadRequest message;
  *message.mutable_digest() = blob.digest();
  message.mutable_digest()->set_size_bytes(bytes.size());
  return connection.SendChunks(kUpload, message, bytes, limits);
}

absl::Status DownloadAndVerify(const Connection& connection, v1::Blob& blob,
                               const CallLimits& limits) {
  if (!blob.has_data()) {
    v1::DownloadRequest request;
    *request.mutable_digest() = blob.digest();
    const auto take = [&](const v1::DownloadResponse& part) {
      return blob.mutable_data()->append(part.chunk()).size() <= kMaxBlobBytes;
    };
    RETURN_IF_ERROR(connection.Stream(kDownload, request, limits, take));
  }
  if (Digest::Of(blob.data()).view() != blob.digest().sha256()) {
    return absl::DataLossError("the artifact that arrived does not match its digest");
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ListInvalidationsResponse> ListInvalidations(const Connection& connection,
                                                                uint64_t after,
                                                                const CallLimits& limits) {
  v1::ListInvalidationsResponse log;
  v1::ListInvalidationsRequest request;
  for (request.set_after(after);;) {
    ASSIGN_OR_RETURN(const auto page, connection.Ask(kListInvalidations, request, limits));
    if (!log.invalidations().empty() && page.epoch() != log.epoch())
      return absl::UnavailableError("the daemon was replaced while its log was read");
    log.MergeFrom(page);
    if (page.invalidations().empty()) return log;
    const uint64_t last = page.invalidations().rbegin()->number();
    if (last <= request.after()) return absl::DataLossError("the daemon's log goes backwards");
    if (last >= page.invalidation_head()) return log;
    request.set_after(last);
  }
}

absl::Status ReportHits(const Connection& connection,
                        std::span<const std::pair<Digest, uint32_t>> hits,
                        const CallLimits& limits) {
  while (!hits.empty()) {
    v1::ReportHitsRequest request;
    for (const auto& [key, count] : hits.first(std::min(hits.size(), kMaxBatchItems))) {
      v1::KeyHits& each = *request.add_hits();
      each.set_key(key.bytes());
      each.set_count(count);
    }
    RETURN_IF_ERROR(connection.Ask(kReportHits, request, limits).status());
    hits = hits.subspan(request.hits_size());
  }
  return absl::OkStatus();
}

}  // namespace shadercache
