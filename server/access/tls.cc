#include "server/access/tls.h"

#include <cstring>
#include <memory>

#include <absl/strings/str_cat.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

namespace shadercache {
namespace {

absl::Status Unusable(const char* setting, const std::string& path, const char* wanted) {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  return absl::InvalidArgumentError(
      absl::StrCat(setting, ": ", path, ": ",
                   ERR_SYSTEM_ERROR(error) ? std::strerror(ERR_GET_REASON(error)) : wanted));
}

}  // namespace

absl::Status SetUpTls(const TlsFiles& files, SSL_CTX& context) {
  SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION);
  // OpenSSL would ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(&context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(&context, files.certificate.c_str()) != 1)
    return Unusable("--tls-cert", files.certificate, "it must be a certificate, as PEM");
  if (SSL_CTX_use_PrivateKey_file(&context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(&context) != 1) {
    return Unusable("--tls-key", files.key,
                    "it must be that certificate's key, as PEM with no passphrase");
  }
  if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(&context))) < 0)
    return Unusable("--tls-cert", files.certificate, "it has expired");
  if (files.client_ca.empty()) return absl::OkStatus();
  if (SSL_CTX_load_verify_file(&context, files.client_ca.c_str()) != 1)
    return Unusable("--tls-client-ca", files.client_ca, "it must hold certificates, as PEM");
  // The certificate is optional, since a client may send a token instead.
  SSL_CTX_set_verify(&context, SSL_VERIFY_PEER, nullptr);
  // A browser then offers only certificates that these authorities signed.
  SSL_CTX_set_client_CA_list(&context, SSL_load_client_CA_file(files.client_ca.c_str()));
  // Resuming a TLS session fails without a session id context.
  constexpr unsigned char kSessions[] = "shadercache";
  SSL_CTX_set_session_id_context(&context, kSessions, sizeof(kSessions));
  return absl::OkStatus();
}

absl::Status CheckTls(const TlsFiles& files) {
  if (!files.is_on()) return absl::OkStatus();
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()),
                                                             SSL_CTX_free);
  return SetUpTls(files, *context);
}

std::string CommonNameOfPeer(const SSL& connection) {
  const X509* certificate = SSL_get0_peer_certificate(&connection);
  if (certificate == nullptr || SSL_get_verify_result(&connection) != X509_V_OK) return "";
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  unsigned char* text = nullptr;
  const int size = index < 0
                       ? 0
                       : ASN1_STRING_to_UTF8(
                             &text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  std::string name(text, text + std::max(size, 0));
  OPENSSL_free(text);
  return name;
}

}  // namespace shadercache
