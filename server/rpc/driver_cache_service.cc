#include "server/rpc/driver_cache_service.h"

#include "server/rpc/await_job.h"
#include "server/rpc/chunks.h"

namespace shadercache {
namespace {

absl::Status Receive(grpc::ServerReader<v1::PublishDriverCacheRequest>& reader,
                     DriverCaches& caches) {
  v1::PublishDriverCacheRequest first;
  reader.Read(&first);
  RETURN_IF_ERROR(caches.Admit(first.name(), first.digest().size_bytes()));
  ASSIGN_OR_RETURN(auto blob, ReceiveChunks(reader, first));
  return caches.Publish(first.name(), {blob.first, std::move(blob.second)}, first.replaces());
}

}  // namespace

grpc::Status DriverCacheService::Fetch(grpc::ServerContext* /*context*/,
                                       const v1::FetchDriverCacheRequest* request,
                                       grpc::ServerWriter<v1::FetchDriverCacheResponse>* writer) {
  const absl::StatusOr<DriverCaches::Cache> cache = caches_.Fetch(request->name());
  if (!cache.ok()) return ToGrpc(cache.status());
  v1::FetchDriverCacheResponse message;
  message.mutable_digest()->set_sha256(cache->digest.bytes());
  message.mutable_digest()->set_size_bytes(cache->data.size());
  SendChunks(*writer, message, cache->data);
  return grpc::Status::OK;
}

grpc::Status DriverCacheService::Publish(grpc::ServerContext* /*context*/,
                                         grpc::ServerReader<v1::PublishDriverCacheRequest>* reader,
                                         v1::PublishDriverCacheResponse* /*response*/) {
  return ToGrpc(Receive(*reader, caches_));
}

}  // namespace shadercache
