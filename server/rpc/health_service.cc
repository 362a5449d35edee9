#include "server/rpc/health_service.h"

#include <algorithm>

#include "server/rpc/guard.h"

namespace shadercache {

void HealthService::StopServing() {
  const MutexLock lock(mutex_);
  serving_ = false;
  stopped_.notify_all();
}

HealthService::Response HealthService::StatusOf(const std::string& service) {
  const bool known = service.empty() || std::ranges::count(services_, service) > 0;
  const MutexLock lock(mutex_);
  Response response;
  response.set_status(!known     ? Response::SERVICE_UNKNOWN
                      : serving_ ? Response::SERVING
                                 : Response::NOT_SERVING);
  return response;
}

grpc::Status HealthService::Check(grpc::ServerContext* /*context*/, const Request* request,
                                  Response* response) {
  *response = StatusOf(request->service());
  if (response->status() != Response::SERVICE_UNKNOWN) return grpc::Status::OK;
  return {grpc::StatusCode::NOT_FOUND, "the daemon has no such service"};
}

grpc::Status HealthService::Watch(grpc::ServerContext* context, const Request* request,
                                  grpc::ServerWriter<Response>* writer) {
  return Guard(authenticator_, *context, Role::kRead, [&](const Grant&) {
    const Response first = StatusOf(request->service());
    writer->Write(first);
    MutexLock lock(mutex_);
    while (serving_ && !context->IsCancelled()) stopped_.wait_for(mutex_, std::chrono::seconds(1));
    lock.Unlock();
    if (const Response last = StatusOf(request->service()); last.status() != first.status())
      writer->Write(last);
    return absl::UnavailableError("the daemon is shutting down");
  });
}

}  // namespace shadercache
