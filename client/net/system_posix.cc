#include "client/net/system.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <cstring>

#include <absl/container/inlined_vector.h>

#include "base/unix_socket.h"

namespace shadercache {

void StartSockets() {}

SocketHandle OpenSocket(int family) {
  return socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

void FailAtFirstRefusal(SocketHandle /*handle*/) {}

void CloseSocket(SocketHandle handle) { close(handle); }

int64_t SendBytes(SocketHandle handle, std::string_view bytes) {
  return send(handle, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

absl::StatusOr<SocketAddress> AddressOfUnixSocket(const std::string& path) {
  const sockaddr_un address = UnixAddress(path);
  if (address.sun_path != path)
    return absl::InvalidArgumentError("the path is too long for a socket");
  return SocketAddress(reinterpret_cast<const char*>(&address), sizeof(address));
}

int LastSocketError() { return errno; }

bool MeansTryLater(int error) { return error == EAGAIN || error == EINTR || error == EINPROGRESS; }

absl::Status SocketError(int error) {
  return {error == EACCES ? absl::StatusCode::kPermissionDenied : absl::StatusCode::kUnavailable,
          std::strerror(error)};
}

std::string DescribeLookupError(int error) { return gai_strerror(error); }

Waker::Waker() : socket_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Waker::Wake() const { eventfd_write(handle(), 1); }

void Waker::Clear() const {
  eventfd_t count = 0;
  eventfd_read(handle(), &count);
}

void Poll(std::span<PollItem> items, Deadline deadline) {
  absl::InlinedVector<pollfd, 4> fds;
  for (const PollItem& item : items)
    fds.push_back({static_cast<int>(item.handle),
                   static_cast<short>(item.wants_to_write ? POLLIN | POLLOUT : POLLIN)});
  const std::chrono::nanoseconds left = TimeToWait(deadline);
  const timespec timeout{static_cast<time_t>(left.count() / std::nano::den),
                         static_cast<long>(left.count() % std::nano::den)};
  ppoll(fds.data(), fds.size(), &timeout, nullptr);
  for (size_t i = 0; i < items.size(); ++i) items[i].is_ready = fds[i].revents != 0;
}

}  // namespace shadercache
