#pragma once

#include "server/access/authenticator.h"
#include "server/cache/driver_caches.h"
#include "server/pipelines/pipeline_farm.h"
#include "shadercache/v1/driver_caches.grpc.pb.h"

namespace shadercache {

class DriverCacheService final : public v1::DriverCaches::Service {
 public:
  DriverCacheService(DriverCaches& caches, PipelineFarm& pipelines, Authenticator& authenticator)
      : caches_(caches), pipelines_(pipelines), authenticator_(authenticator) {}

  grpc::Status Fetch(grpc::ServerContext* context, const v1::FetchDriverCacheRequest* request,
                     grpc::ServerWriter<v1::FetchDriverCacheResponse>* writer) override;
  grpc::Status Publish(grpc::ServerContext* context,
                       grpc::ServerReader<v1::PublishDriverCacheRequest>* reader,
                       v1::PublishDriverCacheResponse* response) override;

 private:
  DriverCaches& caches_;
  PipelineFarm& pipelines_;
  Authenticator& authenticator_;
};

}  // namespace shadercache
