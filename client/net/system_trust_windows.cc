// A list of Windows' root store would lack the roots that it fetches when they are first needed,
// and would have those that it has been told to distrust. So Windows checks the chain itself.

#include "client/net/system_trust.h"

#include <openssl/x509v3.h>

#include <thread>
#include <vector>

#include <absl/cleanup/cleanup.h>

// clang-format off
#include <windows.h>
#include <wincrypt.h>
// clang-format on

namespace shadercache {
namespace {

// As DER, the server's own first.
using Chain = std::vector<std::string>;

// SECURITY_FLAG_IGNORE_CERT_CN_INVALID, of wininet.h.
constexpr DWORD kIgnoreName = 0x1000;
constexpr DWORD kOffline =
    CERT_CHAIN_CACHE_ONLY_URL_RETRIEVAL | CERT_CHAIN_DISABLE_AUTH_ROOT_AUTO_UPDATE;

long ResultOf(const CERT_CHAIN_CONTEXT& chain) {
  const DWORD faults = chain.TrustStatus.dwErrorStatus;
  if ((faults & (CERT_TRUST_IS_EXPLICIT_DISTRUST | CERT_TRUST_IS_REVOKED)) != 0)
    return X509_V_ERR_CERT_REJECTED;
  if ((faults & (CERT_TRUST_IS_PARTIAL_CHAIN | CERT_TRUST_IS_UNTRUSTED_ROOT)) != 0)
    return X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY;
  if ((faults & CERT_TRUST_IS_NOT_TIME_VALID) != 0) return X509_V_ERR_CERT_HAS_EXPIRED;
  if ((faults & CERT_TRUST_IS_NOT_VALID_FOR_USAGE) != 0) return X509_V_ERR_INVALID_PURPOSE;
  SSL_EXTRA_CERT_CHAIN_POLICY_PARA server{};
  server.cbSize = sizeof(server);
  server.dwAuthType = AUTHTYPE_SERVER;
  server.fdwChecks = kIgnoreName;
  CERT_CHAIN_POLICY_PARA policy{.cbSize = sizeof(policy), .pvExtraPolicyPara = &server};
  CERT_CHAIN_POLICY_STATUS status{.cbSize = sizeof(status)};
  const bool is_trusted =
      CertVerifyCertificateChainPolicy(CERT_CHAIN_POLICY_SSL, &chain, &policy, &status) &&
      status.dwError == 0;
  return is_trusted ? X509_V_OK : X509_V_ERR_CERT_UNTRUSTED;
}

long CheckChain(const Chain& certificates, DWORD flags) {
  HCERTSTORE store = CertOpenStore(CERT_STORE_PROV_MEMORY, 0, 0, 0, nullptr);
  PCCERT_CONTEXT own = nullptr;
  PCCERT_CHAIN_CONTEXT chain = nullptr;
  const absl::Cleanup release = [&] {
    if (chain != nullptr) CertFreeCertificateChain(chain);
    CertFreeCertificateContext(own);
    CertCloseStore(store, 0);
  };
  for (const std::string& der : certificates) {
    if (!CertAddEncodedCertificateToStore(store, X509_ASN_ENCODING,
                                          reinterpret_cast<const BYTE*>(der.data()), der.size(),
                                          CERT_STORE_ADD_ALWAYS, own == nullptr ? &own : nullptr))
      return X509_V_ERR_CERT_UNTRUSTED;
  }
  char server_usage[] = szOID_PKIX_KP_SERVER_AUTH;
  char* usages = server_usage;
  CERT_CHAIN_PARA wanted{.cbSize = sizeof(wanted),
                         .RequestedUsage = {USAGE_MATCH_TYPE_AND, {1, &usages}}};
  if (!CertGetCertificateChain(nullptr, own, nullptr, store, &wanted, flags, nullptr, &chain))
    return X509_V_ERR_CERT_UNTRUSTED;
  return ResultOf(*chain);
}

// Windows' own check of the name does not always know of IP addresses.
long CheckName(const SSL* session, const std::string& host) {
  constexpr int kNoIpAddress = -2;
  X509* const own = sk_X509_value(SSL_get_peer_cert_chain(session), 0);
  if (const int matches = X509_check_ip_asc(own, host.c_str(), 0); matches != kNoIpAddress)
    return matches == 1 ? X509_V_OK : X509_V_ERR_IP_ADDRESS_MISMATCH;
  return X509_check_host(own, host.c_str(), host.size(), 0, nullptr) == 1
             ? X509_V_OK
             : X509_V_ERR_HOSTNAME_MISMATCH;
}

Chain ChainOf(const SSL* session) {
  Chain chain;
  for (const CRYPTO_BUFFER* der : SSL_get0_peer_certificates(session)) {
    chain.emplace_back(reinterpret_cast<const char*>(CRYPTO_BUFFER_data(der)),
                       CRYPTO_BUFFER_len(der));
  }
  return chain;
}

ssl_verify_result_t Verify(SSL* session, uint8_t* /*alert*/) {
  auto& check = *static_cast<SystemCheck*>(SSL_get_app_data(session));
  if (check.pending.valid()) {
    if (check.pending.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return ssl_verify_retry;
    check.result = check.pending.get();
  } else {
    check.result = CheckChain(ChainOf(session), kOffline);
    if (check.result == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY) {
      // Fetching an authority can take many seconds, and the system takes no deadline for it.
      std::packaged_task task([chain = ChainOf(session)] { return CheckChain(chain, 0); });
      check.pending = task.get_future();
      std::thread(std::move(task)).detach();
      return ssl_verify_retry;
    }
  }
  if (check.result == X509_V_OK) check.result = CheckName(session, check.host);
  return check.result == X509_V_OK ? ssl_verify_ok : ssl_verify_invalid;
}

}  // namespace

void TrustSystemAuthorities(SSL_CTX* context) {
  SSL_CTX_set_custom_verify(context, SSL_VERIFY_PEER, Verify);
}

}  // namespace shadercache
