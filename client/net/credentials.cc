#include "client/net/credentials.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "base/address.h"
#include "base/environment.h"
#include "base/status_macros.h"
#include "client/net/pem.h"
#include "client/source/text_file.h"
#include "storage/platform.h"

namespace shadercache {
namespace {

constexpr size_t kMaxTokenBytes = 4096;

void FillFromEnvironment(std::string& given, const char* variable) {
  if (given.empty()) given = Variable(variable);
}

absl::StatusOr<std::string> ReadText(const std::string& path) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = source::ReadFile(platform::PathFromUtf8(path));
  if (text.ok()) text = source::PlainText(*std::move(text));
  if (text.ok()) return text;
  const std::string message = absl::StrCat(path, ": ", text.status().message());
  return absl::IsNotFound(text.status()) ? absl::NotFoundError(message)
                                         : absl::InvalidArgumentError(message);
}

// A failed handshake would not say which file is at fault.
absl::Status CheckPem(const Credentials& credentials, const Credentials::Sources& paths) {
  const absl::Cleanup clear_openssl_errors = ERR_clear_error;
  const auto fault = [](const std::string& path, const char* what) {
    return absl::InvalidArgumentError(path + ": " + what);
  };
  if (!paths.tls_ca.empty() && CertificatesIn(credentials.ca).empty())
    return fault(paths.tls_ca, "it must hold certificates, as PEM");
  if (paths.tls_cert.empty()) return absl::OkStatus();
  const std::vector<Owned<X509>> chain = CertificatesIn(credentials.certificate);
  if (chain.empty()) return fault(paths.tls_cert, "it must be a certificate, as PEM");
  const Owned<X509>& certificate = chain.front();
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0)
    return fault(paths.tls_cert, "it has expired");
  const Owned<EVP_PKEY> key = PrivateKeyIn(credentials.key);
  if (key && X509_check_private_key(certificate.get(), key.get()) == 1) return absl::OkStatus();
  return fault(paths.tls_key, "it must be that certificate's key, as PEM with no passphrase");
}

}  // namespace

absl::StatusOr<Credentials> Credentials::Load(Sources sources) {
  if (sources.token_file.empty()) FillFromEnvironment(sources.token, "SHADERCACHE_TOKEN");
  FillFromEnvironment(sources.token_file, "SHADERCACHE_TOKEN_FILE");
  FillFromEnvironment(sources.tls_ca, "SHADERCACHE_TLS_CA");
  FillFromEnvironment(sources.tls_cert, "SHADERCACHE_TLS_CERT");
  FillFromEnvironment(sources.tls_key, "SHADERCACHE_TLS_KEY");
  Credentials credentials{sources.token};
  if (sources.token.empty() && !sources.token_file.empty()) {
    if (sources.token_file.starts_with("shc_") && sources.token_file.size() > 64)
      return absl::InvalidArgumentError(
          "that is a token, and not its file; put it in SHADERCACHE_TOKEN");
    ASSIGN_OR_RETURN(credentials.token, ReadText(sources.token_file));
    if (absl::StripAsciiWhitespace(credentials.token).empty())
      return absl::InvalidArgumentError(sources.token_file + ": it is empty");
  }
  absl::StripAsciiWhitespace(&credentials.token);
  // An HTTP header can hold no other byte.
  if (credentials.token.size() > kMaxTokenBytes ||
      !std::ranges::all_of(credentials.token, absl::ascii_isgraph))
    return absl::InvalidArgumentError("a token is one word of ASCII, of at most 4,096 characters");
  if (sources.tls_cert.empty() != sources.tls_key.empty())
    return absl::InvalidArgumentError("a client certificate and its key go together");
  ASSIGN_OR_RETURN(credentials.ca, ReadText(sources.tls_ca));
  ASSIGN_OR_RETURN(credentials.certificate, ReadText(sources.tls_cert));
  ASSIGN_OR_RETURN(credentials.key, ReadText(sources.tls_key));
  if (!sources.tls_ca.empty() || !sources.tls_cert.empty())
    RETURN_IF_ERROR(CheckPem(credentials, sources));
  credentials.files = {sources.token_file, sources.tls_ca, sources.tls_cert, sources.tls_key};
  std::erase(credentials.files, "");
  return credentials;
}

Endpoint::Endpoint(const std::string& address, const Credentials& credentials) {
  absl::string_view rest = address;
  has_tls =
      absl::ConsumePrefix(&rest, "grpcs://") ||
      (!absl::ConsumePrefix(&rest, "grpc://") && !SocketPathOf(address) && credentials.wants_tls());
  target = std::string(rest);
}

}  // namespace shadercache
