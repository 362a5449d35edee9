#pragma once

// The parts of sockets that differ between POSIX and Windows. Its two source files also
// define `Waker` and `Poll`.

#include "client/net/socket.h"

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#endif

namespace shadercache {

/// Must come before any other use of the system's sockets.
void StartSockets();
/// A stream that does not block, and that no child process inherits. -1 on failure.
SocketHandle OpenSocket(int family);
/// For a socket that is about to connect to this machine, where no packet is lost.
void FailAtFirstRefusal(SocketHandle handle);
void CloseSocket(SocketHandle handle);
/// As `send`, but it never raises a signal.
int64_t SendBytes(SocketHandle handle, std::string_view bytes);
/// Fails with InvalidArgument.
absl::StatusOr<SocketAddress> AddressOfUnixSocket(const std::string& path);

int LastSocketError();
/// Whether a call failed only because it would have had to wait.
bool MeansTryLater(int error);
absl::Status SocketError(int error);
/// For a result of `getaddrinfo`.
std::string DescribeLookupError(int error);

}  // namespace shadercache
