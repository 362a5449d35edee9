#include "server/rpc/rpc_server.h"

#include <filesystem>
#include <thread>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include "base/address.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "base/unix_socket.h"
#include "server/common/log.h"
#include "server/rpc/admin_service.h"
#include "server/rpc/cache_service.h"
#include "server/rpc/driver_cache_service.h"
#include "server/rpc/farm_service.h"
#include "server/rpc/health_service.h"
#include "server/rpc/upkeep_service.h"

namespace shadercache {
namespace {

// Calls that can arrive at once without waiting for one another to be accepted.
constexpr int kAcceptsPerQueue = 16;
constexpr int kMaxBlockingCalls = 256;

// The library's service answers whoever asks.
class NoReflection final : public grpc::ServerBuilderOption {
 public:
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    std::erase_if(*plugins,
                  [](const auto& plugin) { return plugin->name() == "proto_server_reflection"; });
  }
};

void LogForGrpc(gpr_log_func_args* line) {
  // gRPC never listens again after that, so only a restart helps.
  if (absl::StrContains(line->message, "Failed accept4")) {
    Log(LogLevel::kError, "cannot take connections any more", {{"error", line->message}});
    std::_Exit(EXIT_FAILURE);
  }
  // Each handshake that fails is a line.
  static OnceASecond limit;
  if (limit.IsDue()) LogWarning("gRPC reports", {{"error", line->message}});
}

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
        driver_caches_(core.driver_caches, *core.authenticator),
        farm_(core),
        upkeep_(core),
        address_(std::move(address)) {}

  ~GrpcServer() override {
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
    const std::optional<std::string> socket = SocketPathOf(address_);
    const bool is_unix = socket.has_value();
    // gRPC would take the path from under it.
    if (is_unix && IsListening(*socket))
      return absl::FailedPreconditionError("another daemon listens on " + address_);
    RETURN_IF_ERROR(CheckAddress(address_));
    // Debian's Abseil has this on, and gRPC takes many locks for each call.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    gpr_set_log_function(LogForGrpc);
    grpc::ServerBuilder builder;
    if (!core_.authenticator->is_open_to_all()) builder.SetOption(std::make_unique<NoReflection>());
    // Otherwise a second daemon on the port would silently take half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // Clients ask now and then whether it is still there.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxBlockingCalls));
    int port = 0;
    ASSIGN_OR_RETURN(auto credentials, CredentialsOf(is_unix ? TlsFiles() : tls));
    builder.AddListeningPort(address_, std::move(credentials), &port);
    builder.RegisterService(&cache_)
        .RegisterService(&admin_)
        .RegisterService(&driver_caches_)
        .RegisterService(&farm_)
        .RegisterService(&upkeep_)
        .RegisterService(&health_);
    for (size_t i = 0; i < threads; ++i) queues_.push_back(builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::UnavailableError("cannot listen on " + address_ + "; is it in use?");
    }
    if (!is_unix) address_ = absl::StrCat(address_.substr(0, address_.rfind(':') + 1), port);
    for (const auto& queue : queues_) {
      for (int i = 0; i < kAcceptsPerQueue; ++i) {
        AcceptLookup(cache_, *queue);
        AcceptLookupStream(cache_, *queue);
        AcceptCompile(cache_, *queue);
      }
      threads_.emplace_back(Poll, std::ref(*queue));
    }
    return absl::OkStatus();
  }

  std::string address() const override { return address_; }

  void Drain(std::chrono::milliseconds patience) override {
    health_.StopServing();
    cache_.lookup_streams().EndAll();
    server_->Shutdown(std::chrono::system_clock::now() + patience);
  }

 private:
  static void Poll(grpc::ServerCompletionQueue& queue) {
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) static_cast<Completion*>(tag)->Completed(ok);
  }

  Core& core_;
  CacheService cache_;
  AdminService admin_;
  DriverCacheService driver_caches_;
  FarmService farm_;
  UpkeepService upkeep_;
  HealthService health_{*core_.authenticator,
                        {v1::ShaderCache::service_full_name(), v1::Admin::service_full_name(),
                         v1::DriverCaches::service_full_name(), v1::Farm::service_full_name(),
                         v1::Upkeep::service_full_name()}};
  std::string address_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::Status RpcServer::CheckAddress(const std::string& address) {
  const std::optional<std::string> socket = SocketPathOf(address);
  if (!socket) return absl::OkStatus();
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(*socket, error);
  if (is_directory(path.parent_path(), error) && (!exists(path, error) || is_socket(path, error)))
    return absl::OkStatus();
  return absl::FailedPreconditionError("cannot listen on " + address +
                                       ": it needs a free name in a folder that exists");
}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(Core& core, const std::string& address,
                                                            const TlsFiles& tls, size_t threads) {
  auto server = std::make_unique<GrpcServer>(core, address);
  if (absl::Status status = server->Listen(tls, threads); !status.ok()) return status;
  return server;
}

}  // namespace shadercache
