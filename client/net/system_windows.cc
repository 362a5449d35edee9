#include "client/net/system.h"

#include "base/win32.h"
#include "client/net/log.h"

// clang-format off
#include <mstcpip.h>
// clang-format on

namespace shadercache {
namespace {

SocketHandle OpenNonBlocking(int family, int type) {
  StartSockets();
  const SOCKET handle =
      WSASocketW(family, type, 0, nullptr, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
  if (u_long on = 1; handle != INVALID_SOCKET) ioctlsocket(handle, static_cast<long>(FIONBIO), &on);
  return static_cast<SocketHandle>(handle);
}

}  // namespace

void StartSockets() {
  // Winsock counts these calls, so a game's own WSACleanup leaves it running.
  static WSADATA unused;
  [[maybe_unused]] static const int kStarted = WSAStartup(MAKEWORD(2, 2), &unused);
}

SocketHandle OpenSocket(int family) { return OpenNonBlocking(family, SOCK_STREAM); }

// Windows answers a refusal by sending the SYN again, for about two seconds.
void FailAtFirstRefusal(SocketHandle handle) {
  TCP_INITIAL_RTO_PARAMETERS parameters{TCP_INITIAL_RTO_UNSPECIFIED_RTT,
                                        TCP_INITIAL_RTO_NO_SYN_RETRANSMISSIONS};
  DWORD returned = 0;
  WSAIoctl(handle, SIO_TCP_INITIAL_RTO, &parameters, sizeof(parameters), nullptr, 0, &returned,
           nullptr, nullptr);
}

void CloseSocket(SocketHandle handle) { closesocket(handle); }

int64_t SendBytes(SocketHandle handle, std::string_view bytes) {
  return send(handle, bytes.data(), static_cast<int>(bytes.size()), 0);
}

absl::StatusOr<SocketAddress> AddressOfUnixSocket(const std::string& /*path*/) {
  return absl::InvalidArgumentError("on Windows an address must be HOST:PORT or grpcs://HOST:PORT");
}

int LastSocketError() { return WSAGetLastError(); }

bool MeansTryLater(int error) { return error == WSAEWOULDBLOCK; }

absl::Status SocketError(int error) { return absl::UnavailableError(DescribeError(error)); }

std::string DescribeLookupError(int error) { return DescribeError(error); }

// Windows waits for sockets only together with other sockets, so this one sends datagrams to
// itself.
Waker::Waker() : socket_(OpenNonBlocking(AF_INET, SOCK_DGRAM)) {
  sockaddr_in self{.sin_family = AF_INET};
  self.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* const address = reinterpret_cast<sockaddr*>(&self);
  int size = sizeof(self);
  if (bind(handle(), address, size) != 0 || getsockname(handle(), address, &size) != 0 ||
      connect(handle(), address, size) != 0) {
    const std::string cause = DescribeError(LastSocketError());
    Log(LogLevel::kWarning, "work in the background needs a UDP socket on loopback: " + cause);
  }
}

void Waker::Wake() const { SendBytes(handle(), "w"); }

void Waker::Clear() const {
  for (char byte = 0; recv(handle(), &byte, 1, 0) > 0;) {
  }
}

// Before Windows 10 2004, WSAPoll does not report a connection that was refused.
void Poll(std::span<PollItem> items, Deadline deadline) {
  fd_set readable{};
  fd_set writable{};
  for (const PollItem& item : items) {
    if (item.handle == -1) continue;
    FD_SET(static_cast<SOCKET>(item.handle), &readable);
    if (item.wants_to_write) FD_SET(static_cast<SOCKET>(item.handle), &writable);
  }
  fd_set failed = writable;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(TimeToWait(deadline)).count();
  // `select` refuses to wait for nothing.
  if (readable.fd_count == 0) return Sleep(left);
  timeval timeout{static_cast<long>(left / 1000), static_cast<long>(left % 1000 * 1000)};
  select(0, &readable, &writable, &failed, &timeout);
  for (PollItem& item : items) {
    item.is_ready = FD_ISSET(item.handle, &readable) || FD_ISSET(item.handle, &writable) ||
                    FD_ISSET(item.handle, &failed);
  }
}

}  // namespace shadercache
