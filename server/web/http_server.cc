#include "server/web/http_server.h"

#include <arpa/inet.h>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <httplib.h>

#include "base/address.h"
#include "base/status_macros.h"

namespace shadercache {
namespace {

// A connection holds one, and a browser opens six.
constexpr size_t kThreads = 32;

// A site can point its own name at 127.0.0.1, and have a visitor's browser read from here.
absl::Status CheckHost(const std::string& header, const std::string& own_address) {
  const std::string host = HostOf(header);
  in_addr number{};
  if (host.empty() || header.starts_with('[') || inet_pton(AF_INET, host.c_str(), &number) == 1 ||
      absl::EqualsIgnoreCase(host, "localhost") ||
      absl::EqualsIgnoreCase(host, HostOf(own_address)))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      "without --access or --insecure the daemon answers only to localhost and to addresses");
}

absl::Status Admit(const Authenticator& authenticator, const HttpServer::Options& options,
                   const httplib::Request& request) {
  // Supervisors have no tokens.
  if (request.path == "/healthz" || request.path == "/readyz") return absl::OkStatus();
  if (!options.takes_any_host_name)
    RETURN_IF_ERROR(CheckHost(request.get_header_value("Host"), options.address));
  ASSIGN_OR_RETURN(
      const auto grant,
      authenticator.Identify({request.get_header_value("Authorization"),
                              request.ssl == nullptr ? "" : CommonNameOfPeer(*request.ssl)}));
  RETURN_IF_ERROR(grant->Require(Role::kRead));
  return grant->RequireAllProjects();
}

std::unique_ptr<httplib::Server> MakeServer(const TlsFiles& tls) {
  if (!tls.is_on()) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>(
      [&](SSL_CTX& context) { return SetUpTls(tls, context).ok(); });
}

}  // namespace

HttpServer::HttpServer(Core& core, const Options& options)
    : server_(MakeServer(options.tls)), routes_(core, *server_) {
  // The library's default lets a second daemon share the port.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // An idle connection would hold up the daemon's end for as long.
  server_->set_keep_alive_timeout(1);
  server_->set_tcp_nodelay(true);
  server_->set_payload_max_length(0);
  server_->set_default_headers(
      {{"Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  server_->set_pre_routing_handler(
      [&authenticator = *core.authenticator, options](const httplib::Request& request,
                                                      httplib::Response& response) {
        const absl::Status admitted = Admit(authenticator, options, request);
        const bool only_reads = request.method == "GET" || request.method == "HEAD";
        if (admitted.ok() && only_reads) return httplib::Server::HandlerResponse::Unhandled;
        if (admitted.ok()) {
          response.status = 405;
          response.set_header("Allow", "GET, HEAD");
        } else {
          authenticator.NoteRefusal(admitted, request.remote_addr);
          Refuse(response, admitted);
        }
        // The second has a browser ask for the token, as a password.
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
  self->address_ = absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
  self->thread_ = std::jthread([&server] { server.listen_after_bind(); });
  // Until it runs, it would ignore being stopped.
  while (!server.is_running()) std::this_thread::yield();
  return self;
}

HttpServer::~HttpServer() {
  routes_.SetDraining();
  server_->stop();
}

}  // namespace shadercache
