#pragma once

#include <openssl/ssl.h>

#include <span>

// Its sds.h does not say so itself.
extern "C" {
#include <hiredis/hiredis.h>
}

#include "client/net/owned.h"
#include "test/bench/served_corpus.h"
#include "test/support/certificates.h"

namespace shadercache::testing {

/// redis-server on loopback, with each shader under the digest of its input.
class Redis {
 public:
  /// `tls` is null for none.
  Redis(std::span<const Served> shaders, const Certificates* tls);

  /// As one pipeline of GETs. Throws unless all come back.
  void Get(std::span<const Served> shaders) const;

 private:
  void Send() const;
  Owned<void> NextReply() const;

  TempDir folder_;
  std::unique_ptr<Process> server_;
  Owned<redisContext> connection_{nullptr, redisFree};
  // Debian 12's hiredis has no TLS, so with this it only writes commands and reads replies.
  Owned<SSL> tls_{nullptr, SSL_free};
};

}  // namespace shadercache::testing
