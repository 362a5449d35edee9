#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <openssl/types.h>

namespace shadercache {

/// Paths of PEM files. All are empty for no TLS, and the last for no client certificates.
struct TlsFiles {
  bool is_on() const { return !certificate.empty(); }

  std::string certificate;
  std::string key;
  std::string client_ca;
};

/// Returns InvalidArgument, with the setting's name, if a file is unusable.
absl::Status SetUpTls(const TlsFiles& files, SSL_CTX& context);
/// Checks the files as `SetUpTls` does.
absl::Status CheckTls(const TlsFiles& files);

/// Returns an empty string unless the client has shown a certificate that TLS verified.
std::string CommonNameOfPeer(const SSL& connection);

}  // namespace shadercache
