#pragma once

// How a TLS client trusts what the system trusts.

#include <openssl/ssl.h>

#include <future>
#include <string>

namespace shadercache {

/// The system's check of one server's certificates, where that is not left to the TLS library.
struct SystemCheck {
  std::string host;
  /// X509_V_OK, or why they were refused.
  long result = X509_V_OK;
  /// Valid while the handshake is paused for it. The handshake must be called until it goes on.
  std::future<long> pending;
};

/// Each session of `context` must have a `SystemCheck` as its app data.
void TrustSystemAuthorities(SSL_CTX* context);

}  // namespace shadercache
