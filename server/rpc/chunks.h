#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/support/sync_stream.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/size_limits.h"

// Blobs that travel as the `chunk` of several messages.

namespace shadercache {

/// `first` has been read, and has the blob's digest. Returns InvalidArgument unless the bytes
/// match.
template <typename Message>
absl::StatusOr<std::pair<Digest, std::string>> ReceiveChunks(grpc::ServerReader<Message>& reader,
                                                             const Message& first) {
  ASSIGN_OR_RETURN(const Digest digest, FromProto(first.digest()));
  const uint64_t size = first.digest().size_bytes();
  if (size > kMaxBlobBytes)
    return absl::InvalidArgumentError("the blob is over the limit of 64 MiB");
  std::string data = first.chunk();
  for (Message message; data.size() <= size && reader.Read(&message);) data += message.chunk();
  if (data.size() != size || Digest::Of(data) != digest) {
    return absl::InvalidArgumentError("the bytes do not match their digest and size");
  }
  return std::pair(digest, std::move(data));
}

/// Sends `message` with each chunk in turn. Returns false if the client has gone.
template <typename Message>
bool SendChunks(grpc::ServerWriter<Message>& writer, Message message, const std::string& data) {
  for (size_t at = 0; at < data.size(); at += kMaxInlineBytes) {
    message.set_chunk(data.substr(at, kMaxInlineBytes));
    if (!writer.Write(message)) return false;
  }
  return true;
}

}  // namespace shadercache
