#include "server/web/http_server.h"

#include <fcntl.h>
#include <poll.h>

#include <absl/strings/str_cat.h>
#include <httplib.h>

#include "base/address.h"
#include "base/status_macros.h"
#include "server/access/host_check.h"
#include "server/common/listener.h"

namespace shadercache {
namespace {

// Each open connection holds a thread, and a browser opens six.
constexpr size_t kThreads = 32;

// Serves accepted connections, and turns new ones away while it has `limit`. httplib accepts
// without bound, and only this queue runs between two of its accepts.
class BoundedConnectionQueue final : public httplib::TaskQueue {
 public:
  BoundedConnectionQueue(int listening_socket, size_t limit, Counters& counters)
      : socket_(fcntl(listening_socket, F_DUPFD_CLOEXEC, 0)), limit_(limit), counters_(counters) {}

  // This is void in Debian 12's httplib, and bool in later ones.
  using Enqueued = decltype(std::declval<TaskQueue&>().enqueue({}));
  Enqueued enqueue(std::function<void()> serve) override {
    ++open_;
    pool_.enqueue([this, serve = std::move(serve)] {
      serve();
      --open_;
    });
    while (open_ >= limit_ && RefuseNext()) continue;
    return Enqueued(true);
  }

  void shutdown() override { pool_.shutdown(); }

 private:
  // Returns false once the server has stopped.
  bool RefuseNext() {
    pollfd polled{.fd = socket_.get(), .events = POLLIN};
    if (poll(&polled, 1, /*timeout=*/10) <= 0 || open_ < limit_) return true;
    const UniqueFd refused(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (refused.valid()) counters_.CountRefusedConnection();
    return (polled.revents & POLLHUP) == 0;
  }

  // A duplicate, since httplib closes its own descriptor from another thread.
  const UniqueFd socket_;
  const size_t limit_;
  Counters& counters_;
  std::atomic<size_t> open_ = 0;
  httplib::ThreadPool pool_{kThreads};
};

absl::Status Admit(const Authenticator& authenticator, const std::vector<std::string>& hosts,
                   const httplib::Request& request) {
  // Supervisors have no tokens.
  if (request.path == "/healthz" || request.path == "/readyz") return absl::OkStatus();
  // A browser sends no token to another site's name, so an access file makes this check needless.
  if (authenticator.is_open_to_all())
    RETURN_IF_ERROR(CheckHostHeader(request.get_header_value("Host"), hosts));
  return ReaderOf(authenticator, request).status();
}

std::unique_ptr<httplib::Server> MakeServer(const TlsFiles& tls) {
  if (!tls.is_on()) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>(
      [&](SSL_CTX& context) { return SetUpTls(tls, context).ok(); });
}

}  // namespace

HttpServer::HttpServer(Core& core, const Options& options)
    : server_(MakeServer(options.tls)),
      routes_(
          core, *server_,
          (options.tls.is_on() && !options.grpc_address.starts_with("unix:") ? "grpcs://" : "") +
              options.grpc_address) {
  // The library's default lets a second daemon share the port.
  server_->set_socket_options([this](int socket) {
    listening_socket_ = socket;
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server_->new_task_queue = [this, &core] {
    const auto limits = ConnectionLimits::ForThisProcess(core.pools.compile.load().workers);
    return new BoundedConnectionQueue(listening_socket_, limits.http_connections, core.counters);
  };
  // An idle connection delays the shutdown for this long.
  server_->set_keep_alive_timeout(1);
  server_->set_tcp_nodelay(true);
  server_->set_payload_max_length(0);
  server_->set_default_headers(
      {{"Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  std::vector<std::string> hosts = options.hosts;
  hosts.push_back(HostOf(options.address));
  server_->set_pre_routing_handler(
      [&authenticator = *core.authenticator, hosts](const httplib::Request& request,
                                                    httplib::Response& response) {
        const absl::Status admitted = Admit(authenticator, hosts, request);
        const bool only_reads = request.method == "GET" || request.method == "HEAD";
        if (admitted.ok() && only_reads) return httplib::Server::HandlerResponse::Unhandled;
        if (admitted.ok()) {
          response.status = 405;
          response.set_header("Allow", "GET, HEAD");
        } else {
          authenticator.NoteRefusal(admitted, request.remote_addr);
          Refuse(response, admitted);
        }
        // Basic makes a browser ask for the token, as a password.
        if (absl::IsUnauthenticated(admitted)) {
          response.set_header("WWW-Authenticate", "Bearer realm=\"shadercache\"");
          response.set_header("WWW-Authenticate", "Basic realm=\"shadercache\"");
        }
        return httplib::Server::HandlerResponse::Handled;
      });
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Core& core, const Options& options) {
  const std::string& address = options.address;
  std::unique_ptr<HttpServer> self(new HttpServer(core, options));
  httplib::Server& server = *self->server_;
  int port = PortOf(address);
  if (port == 0) {
    port = server.bind_to_any_port(HostOf(address));
  } else if (!server.bind_to_port(HostOf(address), port)) {
    port = -1;
  }
  if (port < 0) return absl::UnavailableError("cannot listen on " + address + "; is it in use?");
  // httplib's backlog of 5 makes the clients of a burst wait a second or more to connect.
  listen(self->listening_socket_, SOMAXCONN);
  self->address_ = absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
  self->thread_ = std::jthread([&server] { server.listen_after_bind(); });
  // The server ignores stop() until it is running.
  while (!server.is_running()) std::this_thread::yield();
  return self;
}

HttpServer::~HttpServer() {
  routes_.SetDraining();
  server_->stop();
}

}  // namespace shadercache
