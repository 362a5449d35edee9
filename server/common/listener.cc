#include "server/common/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "base/address.h"
#include "base/status_macros.h"
#include "base/unix_socket.h"

namespace shadercache {
namespace {

constexpr size_t kMaxHttpConnections = 256;
// For RocksDB's open tables, the connections to S3, and HTTP's share.
constexpr size_t kReservedDescriptors = 1280;
// Each of the three worker pools has a socket to each of its workers.
constexpr size_t kDescriptorsPerWorker = 3;
// How long sent data may go unacknowledged, as on the sockets that gRPC opens itself.
constexpr int kTcpUserTimeoutMillis = 20'000;
constexpr std::chrono::milliseconds kPauseAfterAcceptError(20);

absl::Status CannotListen(const std::string& address, const char* reason) {
  return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": ", reason));
}

// Returns 0, or the errno. Accepted connections inherit the TCP options.
int AddSocket(const sockaddr* address, socklen_t size, std::vector<UniqueFd>& sockets) {
  UniqueFd fd(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd.valid()) return errno;
  const auto set = [&](int level, int option, int value) {
    setsockopt(fd.get(), level, option, &value, sizeof(value));
  };
  if (address->sa_family == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (address->sa_family != AF_UNIX) {
    set(SOL_SOCKET, SO_REUSEADDR, 1);
    set(IPPROTO_TCP, TCP_NODELAY, 1);
    set(IPPROTO_TCP, TCP_USER_TIMEOUT, kTcpUserTimeoutMillis);
  }
  // The kernel lowers the backlog to net.core.somaxconn.
  if (bind(fd.get(), address, size) != 0 || listen(fd.get(), INT_MAX) != 0) return errno;
  sockets.push_back(std::move(fd));
  return 0;
}

in_port_t& PortIn(sockaddr* address) {
  return address->sa_family == AF_INET6 ? reinterpret_cast<sockaddr_in6*>(address)->sin6_port
                                        : reinterpret_cast<sockaddr_in*>(address)->sin_port;
}

}  // namespace

ConnectionLimits ConnectionLimits::For(size_t max_descriptors, size_t workers) {
  const size_t reserved =
      std::min(max_descriptors / 2, kReservedDescriptors + kDescriptorsPerWorker * workers);
  return {.rpc_descriptor_bound = max_descriptors - reserved,
          .http_connections = std::clamp<size_t>(reserved / 4, 1, kMaxHttpConnections)};
}

ConnectionLimits ConnectionLimits::ForThisProcess(size_t workers) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return For(limit.rlim_cur, workers);
}

absl::Status Listener::CheckAddress(const std::string& address) {
  const std::optional<std::string> socket = SocketPathOf(address);
  if (!socket) return absl::OkStatus();
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(*socket, error);
  if (is_directory(path.parent_path(), error) && (!exists(path, error) || is_socket(path, error)))
    return absl::OkStatus();
  return CannotListen(address, "it needs a free name in a folder that exists");
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const std::string& address) {
  RETURN_IF_ERROR(CheckAddress(address));
  std::unique_ptr<Listener> listener(new Listener(address));
  const std::optional<std::string> path = SocketPathOf(address);
  RETURN_IF_ERROR(path ? listener->BindUnix(*path) : listener->BindTcp());
  return listener;
}

absl::Status Listener::BindUnix(const std::string& path) {
  if (IsListening(path))
    return absl::FailedPreconditionError("another daemon listens on " + address_);
  // A killed daemon leaves its socket behind.
  unlink(path.c_str());
  const sockaddr_un address = UnixAddress(path);
  const int error =
      AddSocket(reinterpret_cast<const sockaddr*>(&address), sizeof(address), sockets_);
  return error == 0 ? absl::OkStatus() : CannotListen(address_, std::strerror(error));
}

absl::Status Listener::BindTcp() {
  const std::string host = HostOf(address_);
  const bool is_wildcard = host == "0.0.0.0" || host == "::";
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(is_wildcard ? nullptr : host.c_str(), "0", &hints, &found))
    return CannotListen(address_, gai_strerror(error));
  const absl::Cleanup free_found = [found] { freeaddrinfo(found); };
  std::vector<addrinfo> candidates;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    // A hosts file may list one address twice.
    const auto is_same = [&](const addrinfo& other) {
      return other.ai_addrlen == each->ai_addrlen &&
             std::memcmp(other.ai_addr, each->ai_addr, each->ai_addrlen) == 0;
    };
    if (std::ranges::none_of(candidates, is_same)) candidates.push_back(*each);
  }
  // The IPv6 wildcard takes IPv4 too, so the IPv4 one is only for a kernel without IPv6.
  std::ranges::stable_sort(candidates, std::greater(), &addrinfo::ai_family);

  in_port_t port = htons(PortOf(address_));
  int error = 0;
  for (addrinfo& candidate : candidates) {
    PortIn(candidate.ai_addr) = port;
    error = AddSocket(candidate.ai_addr, candidate.ai_addrlen, sockets_);
    if (error == EADDRINUSE) return CannotListen(address_, "the port is in use");
    if (error != 0) continue;
    getsockname(sockets_.back().get(), candidate.ai_addr, &candidate.ai_addrlen);
    port = PortIn(candidate.ai_addr);
    if (is_wildcard) break;
  }
  if (sockets_.empty()) return CannotListen(address_, std::strerror(error));
  address_ = absl::StrCat(address_.substr(0, address_.rfind(':') + 1), ntohs(port));
  return absl::OkStatus();
}

Listener::~Listener() {
  const std::optional<std::string> path = SocketPathOf(address_);
  if (path && !sockets_.empty()) unlink(path->c_str());
  thread_.request_stop();
  // This wakes the thread from poll().
  for (const UniqueFd& socket : sockets_) shutdown(socket.get(), SHUT_RDWR);
}

void Listener::Start(size_t descriptor_bound, Handlers handlers) {
  thread_ = std::jthread([=, this, handlers = std::move(handlers)](const std::stop_token& stop) {
    AcceptUntil(stop, descriptor_bound, handlers);
  });
}

void Listener::AcceptUntil(const std::stop_token& stop, size_t descriptor_bound,
                           const Handlers& handlers) {
  std::vector<pollfd> polled;
  polled.reserve(sockets_.size());
  for (const UniqueFd& socket : sockets_) polled.push_back({.fd = socket.get(), .events = POLLIN});
  while (!stop.stop_requested()) {
    poll(polled.data(), polled.size(), -1);
    for (const pollfd& each : polled) {
      if (each.revents == 0 || stop.stop_requested()) continue;
      const int connection = accept4(each.fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (connection < 0) {
        // Without a free descriptor, the connection waits in the kernel's backlog.
        if (errno != EAGAIN) std::this_thread::sleep_for(kPauseAfterAcceptError);
      } else if (static_cast<size_t>(connection) < descriptor_bound) {
        handlers.on_accepted(each.fd, connection);
      } else {
        handlers.on_refused();
        close(connection);
      }
    }
  }
}

}  // namespace shadercache
