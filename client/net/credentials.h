#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace shadercache {

/// What a client needs to authenticate itself and the daemon. Any part may be empty.
struct Credentials {
  /// An empty member is taken from its SHADERCACHE_ variable.
  struct Sources {
    std::string token;
    std::string token_file;
    std::string tls_ca;
    std::string tls_cert;
    std::string tls_key;
  };

  /// Returns NotFound for a file that cannot be read, and InvalidArgument for a malformed one.
  static absl::StatusOr<Credentials> Load(Sources sources);

  bool wants_tls() const { return !ca.empty() || !certificate.empty(); }

  std::string token;
  /// All three as PEM.
  std::string ca;
  std::string certificate;
  std::string key;
  /// The paths that `Load` read.
  std::vector<std::string> files;
};

/// One daemon's parsed address.
struct Endpoint {
  /// `address` is unix:PATH, or HOST:PORT, which may follow grpcs:// for TLS or grpc:// for none.
  /// With neither, there is TLS if `credentials` have a certificate.
  Endpoint(const std::string& address, const Credentials& credentials);

  /// unix:PATH or HOST:PORT.
  std::string target;
  bool has_tls = false;
};

}  // namespace shadercache
