#include "client/cli/doctor/reachability.h"

#include <netdb.h>

#include <cstring>

#include <absl/strings/str_cat.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "base/address.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "client/rpc/owned.h"

namespace shadercache::cli {
namespace {

using enum Diagnosis::Level;

constexpr timeval kSocketTimeout{.tv_sec = 5};
constexpr int kExpiryWarningDays = 14;
constexpr char kStartDaemonAdvice[] =
    "check that shadercached runs there, and what its --listen is";

absl::StatusOr<UniqueFd> Connect(const std::string& target) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (target.find(':') == std::string::npos || target.find('/') != std::string::npos)
    return absl::InvalidArgumentError("it is not HOST:PORT, grpcs://HOST:PORT or unix:PATH");
  const std::string port = target.substr(target.rfind(':') + 1);
  if (const int error = getaddrinfo(HostOf(target).c_str(), port.c_str(), &wanted, &list))
    return absl::InvalidArgumentError(gai_strerror(error));
  const Owned<addrinfo> owned(list, freeaddrinfo);
  int error = 0;
  for (const addrinfo* each = list; each != nullptr; each = each->ai_next) {
    UniqueFd fd(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      setsockopt(fd.get(), SOL_SOCKET, option, &kSocketTimeout, sizeof(kSocketTimeout));
    if (connect(fd.get(), each->ai_addr, each->ai_addrlen) == 0) return fd;
    error = errno;
  }
  return absl::UnavailableError(error == EINPROGRESS ? "there is no answer, as from a firewall"
                                                     : std::strerror(error));
}

void Trust(SSL_CTX& context, const std::string& pem) {
  if (pem.empty()) SSL_CTX_set_default_verify_paths(&context);
  const Owned<BIO> text(BIO_new_mem_buf(pem.data(), pem.size()), BIO_vfree);
  while (
      const Owned<X509> each{PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free})
    X509_STORE_add_cert(SSL_CTX_get_cert_store(&context), each.get());
}

Diagnosis DiagnoseCertificate(const SSL& session, const std::string& host) {
  const long result = SSL_get_verify_result(&session);
  if (result != X509_V_OK) {
    const bool is_misnamed =
        result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH;
    return {kProblem, "tls",
            absl::StrCat("the daemon's certificate will not do: ",
                         X509_verify_cert_error_string(result)),
            is_misnamed ? "it does not list " + host + "; use a name that it does"
            : result == X509_V_ERR_CERT_HAS_EXPIRED ? "renew it, or check this machine's clock"
                                                    : "give --tls-ca the authority that signed it"};
  }
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(SSL_get0_peer_certificate(&session)));
  const std::string text =
      absl::StrCat("the daemon's certificate is good for ", days, " more days");
  return days < kExpiryWarningDays
             ? Diagnosis{kWarning, "tls", text, "renew it, and restart the daemon"}
             : Diagnosis{kOk, "tls", text};
}

Diagnoses CheckTls(int fd, const Endpoint& endpoint, const Credentials& credentials) {
  const std::string host = HostOf(endpoint.target);
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  Trust(*context, credentials.ca);
  const Owned<SSL> session(SSL_new(context.get()), SSL_free);
  SSL_set_fd(session.get(), fd);
  SSL_set1_host(session.get(), host.c_str());
  SSL_set_tlsext_host_name(session.get(), host.c_str());
  constexpr unsigned char kHttp2[] = {2, 'h', '2'};
  SSL_set_alpn_protos(session.get(), kHttp2, sizeof(kHttp2));
  const bool speaks_tls = SSL_connect(session.get()) == 1;
  if (speaks_tls && endpoint.has_tls) return {DiagnoseCertificate(*session, host)};
  if (speaks_tls) {
    return {{kProblem, "tls", "the daemon speaks TLS, and this client does not",
             "write its address as grpcs://" + endpoint.target +
                 ", and give --tls-ca unless the system trusts its authority"}};
  }
  if (!endpoint.has_tls) return {};
  return {{kProblem, "tls", "this client speaks TLS, and the daemon does not",
           "give the daemon --tls-cert, or write its address as grpc://" + endpoint.target}};
}

}  // namespace

Diagnoses CheckReachability(const std::string& address, const Credentials& credentials) {
  if (const std::optional<std::string> socket = SocketPathOf(address)) {
    if (IsListening(*socket)) return {{kOk, "connection", address}};
    return {{kProblem, "connection", absl::StrCat(address, ": ", std::strerror(errno)),
             errno == EACCES ? "only the user who runs the daemon can open its socket"
                             : kStartDaemonAdvice}};
  }
  const Endpoint endpoint(address, credentials);
  const absl::StatusOr<UniqueFd> fd = Connect(endpoint.target);
  if (!fd.ok()) {
    return {{kProblem, "connection", absl::StrCat(address, ": ", fd.status().message()),
             absl::IsInvalidArgument(fd.status()) ? "check --server, or SHADERCACHE_SERVER"
                                                  : kStartDaemonAdvice}};
  }
  Diagnoses diagnoses = CheckTls(fd->get(), endpoint, credentials);
  diagnoses.insert(diagnoses.begin(), {kOk, "connection", address});
  return diagnoses;
}

}  // namespace shadercache::cli
