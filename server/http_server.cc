#include "server/http_server.h"

#include <absl/strings/str_cat.h>
#include <httplib.h>

#include "proto/json.h"

namespace shadercache {

HttpServer::HttpServer(const Core& core) : server_(std::make_unique<httplib::Server>()) {
  // The library's default lets a second daemon share the port.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server_->set_payload_max_length(0);
  server_->Get("/healthz", [](const httplib::Request&, httplib::Response& response) {
    response.set_content("ok\n", "text/plain");
  });
  server_->Get("/readyz", [this](const httplib::Request&, httplib::Response& response) {
    const bool draining = draining_;
    response.status = draining ? 503 : 200;
    response.set_content(draining ? "draining\n" : "ok\n", "text/plain");
  });
  server_->Get("/stats", [&core](const httplib::Request&, httplib::Response& response) {
    response.set_content(ToJson(core.Stats()).dump() + "\n", "application/json");
  });
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Core& core,
                                                              const std::string& address) {
  const size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  int port = std::stoi(address.substr(colon + 1));

  std::unique_ptr<HttpServer> self(new HttpServer(core));
  httplib::Server& server = *self->server_;
  if (port == 0) {
    port = server.bind_to_any_port(host);
  } else if (!server.bind_to_port(host, port)) {
    port = -1;
  }
  if (port < 0) return absl::UnavailableError("cannot listen on " + address + "; is it in use?");
  self->address_ = absl::StrCat(address.substr(0, colon + 1), port);
  self->thread_ = std::jthread([&server] { server.listen_after_bind(); });
  // Until it runs, it would ignore being stopped.
  while (!server.is_running()) std::this_thread::yield();
  return self;
}

HttpServer::~HttpServer() { server_->stop(); }

}  // namespace shadercache
