#include "client/net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "client/net/pem.h"

namespace shadercache {

SSL_CTX* TlsContext::get() const {
  std::call_once(made_, [this] {
    context_.reset(SSL_CTX_new(TLS_client_method()));
    SSL_CTX* const context = context_.get();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    constexpr unsigned char kHttp2[] = {2, 'h', '2'};
    SSL_CTX_set_alpn_protos(context, kHttp2, sizeof(kHttp2));

    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    if (credentials_.ca.empty()) TrustSystemAuthorities(context);
    for (const Owned<X509>& authority : CertificatesIn(credentials_.ca))
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());

    const std::vector<Owned<X509>> chain = CertificatesIn(credentials_.certificate);
    if (chain.empty()) return;
    SSL_CTX_use_certificate(context, chain.front().get());
    for (const Owned<X509>& issuer : std::span(chain).subspan(1))
      SSL_CTX_add1_chain_cert(context, issuer.get());
    SSL_CTX_use_PrivateKey(context, PrivateKeyIn(credentials_.key).get());
  });
  return context_.get();
}

// The library's own method for sockets would raise SIGPIPE.
const BIO_METHOD* TlsSession::SocketMethod() {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* const method = BIO_meth_new(BIO_TYPE_SOCKET, "shadercache");
    BIO_meth_set_read(method, [](BIO* bio, char* buffer, int size) {
      auto& self = *static_cast<TlsSession*>(BIO_get_data(bio));
      return self.Transfer(bio, self.socket_.Read({buffer, buffer + size}),
                           [](BIO* each) { BIO_set_retry_read(each); });
    });
    BIO_meth_set_write(method, [](BIO* bio, const char* bytes, int size) {
      auto& self = *static_cast<TlsSession*>(BIO_get_data(bio));
      return self.Transfer(bio, self.socket_.Write({bytes, bytes + size}),
                           [](BIO* each) { BIO_set_retry_write(each); });
    });
    BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return method;
  }();
  return kMethod;
}

int TlsSession::Transfer(BIO* bio, const absl::StatusOr<size_t>& bytes, void (*set_retry)(BIO*)) {
  BIO_clear_retry_flags(bio);
  socket_error_ = bytes.status();
  if (!bytes.ok()) return -1;
  if (*bytes > 0) return static_cast<int>(*bytes);
  set_retry(bio);
  return -1;
}

TlsSession::TlsSession(const TlsContext& context, const Socket& socket, const std::string& host)
    : socket_(socket), system_check_{host}, session_(SSL_new(context.get()), SSL_free) {
  BIO* const bio = BIO_new(SocketMethod());
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(session_.get(), bio, bio);
  SSL_set_app_data(session_.get(), &system_check_);
  SSL_set_connect_state(session_.get());
  X509_VERIFY_PARAM* const checks = SSL_get0_param(session_.get());
  // A studio may hand out only the intermediate authority that signs its daemons.
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1) return;
  // An empty name would turn the check off.
  const std::string name = host.empty() ? "invalid" : host;
  X509_VERIFY_PARAM_set1_host(checks, name.c_str(), name.size());
  SSL_set_tlsext_host_name(session_.get(), name.c_str());
}

absl::StatusOr<size_t> TlsSession::Outcome(int result) {
  if (result > 0) return result;
  const absl::Cleanup clear_errors = ERR_clear_error;
  const int error = SSL_get_error(session_.get(), result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE || awaits_system()) return 0;
  has_refused_certificate_ =
      ERR_GET_REASON(ERR_peek_last_error()) == SSL_R_CERTIFICATE_VERIFY_FAILED;
  if (has_refused_certificate_)
    return absl::UnavailableError(absl::StrCat("its certificate will not do: ",
                                               X509_verify_cert_error_string(verify_result())));
  RETURN_IF_ERROR(socket_error_);
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  return absl::UnavailableError(reason == nullptr ? "it closed the connection"
                                                  : absl::StrCat("TLS failed: ", reason));
}

// The thread's queue of errors may be shared with the game, and must be empty before each call.

absl::StatusOr<bool> TlsSession::Handshake() {
  ERR_clear_error();
  ASSIGN_OR_RETURN(const size_t result, Outcome(SSL_do_handshake(session_.get())));
  return result > 0;
}

absl::StatusOr<size_t> TlsSession::Read(std::span<char> buffer) {
  ERR_clear_error();
  return Outcome(SSL_read(session_.get(), buffer.data(), static_cast<int>(buffer.size())));
}

absl::StatusOr<size_t> TlsSession::Write(std::string_view bytes) {
  ERR_clear_error();
  return Outcome(SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

long TlsSession::verify_result() const {
  return system_check_.result != X509_V_OK ? system_check_.result
                                           : SSL_get_verify_result(session_.get());
}

int TlsSession::DaysLeft() const {
  const X509* const certificate = sk_X509_value(SSL_get_peer_cert_chain(session_.get()), 0);
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(certificate));
  return days;
}

}  // namespace shadercache
