#include "client/connection.h"

#include <absl/strings/match.h>
#include <grpcpp/grpcpp.h>

#include "proto/identity/digest.h"
#include "proto/size_limits.h"
#include "proto/status_macros.h"

namespace shadercache {

Connection::Connection(const std::string& address) : address_(address) {
  grpc::ChannelArguments arguments;
  // A studio's web proxy is no way to its shader cache.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC would wait a second, then minutes, for a daemon that restarts in a moment.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  const auto channel =
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  cache_ = v1::ShaderCache::NewStub(channel);
  admin_ = v1::Admin::NewStub(channel);
}

absl::Status Connection::Translate(const grpc::Status& status) const {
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

absl::Status Connection::Attach(const std::string& bytes, v1::Blob& blob, Deadline deadline) const {
  if (bytes.size() <= kMaxInlineBytes) {
    blob.set_data(bytes);
    return absl::OkStatus();
  }
  grpc::ClientContext context;
  context.set_deadline(deadline);
  v1::UploadResponse response;
  const auto writer = cache_->Upload(&context, &response);
  v1::UploadRequest message;
  *message.mutable_digest() = blob.digest();
  for (size_t at = 0; at < bytes.size(); at += kMaxInlineBytes) {
    message.set_chunk(bytes.substr(at, kMaxInlineBytes));
    if (!writer->Write(message)) break;
  }
  writer->WritesDone();
  return Translate(writer->Finish());
}

absl::Status Connection::Complete(v1::Blob& blob, Deadline deadline) const {
  if (!blob.has_data()) {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    v1::DownloadRequest request;
    *request.mutable_digest() = blob.digest();
    const auto reader = cache_->Download(&context, request);
    for (v1::DownloadResponse message; reader->Read(&message);) {
      blob.mutable_data()->append(message.chunk());
      if (blob.data().size() > kMaxBlobBytes) context.TryCancel();
    }
    RETURN_IF_ERROR(Translate(reader->Finish()));
  }
  if (Digest::Of(blob.data()).view() != blob.digest().sha256()) {
    return absl::DataLossError("the artifact that arrived does not match its digest");
  }
  return absl::OkStatus();
}

}  // namespace shadercache
