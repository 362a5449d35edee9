#include "client/rpc/connection.h"

#include <absl/strings/match.h>
#include <grpcpp/grpcpp.h>

#include "proto/identity/digest.h"

namespace shadercache {

Connection::Connection(const std::string& address) : address_(address) {
  grpc::ChannelArguments arguments;
  // A studio's web proxy is no way to its shader cache.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC would wait a second, then minutes, for a daemon that restarts in a moment.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Its own retries keep a copy of every request, and the callers have theirs.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  cache_ = v1::ShaderCache::NewStub(channel_);
}

absl::Status Connection::Translate(const grpc::Status& status) const {
  if (status.ok()) return absl::OkStatus();
  const std::string& message = status.error_message();
  if (status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
    return absl::DeadlineExceededError("the daemon did not answer in time");
  }
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE) {
    return absl::UnavailableError(absl::StartsWith(message, "failed to connect")
                                      ? "cannot reach a daemon at " + address_
                                      : "the daemon at " + address_ +
                                            " is unavailable: " + message);
  }
  return {static_cast<absl::StatusCode>(status.error_code()), message};
}

absl::Status Connection::Attach(std::string_view bytes, v1::Blob& blob, const Limit& limit) const {
  if (bytes.size() <= kMaxInlineBytes) {
    blob.set_data(std::string(bytes));
    return absl::OkStatus();
  }
  v1::UploadRequest message;
  *message.mutable_digest() = blob.digest();
  message.mutable_digest()->set_size_bytes(bytes.size());
  return SendChunks(*cache_, &CacheStub::Upload, message, bytes, limit);
}

absl::Status Connection::Complete(v1::Blob& blob, const Limit& limit) const {
  if (!blob.has_data()) {
    v1::DownloadRequest request;
    *request.mutable_digest() = blob.digest();
    const auto take = [&](const v1::DownloadResponse& part) {
      return blob.mutable_data()->append(part.chunk()).size() <= kMaxBlobBytes;
    };
    RETURN_IF_ERROR(Stream(*cache_, &CacheStub::Download, request, limit, take));
  }
  if (Digest::Of(blob.data()).view() != blob.digest().sha256()) {
    return absl::DataLossError("the artifact that arrived does not match its digest");
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ListInvalidationsResponse> Connection::Invalidations(uint64_t after,
                                                                        const Limit& limit) const {
  v1::ListInvalidationsResponse log;
  for (v1::ListInvalidationsRequest request;;) {
    request.set_after(after + log.invalidations_size());
    v1::ListInvalidationsResponse page;
    RETURN_IF_ERROR(Call(*cache_, &CacheStub::ListInvalidations, request, page, limit));
    if (!log.invalidations().empty() && page.epoch() != log.epoch())
      return absl::UnavailableError("the daemon was replaced while its log was read");
    log.MergeFrom(page);
    if (after + log.invalidations_size() >= page.invalidation_head()) return log;
    if (page.invalidations().empty()) return absl::DataLossError("the daemon's log has a gap");
  }
}

}  // namespace shadercache
