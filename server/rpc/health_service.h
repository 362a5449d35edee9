#pragma once

#include <condition_variable>
#include <mutex>

#include "grpc/health/v1/health.grpc.pb.h"
#include "server/access/authenticator.h"

namespace shadercache {

/// gRPC's standard health service. The library's own starts threads that take turns at the sockets
/// with ours, which doubles the time of a hit.
class HealthService final : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  /// The empty name stands for the whole daemon, and need not be among `services`.
  HealthService(Authenticator& authenticator, std::vector<std::string> services)
      : authenticator_(authenticator), services_(std::move(services)) {}

  /// Tells every watcher, and ends their calls so that they do not hold up the daemon's end.
  void StopServing();

  /// Anybody may check, since supervisors have no tokens. To watch holds a thread, and takes one.
  grpc::Status Check(grpc::ServerContext* context, const Request* request,
                     Response* response) override;
  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer) override;

 private:
  Response StatusOf(const std::string& service) const;

  Authenticator& authenticator_;
  const std::vector<std::string> services_;
  std::mutex mutex_;
  std::condition_variable stopped_;
  std::atomic<bool> serving_ = true;
};

}  // namespace shadercache
