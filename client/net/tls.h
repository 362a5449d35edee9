#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <mutex>
#include <optional>

#include "client/net/credentials.h"
#include "client/net/owned.h"
#include "client/net/socket.h"
#include "client/net/system_trust.h"

namespace shadercache {

/// What all of a client's TLS connections share. Thread-safe.
class TlsContext {
 public:
  explicit TlsContext(Credentials credentials) : credentials_(std::move(credentials)) {}

  /// The first call makes it, since most clients never need one.
  SSL_CTX* get() const;

 private:
  const Credentials credentials_;
  mutable std::once_flag made_;
  mutable Owned<SSL_CTX> context_{nullptr, SSL_CTX_free};
};

/// TLS over a connected socket, to a server whose certificate must name `host`. Its calls behave as
/// the socket's do.
class TlsSession {
 public:
  /// The socket must outlive it.
  TlsSession(const TlsContext& context, const Socket& socket, const std::string& host);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  /// Returns false while the handshake is still under way.
  absl::StatusOr<bool> Handshake();
  absl::StatusOr<size_t> Read(std::span<char> buffer);
  /// After a result of 0, the next call's bytes must start with the same ones.
  absl::StatusOr<size_t> Write(std::string_view bytes);

  bool wants_to_write() const { return SSL_want_write(session_.get()); }
  /// Whether the handshake is waiting for the system's check, and not for the socket.
  bool awaits_system() const { return system_check_.pending.valid(); }
  bool has_refused_certificate() const { return has_refused_certificate_; }
  /// X509_V_OK, or why it was refused.
  long verify_result() const;
  /// Until the server's certificate expires. The handshake must have succeeded.
  int DaysLeft() const;

 private:
  static const BIO_METHOD* SocketMethod();
  int Transfer(BIO* bio, const absl::StatusOr<size_t>& bytes, void (*set_retry)(BIO*));
  absl::StatusOr<size_t> Outcome(int result);

  const Socket& socket_;
  absl::Status socket_error_;
  bool has_refused_certificate_ = false;
  SystemCheck system_check_;
  const Owned<SSL> session_;
};

}  // namespace shadercache
