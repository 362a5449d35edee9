#pragma once

#include "server/access/authenticator.h"
#include "server/cache/driver_caches.h"
#include "shadercache/v1/driver_caches.grpc.pb.h"

namespace shadercache {

class DriverCacheService final : public v1::DriverCaches::Service {
 public:
  DriverCacheService(DriverCaches& caches, Authenticator& authenticator)
      : caches_(caches), authenticator_(authenticator) {}

  grpc::Status Fetch(grpc::ServerContext* context, const v1::FetchDriverCacheRequest* request,
                     grpc::ServerWriter<v1::FetchDriverCacheResponse>* writer) override;
  grpc::Status Publish(grpc::ServerContext* context,
                       grpc::ServerReader<v1::PublishDriverCacheRequest>* reader,
                       v1::PublishDriverCacheResponse* response) override;

 private:
  DriverCaches& caches_;
  Authenticator& authenticator_;
};

}  // namespace shadercache
