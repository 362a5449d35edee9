#include "client/net/socket.h"

#include <algorithm>
#include <array>
#include <thread>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/address.h"
#include "client/net/system.h"

namespace shadercache {
namespace {

using Addresses = absl::StatusOr<std::vector<SocketAddress>>;

bool IsPort(const std::string& text) {
  uint32_t number = 0;
  return std::ranges::all_of(text, absl::ascii_isdigit) && absl::SimpleAtoi(text, &number) &&
         number <= UINT16_MAX;
}

bool IsHost(std::string_view text) {
  const bool has_brackets = text.starts_with('[') && text.ends_with(']');
  if (has_brackets || text.find(':') != std::string_view::npos) {
    if (has_brackets) text = text.substr(1, text.size() - 2);
    // An interface may follow an IPv6 address.
    const std::string address(text.substr(0, text.find('%')));
    in6_addr unused{};
    return inet_pton(AF_INET6, address.c_str(), &unused) == 1;
  }
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || !absl::ascii_isascii(c);
  });
}

Addresses LookUp(const std::string& host, const std::string& port, int flags) {
  const addrinfo wanted{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &wanted, &list))
    return absl::InvalidArgumentError(DescribeLookupError(error));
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

template <typename Struct>
Struct Decoded(const SocketAddress& address) {
  Struct aligned{};
  address.copy(reinterpret_cast<char*>(&aligned), sizeof(aligned));
  return aligned;
}

absl::StatusOr<size_t> Transferred(int64_t bytes) {
  if (bytes >= 0) return bytes;
  if (const int error = LastSocketError(); !MeansTryLater(error)) return SocketError(error);
  return 0;
}

}  // namespace

absl::Status CheckTarget(const std::string& target) {
  StartSockets();
  if (const std::optional<std::string> path = SocketPathOf(target)) {
    if (!path->empty()) return AddressOfUnixSocket(*path).status();
  } else if (const size_t colon = target.rfind(':'); colon != std::string::npos) {
    if (IsHost(std::string_view(target).substr(0, colon)) && IsPort(target.substr(colon + 1)))
      return absl::OkStatus();
  }
  return absl::InvalidArgumentError("it is not HOST:PORT, grpcs://HOST:PORT or unix:PATH");
}

ResolvedAddresses Resolve(const std::string& target) {
  if (absl::Status checked = CheckTarget(target); !checked.ok())
    return Resolved(std::move(checked));
  if (const std::optional<std::string> path = SocketPathOf(target))
    return Resolved(std::vector{*AddressOfUnixSocket(*path)});
  const std::string port = target.substr(target.rfind(':') + 1);
  if (Addresses numeric = LookUp(HostOf(target), port, AI_NUMERICHOST); numeric.ok())
    return Resolved(std::move(numeric));
  std::packaged_task task([host = HostOf(target), port] { return LookUp(host, port, 0); });
  ResolvedAddresses addresses = task.get_future();
  std::thread(std::move(task)).detach();
  return addresses;
}

std::string HostName() {
  StartSockets();
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool IsOnThisMachine(const SocketAddress& address) {
  const auto v4 = Decoded<sockaddr_in>(address);
  const auto v6 = Decoded<sockaddr_in6>(address);
  if (v4.sin_family == AF_INET) return ntohl(v4.sin_addr.s_addr) >> 24 == 127;
  return v4.sin_family != AF_INET6 || IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
}

Socket::~Socket() {
  if (handle_ != -1) CloseSocket(handle_);
}

absl::StatusOr<Socket> Socket::Connect(const SocketAddress& address) {
  const auto aligned = Decoded<sockaddr_storage>(address);
  Socket socket(OpenSocket(aligned.ss_family));
  if (socket.handle_ == -1) return SocketError(LastSocketError());
  if (const int on = 1; aligned.ss_family != AF_UNIX)
    setsockopt(socket.handle_, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char*>(&on),
               sizeof(on));
  if (IsOnThisMachine(address)) FailAtFirstRefusal(socket.handle_);
  if (connect(socket.handle_, reinterpret_cast<const sockaddr*>(&aligned), address.size()) == 0)
    return socket;
  // A Unix socket connects at once or not at all.
  const int error = LastSocketError();
  if (aligned.ss_family == AF_UNIX || !MeansTryLater(error)) return SocketError(error);
  return socket;
}

absl::StatusOr<bool> Socket::IsConnected() const {
  PollItem item{.handle = handle_, .wants_to_write = true};
  Poll({&item, 1}, Deadline());
  if (!item.is_ready) return false;
  int error = 0;
  socklen_t size = sizeof(error);
  getsockopt(handle_, SOL_SOCKET, SO_ERROR, reinterpret_cast<char*>(&error), &size);
  if (error != 0) return SocketError(error);
  return true;
}

absl::StatusOr<size_t> Socket::Read(std::span<char> buffer) const {
  const int64_t bytes = recv(handle_, buffer.data(), buffer.size(), 0);
  if (bytes == 0) return absl::UnavailableError("it closed the connection");
  return Transferred(bytes);
}

absl::StatusOr<size_t> Socket::Write(std::string_view bytes) const {
  return Transferred(SendBytes(handle_, bytes));
}

}  // namespace shadercache
