#include "server/rpc/driver_cache_service.h"

#include "server/common/log.h"
#include "server/rpc/chunks.h"
#include "server/rpc/guard.h"

namespace shadercache {
namespace {

absl::Status Receive(const Grant& grant, grpc::ServerReader<v1::PublishDriverCacheRequest>& reader,
                     DriverCaches& caches) {
  v1::PublishDriverCacheRequest first;
  reader.Read(&first);
  // Otherwise one project could put native code into another's game.
  RETURN_IF_ERROR(grant.RequireProject(first.name().application()));
  RETURN_IF_ERROR(caches.Admit(first.name(), first.digest().size_bytes()));
  ASSIGN_OR_RETURN(auto blob, ReceiveChunks(reader, first));
  RETURN_IF_ERROR(
      caches.Publish(first.name(), {blob.first, std::move(blob.second)}, first.replaces()));
  LogInfo("published a driver cache", {{"by", grant.name},
                                       {"application", first.name().application()},
                                       {"sha256", blob.first.hex()}});
  return absl::OkStatus();
}

}  // namespace

grpc::Status DriverCacheService::Fetch(grpc::ServerContext* context,
                                       const v1::FetchDriverCacheRequest* request,
                                       grpc::ServerWriter<v1::FetchDriverCacheResponse>* writer) {
  return Guard(authenticator_, *context, Role::kRead, [&](const Grant& grant) -> absl::Status {
    const v1::DriverCacheName& name = request->name();
    absl::StatusOr<DriverCaches::Cache> found = caches_.Fetch(name);
    if (absl::IsNotFound(found.status()) && name.has_vulkan() && !request->only_published() &&
        grant.Covers(name.application())) {
      v1::ListPartsRequest list;
      list.set_application(name.application());
      *list.mutable_driver() = name.vulkan();
      if (absl::StatusOr<std::string> built = pipelines_.WholeCache(list); built.ok())
        found = DriverCaches::Cache{Digest::Of(*built), *std::move(built)};
    }
    ASSIGN_OR_RETURN(const DriverCaches::Cache cache, std::move(found));
    v1::FetchDriverCacheResponse message;
    message.mutable_digest()->set_sha256(cache.digest.bytes());
    message.mutable_digest()->set_size_bytes(cache.data.size());
    SendChunks(*writer, message, cache.data);
    return absl::OkStatus();
  });
}

grpc::Status DriverCacheService::Publish(grpc::ServerContext* context,
                                         grpc::ServerReader<v1::PublishDriverCacheRequest>* reader,
                                         v1::PublishDriverCacheResponse* /*response*/) {
  return Guard(authenticator_, *context, Role::kPublish,
               [&](const Grant& grant) { return Receive(grant, *reader, caches_); });
}

}  // namespace shadercache
