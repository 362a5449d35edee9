#pragma once

#include "base/mutex.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "server/access/authenticator.h"

namespace shadercache {

/// gRPC's standard health service. The library's implementation starts threads that compete with
/// ours to poll the sockets, which doubles the time of a hit.
class HealthService final : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  /// The empty name stands for the whole daemon, and need not be among `services`.
  HealthService(Authenticator& authenticator, std::vector<std::string> services)
      : authenticator_(authenticator), services_(std::move(services)) {}

  /// Tells every watcher, and ends their calls so that they do not delay the shutdown.
  void StopServing();

  /// Check needs no token, since supervisors have none. Watch holds a thread, so it needs one.
  grpc::Status Check(grpc::ServerContext* context, const Request* request,
                     Response* response) override;
  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer) override;

 private:
  Response StatusOf(const std::string& service) ABSL_LOCKS_EXCLUDED(mutex_);

  Authenticator& authenticator_;
  const std::vector<std::string> services_;
  Mutex mutex_;
  CondVar stopped_;
  bool serving_ ABSL_GUARDED_BY(mutex_) = true;
};

}  // namespace shadercache
