#include "server/rpc/rpc_server.h"

#include <thread>

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include "base/address.h"
#include "base/files.h"
#include "base/periodic_task.h"
#include "base/status_macros.h"
#include "server/common/listener.h"
#include "server/rpc/active_call.h"
#include "server/rpc/admin_service.h"
#include "server/rpc/cache_service.h"
#include "server/rpc/driver_cache_service.h"
#include "server/rpc/farm_service.h"
#include "server/rpc/health_service.h"
#include "server/rpc/pipeline_service.h"
#include "server/rpc/upkeep_service.h"

namespace shadercache {
namespace {

// This many calls of one method can arrive at once without waiting to be accepted.
constexpr int kAcceptsPerQueue = 16;
constexpr int kMaxBlockingCalls = 256;
// For an answer that is on its way when its call has ended here.
constexpr std::chrono::milliseconds kTimeForLastAnswers(500);

// gRPC's reflection service has no access control, so a daemon with an access file removes it.
class NoReflection final : public grpc::ServerBuilderOption {
 public:
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    std::erase_if(*plugins,
                  [](const auto& plugin) { return plugin->name() == "proto_server_reflection"; });
  }
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsOf(const TlsFiles& tls) {
  if (!tls.is_on()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  auto& pair = options.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.private_key, ReadWholeFile(tls.key));
  ASSIGN_OR_RETURN(pair.cert_chain, ReadWholeFile(tls.certificate));
  if (!tls.client_ca.empty()) {
    ASSIGN_OR_RETURN(options.pem_root_certs, ReadWholeFile(tls.client_ca));
    options.client_certificate_request = GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(options);
}

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(Core& core, std::string address)
      : core_(core),
        cache_(core),
        admin_(core),
        driver_caches_(core.driver_caches, core.pipelines, *core.authenticator),
        farm_(core),
        pipelines_(core),
        upkeep_(core),
        address_(std::move(address)) {}

  ~GrpcServer() override {
    listener_ = nullptr;
    health_.StopServing();
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
    // No answer may start a write on a queue that has shut down.
    core_.Stop();
    for (const auto& queue : queues_) queue->Shutdown();
    threads_.clear();
    for (const auto& queue : queues_) Poll(*queue);
    server_ = nullptr;
  }

  absl::Status Listen(const TlsFiles& tls, size_t threads) {
    ASSIGN_OR_RETURN(listener_, Listener::Bind(address_));
    address_ = listener_->address();
    // Debian's Abseil detects deadlocks by default, which slows each of gRPC's many locks.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    if (!core_.authenticator->is_open_to_all()) builder.SetOption(std::make_unique<NoReflection>());
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // Clients send keepalive pings.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxBlockingCalls));
    ASSIGN_OR_RETURN(auto credentials, CredentialsOf(SocketPathOf(address_) ? TlsFiles() : tls));
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        std::move(credentials));
    builder.RegisterService(&cache_)
        .RegisterService(&admin_)
        .RegisterService(&driver_caches_)
        .RegisterService(&farm_)
        .RegisterService(&pipelines_)
        .RegisterService(&upkeep_)
        .RegisterService(&health_);
    for (size_t i = 0; i < threads; ++i) queues_.push_back(builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::InternalError("gRPC cannot start");
    for (const auto& queue : queues_) {
      for (int i = 0; i < kAcceptsPerQueue; ++i) {
        AcceptLookup(cache_, *queue);
        AcceptLookupStream(cache_, *queue);
        AcceptCompile(cache_, *queue);
      }
      threads_.emplace_back(Poll, std::ref(*queue));
    }
    const auto limits = ConnectionLimits::ForThisProcess(core_.pools.compile.load().workers);
    listener_->Start(limits.rpc_descriptor_bound,
                     {.on_accepted = std::bind_front(&GrpcServer::Adopt, this),
                      .on_refused = [this] { core_.counters.CountRefusedConnection(); }});
    return absl::OkStatus();
  }

  std::string address() const override { return address_; }

  void Drain(std::chrono::milliseconds timeout) override {
    listener_ = nullptr;
    health_.StopServing();
    cache_.lookup_streams().EndAll();
    // gRPC waits twenty seconds for each client to acknowledge the shutdown, and an idle one does
    // not read its socket.
    PeriodicTask close_idle_connections;
    close_idle_connections.Start([this, busy_at = std::chrono::steady_clock::now()]() mutable {
      const auto now = std::chrono::steady_clock::now();
      if (ActiveCall::IsAny()) busy_at = now;
      if (now - busy_at > kTimeForLastAnswers) grpc_server_cancel_all_calls(server_->c_server());
      return std::chrono::milliseconds(20);
    });
    server_->Shutdown(std::chrono::system_clock::now() + timeout);
  }

 private:
  void Adopt(int listening_socket, int connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.listener_fd = listening_socket;
    parameters.fd = connection;
    acceptor_->HandleNewConnection(&parameters);
  }

  static void Poll(grpc::ServerCompletionQueue& queue) {
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) static_cast<Completion*>(tag)->Completed(ok);
  }

  Core& core_;
  CacheService cache_;
  AdminService admin_;
  DriverCacheService driver_caches_;
  FarmService farm_;
  PipelineService pipelines_;
  UpkeepService upkeep_;
  HealthService health_{*core_.authenticator,
                        {v1::ShaderCache::service_full_name(), v1::Admin::service_full_name(),
                         v1::DriverCaches::service_full_name(), v1::Farm::service_full_name(),
                         v1::Pipelines::service_full_name(), v1::Upkeep::service_full_name()}};
  std::string address_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<Listener> listener_;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::Status RpcServer::CheckAddress(const std::string& address) {
  return Listener::CheckAddress(address);
}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(Core& core, const std::string& address,
                                                            const TlsFiles& tls, size_t threads) {
  auto server = std::make_unique<GrpcServer>(core, address);
  if (absl::Status status = server->Listen(tls, threads); !status.ok()) return status;
  return server;
}

}  // namespace shadercache
