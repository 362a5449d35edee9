#pragma once

#include <list>

#include "client/net/socket.h"
#include "client/net/tls.h"

namespace shadercache {

/// A stream of bytes to one server: it takes the first of the server's addresses that accepts, and
/// then does the TLS handshake if there is one. No call blocks.
class Transport {
 public:
  /// `tls` is null for none, and must outlive this. Each address gets `connect_timeout`.
  Transport(ResolvedAddresses addresses, const TlsContext* tls, std::string host,
            std::chrono::milliseconds connect_timeout)
      : addresses_(std::move(addresses)),
        tls_context_(tls),
        host_(std::move(host)),
        connect_timeout_(connect_timeout),
        lookup_deadline_(Now() + connect_timeout) {}

  /// Goes on connecting, and returns whether that is done. Call it when `poll_item` is ready, and
  /// at `wake_time`.
  absl::StatusOr<bool> Connect();
  PollItem poll_item() const;
  Deadline wake_time() const;

  /// As the socket's, once it is connected.
  absl::StatusOr<size_t> Read(std::span<char> buffer) {
    return tls_ ? tls_->Read(buffer) : socket_->Read(buffer);
  }
  absl::StatusOr<size_t> Write(std::string_view bytes) {
    return tls_ ? tls_->Write(bytes) : socket_->Write(bytes);
  }

  /// False while the server's name is being looked up.
  bool is_on_this_machine() const;
  /// Null until the socket has connected, and without TLS.
  const TlsSession* tls() const { return tls_ ? &*tls_ : nullptr; }

 private:
  enum class State { kResolving, kConnecting, kHandshaking, kConnected };

  struct Attempt {
    Socket socket;
    Deadline deadline;
  };

  absl::StatusOr<bool> ConnectSocket();

  const ResolvedAddresses addresses_;
  const TlsContext* const tls_context_;
  const std::string host_;
  const std::chrono::milliseconds connect_timeout_;
  const Deadline lookup_deadline_;
  State state_ = State::kResolving;
  size_t next_address_ = 0;
  Deadline next_attempt_;
  Deadline next_side_poll_;
  // The oldest first.
  std::list<Attempt> attempts_;
  absl::Status last_failure_;
  std::optional<Socket> socket_;
  std::optional<TlsSession> tls_;
};

}  // namespace shadercache
