#include "client/rpc/cache_calls.h"

#include "proto/conversions.h"
#include "proto/identity/checksum.h"
#include "storage/pack/decompress.h"

namespace shadercache {

std::unique_ptr<Rpc> StartUpload(ChannelSet& channels, const Digest& digest, std::string_view bytes,
                                 Deadline deadline) {
  v1::UploadRequest message;
  message.mutable_digest()->set_sha256(digest.bytes());
  message.mutable_digest()->set_size_bytes(bytes.size());
  return std::make_unique<Rpc>(channels, "/shadercache.v1.ShaderCache/Upload", deadline,
                               Rpc::SendingChunks(std::move(message), bytes),
                               Rpc::Ignoring<v1::UploadResponse>());
}

std::unique_ptr<Rpc> StartDownload(ChannelSet& channels, v1::Blob& blob, Deadline deadline) {
  v1::DownloadRequest request;
  *request.mutable_digest() = blob.digest();
  const auto append = [&blob](const v1::DownloadResponse& part) {
    return blob.mutable_data()->append(part.chunk()).size() <= kMaxBlobBytes;
  };
  return std::make_unique<Rpc>(channels, "/shadercache.v1.ShaderCache/Download", deadline,
                               Rpc::Sending(std::move(request)),
                               Rpc::Taking<v1::DownloadResponse>(append));
}

void DecompressArtifact(v1::Blob& blob) {
  // It stands in for inline data, so it is no larger than that may be.
  const size_t expected = std::min<uint64_t>(blob.digest().size_bytes(), kMaxInlineBytes);
  std::string& data = *blob.mutable_data();
  if (!pack::DecompressShader(blob.compressed(), nullptr, expected, data)) data.clear();
}

absl::Status CheckArtifact(const v1::Blob& blob) {
  const bool is_whole = blob.has_xxh3() ? Xxh3(blob.data()) == blob.xxh3()
                                        : Digest::Of(blob.data()).view() == blob.digest().sha256();
  if (is_whole && !blob.data().empty()) return absl::OkStatus();
  return absl::DataLossError("the artifact that arrived is damaged");
}

absl::Status AttachOrUpload(const Connection& connection, std::string_view bytes, v1::Blob& blob,
                            const CallLimits& limits) {
  if (bytes.size() <= kMaxInlineBytes) {
    blob.set_data(std::string(bytes));
    return absl::OkStatus();
  }
  const Connection::Lease channels = connection.Borrow();
  const std::unique_ptr<Rpc> upload =
      StartUpload(*channels, NameOf(blob.digest()), bytes, limits.deadline);
  upload->Run(*channels);
  return upload->status();
}

bool LogReader::Advance() {
  for (;;) {
    if (!rpc_) {
      v1::ListInvalidationsRequest request;
      request.set_after(after_);
      const auto keep = [this](v1::ListInvalidationsResponse& page) {
        page_ = std::move(page);
        return true;
      };
      rpc_.emplace(channels_, "/shadercache.v1.ShaderCache/ListInvalidations", deadline_,
                   Rpc::Sending(std::move(request)),
                   Rpc::Taking<v1::ListInvalidationsResponse>(keep));
    }
    if (!rpc_->Advance()) return false;
    const absl::StatusOr<bool> has_more = AddPage();
    if (!has_more.ok()) log = has_more.status();
    if (!has_more.value_or(false)) return true;
    rpc_.reset();
  }
}

absl::StatusOr<bool> LogReader::AddPage() {
  RETURN_IF_ERROR(rpc_->status());
  const v1::ListInvalidationsResponse page = std::exchange(page_, {});
  if (!log->invalidations().empty() && page.epoch() != log->epoch())
    return absl::UnavailableError("the daemon was replaced while its log was read");
  log->MergeFrom(page);
  if (page.invalidations().empty()) return false;
  const uint64_t last = page.invalidations().rbegin()->number();
  if (last <= std::exchange(after_, last))
    return absl::DataLossError("the daemon's log goes backwards");
  return last < page.invalidation_head();
}

std::unique_ptr<Rpc> StartReport(ChannelSet& channels,
                                 std::span<const std::pair<Digest, uint32_t>> hits,
                                 Deadline deadline) {
  v1::ReportHitsRequest request;
  for (const auto& [key, count] : hits) {
    v1::KeyHits& each = *request.add_hits();
    each.set_key(key.bytes());
    each.set_count(count);
  }
  return std::make_unique<Rpc>(channels, "/shadercache.v1.ShaderCache/ReportHits", deadline,
                               Rpc::Sending(std::move(request)),
                               Rpc::Ignoring<v1::ReportHitsResponse>());
}

}  // namespace shadercache
