#pragma once

#include "server/core/core.h"
#include "shadercache/v1/upkeep.grpc.pb.h"

namespace shadercache {

class UpkeepService final : public v1::Upkeep::Service {
 public:
  explicit UpkeepService(Core& core) : core_(core) {}

  grpc::Status Purge(grpc::ServerContext* context, const v1::PurgeRequest* request,
                     grpc::ServerWriter<v1::PurgeCounts>* writer) override;
  grpc::Status ListPins(grpc::ServerContext* context, const v1::ListPinsRequest* request,
                        v1::ListPinsResponse* response) override;
  grpc::Status Unpin(grpc::ServerContext* context, const v1::UnpinRequest* request,
                     v1::Pin* pin) override;

 private:
  Core& core_;
};

}  // namespace shadercache
