#pragma once

// The RPCs of cache.proto that move blobs and the invalidation log.

#include <memory>
#include <span>

#include "client/rpc/connection.h"
#include "proto/identity/digest.h"

namespace shadercache {

/// `bytes` must outlive the RPC.
std::unique_ptr<Rpc> StartUpload(ChannelSet& channels, const Digest& digest, std::string_view bytes,
                                 Deadline deadline);
/// Fills in the data of `blob`, which must outlive the RPC. `CheckArtifact` must follow.
std::unique_ptr<Rpc> StartDownload(ChannelSet& channels, v1::Blob& blob, Deadline deadline);
/// Fills in the data from the compressed form. `CheckArtifact` must follow.
void DecompressArtifact(v1::Blob& blob);
/// Returns DataLoss if the data is not what the daemon meant to send.
absl::Status CheckArtifact(const v1::Blob& blob);

/// Puts small `bytes` inline in `blob`, and uploads large ones. `blob` must have their hash.
absl::Status AttachOrUpload(const Connection& connection, std::string_view bytes, v1::Blob& blob,
                            const CallLimits& limits);

/// Reads all of the invalidation log after some number, page by page.
class LogReader final : public Operation {
 public:
  LogReader(ChannelSet& channels, uint64_t after, Deadline deadline)
      : channels_(channels), after_(after), deadline_(deadline) {}

  bool Advance() override;
  Deadline wake_time() const override { return deadline_; }

  /// Once it is done: the pages as one response.
  absl::StatusOr<v1::ListInvalidationsResponse> log = v1::ListInvalidationsResponse();

 private:
  absl::StatusOr<bool> AddPage();

  ChannelSet& channels_;
  uint64_t after_;
  const Deadline deadline_;
  std::optional<Rpc> rpc_;
  v1::ListInvalidationsResponse page_;
};

/// Sends up to `kMaxBatchItems` hit counts, by key.
std::unique_ptr<Rpc> StartReport(ChannelSet& channels,
                                 std::span<const std::pair<Digest, uint32_t>> hits,
                                 Deadline deadline);

}  // namespace shadercache
