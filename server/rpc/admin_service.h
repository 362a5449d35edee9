#pragma once

#include "server/core.h"
#include "shadercache/v1/admin.grpc.pb.h"

namespace shadercache {

class AdminService final : public v1::Admin::Service {
 public:
  explicit AdminService(const Core& core) : core_(core) {}

  grpc::Status GetStats(grpc::ServerContext* context, const v1::GetStatsRequest* request,
                        v1::Stats* stats) override;
  grpc::Status Shutdown(grpc::ServerContext* context, const v1::ShutdownRequest* request,
                        v1::ShutdownResponse* response) override;

 private:
  const Core& core_;
};

}  // namespace shadercache
