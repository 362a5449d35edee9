#include "server/rpc/admin_service.h"

#include <unistd.h>

#include <csignal>

namespace shadercache {

grpc::Status AdminService::GetStats(grpc::ServerContext* /*context*/,
                                    const v1::GetStatsRequest* /*request*/, v1::Stats* stats) {
  *stats = core_.Stats();
  return grpc::Status::OK;
}

grpc::Status AdminService::Shutdown(grpc::ServerContext* context,
                                    const v1::ShutdownRequest* /*request*/,
                                    v1::ShutdownResponse* /*response*/) {
  if (!context->peer().starts_with("unix")) {
    return {grpc::StatusCode::PERMISSION_DENIED,
            "only a daemon on a Unix socket can be stopped this way; send it SIGTERM"};
  }
  kill(getpid(), SIGTERM);
  return grpc::Status::OK;
}

}  // namespace shadercache
