#include "client/net/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <cstring>
#include <thread>

#include <absl/container/inlined_vector.h>
#include <absl/strings/numbers.h>

#include "base/address.h"
#include "base/unix_socket.h"

namespace shadercache {
namespace {

using Addresses = absl::StatusOr<std::vector<SocketAddress>>;

absl::Status SystemError(int error = errno) { return absl::UnavailableError(std::strerror(error)); }

Addresses LookUp(const std::string& host, const std::string& port, int flags) {
  const addrinfo wanted{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &wanted, &list))
    return absl::InvalidArgumentError(gai_strerror(error));
  std::vector<SocketAddress> addresses;
  for (const addrinfo* each = list; each != nullptr; each = each->ai_next)
    addresses.emplace_back(reinterpret_cast<const char*>(each->ai_addr), each->ai_addrlen);
  freeaddrinfo(list);
  return addresses;
}

ResolvedAddresses Resolved(Addresses addresses) {
  std::promise<Addresses> promise;
  promise.set_value(std::move(addresses));
  return promise.get_future();
}

absl::StatusOr<size_t> Transferred(ssize_t bytes) {
  if (bytes >= 0) return bytes;
  if (errno == EAGAIN || errno == EINTR) return 0;
  return SystemError();
}

}  // namespace

ResolvedAddresses Resolve(const std::string& target) {
  if (const std::optional<std::string> path = SocketPathOf(target)) {
    const sockaddr_un address = UnixAddress(*path);
    if (address.sun_path != *path)
      return Resolved(absl::InvalidArgumentError("the path is too long for a socket"));
    return Resolved(
        std::vector{SocketAddress(reinterpret_cast<const char*>(&address), sizeof(address))});
  }
  const std::string port = target.substr(target.rfind(':') + 1);
  if (uint32_t number = 0; port == target || target.find('/') != std::string::npos ||
                           !absl::SimpleAtoi(port, &number) || number > UINT16_MAX)
    return Resolved(
        absl::InvalidArgumentError("it is not HOST:PORT, grpcs://HOST:PORT or unix:PATH"));
  if (Addresses numeric = LookUp(HostOf(target), port, AI_NUMERICHOST); numeric.ok())
    return Resolved(std::move(numeric));
  std::packaged_task task([host = HostOf(target), port] { return LookUp(host, port, 0); });
  ResolvedAddresses addresses = task.get_future();
  std::thread(std::move(task)).detach();
  return addresses;
}

absl::StatusOr<Socket> Socket::Connect(const SocketAddress& address) {
  sockaddr_storage aligned{};
  address.copy(reinterpret_cast<char*>(&aligned), sizeof(aligned));
  UniqueFd fd(socket(aligned.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd.valid()) return SystemError();
  if (const int on = 1; aligned.ss_family != AF_UNIX)
    setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  if (connect(fd.get(), reinterpret_cast<const sockaddr*>(&aligned), address.size()) != 0 &&
      errno != EINPROGRESS)
    return SystemError();
  return Socket(std::move(fd));
}

absl::StatusOr<bool> Socket::IsConnected() const {
  pollfd item{.fd = fd_.get(), .events = POLLOUT};
  if (poll(&item, 1, 0) <= 0) return false;
  int error = 0;
  socklen_t size = sizeof(error);
  getsockopt(fd_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return SystemError(error);
  return true;
}

absl::StatusOr<size_t> Socket::Read(std::span<char> buffer) const {
  const ssize_t bytes = recv(fd_.get(), buffer.data(), buffer.size(), 0);
  if (bytes == 0) return absl::UnavailableError("it closed the connection");
  return Transferred(bytes);
}

absl::StatusOr<size_t> Socket::Write(std::string_view bytes) const {
  // SIGPIPE would end the game.
  return Transferred(send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

Waker::Waker() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Waker::Wake() const { eventfd_write(fd_.get(), 1); }

void Waker::Clear() const {
  eventfd_t count = 0;
  eventfd_read(fd_.get(), &count);
}

void Poll(std::span<PollItem> items, Deadline deadline) {
  using std::chrono::nanoseconds;
  absl::InlinedVector<pollfd, 4> fds;
  for (const PollItem& item : items)
    fds.push_back(
        {item.handle, static_cast<short>(item.wants_to_write ? POLLIN | POLLOUT : POLLIN)});
  const Deadline now = Now();
  const nanoseconds left = std::clamp(deadline, now, now + std::chrono::hours(1)) - now;
  const timespec timeout{static_cast<time_t>(left.count() / std::nano::den),
                         static_cast<long>(left.count() % std::nano::den)};
  ppoll(fds.data(), fds.size(), &timeout, nullptr);
  for (size_t i = 0; i < items.size(); ++i) items[i].is_ready = fds[i].revents != 0;
}

}  // namespace shadercache
