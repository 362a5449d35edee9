#pragma once

#include "server/core/core.h"
#include "server/rpc/guard.h"
#include "server/rpc/open_streams.h"
#include "shadercache/v1/cache.grpc.pb.h"

namespace shadercache {

/// Lookups and Compile run on completion queues, so that no number of waiting calls takes a thread
/// from a hit. The rare calls here take one each from gRPC's pool.
class CacheService final
    : public v1::ShaderCache::WithRawMethod_Lookup<v1::ShaderCache::WithRawMethod_KeepLookingUp<
          v1::ShaderCache::WithRawMethod_Compile<v1::ShaderCache::Service>>> {
 public:
  explicit CacheService(Core& core) : core_(core) {}

  Core& core() { return core_; }
  OpenStreams& lookup_streams() { return lookup_streams_; }

  grpc::Status Upload(grpc::ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadResponse* response) override;
  grpc::Status Download(grpc::ServerContext* context, const v1::DownloadRequest* request,
                        grpc::ServerWriter<v1::DownloadResponse>* writer) override;
  grpc::Status Verify(grpc::ServerContext* context, const v1::VerifyRequest* request,
                      v1::VerifyResponse* response) override;
  grpc::Status ListInvalidations(grpc::ServerContext* context,
                                 const v1::ListInvalidationsRequest* request,
                                 v1::ListInvalidationsResponse* response) override;
  grpc::Status ReportHits(grpc::ServerContext* context, const v1::ReportHitsRequest* request,
                          v1::ReportHitsResponse* response) override;
  grpc::Status ReportUncached(grpc::ServerContext* context,
                              const v1::ReportUncachedRequest* request,
                              v1::ReportUncachedResponse* response) override;

 private:
  Core& core_;
  OpenStreams lookup_streams_;
};

/// The tag of every operation on the server's completion queues.
class Completion {
 public:
  virtual void Completed(bool ok) = 0;

 protected:
  ~Completion() = default;
};

/// Each starts waiting for one call, and that call for the next, until the server shuts down.
void AcceptLookup(CacheService& service, grpc::ServerCompletionQueue& queue);
void AcceptLookupStream(CacheService& service, grpc::ServerCompletionQueue& queue);
void AcceptCompile(CacheService& service, grpc::ServerCompletionQueue& queue);

/// Returns InvalidArgument unless the bytes are a `Request`.
template <typename Request>
absl::Status Decode(grpc::ByteBuffer& bytes, Request& request) {
  return grpc::SerializationTraits<Request>::Deserialize(&bytes, &request).ok()
             ? absl::OkStatus()
             : absl::InvalidArgumentError("the request is malformed");
}

/// Counts how an item ended. One that is told to try again has missed, whether or not it does.
void CountAnswer(Core& core, const v1::Item& item, const ShaderRequest& request,
                 const Answer& answer);
/// Counts an item that gets no shader, since nothing is going to compile it for this caller.
void CountUnmadeMiss(Core& core, const v1::Item& item, const ShaderRequest& request);

}  // namespace shadercache
