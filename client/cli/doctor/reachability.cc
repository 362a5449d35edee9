#include "client/cli/doctor/reachability.h"

#include <absl/strings/str_cat.h>

#include "base/address.h"
#include "client/net/transport.h"

namespace shadercache::cli {
namespace {

using enum Diagnosis::Level;

constexpr std::chrono::seconds kProbeTimeout(5);
constexpr int kExpiryWarningDays = 14;
constexpr char kStartDaemonAdvice[] =
    "check that shadercached runs there, and what its --listen is";

absl::Status Connect(Transport& transport) {
  // Once for the socket, and once for TLS.
  const Deadline deadline = Now() + 2 * kProbeTimeout;
  for (;;) {
    if (const absl::StatusOr<bool> done = transport.Connect(); done.value_or(true))
      return done.status();
    if (Now() >= deadline) return absl::DeadlineExceededError("there is no answer");
    PollItem item = transport.poll_item();
    Poll({&item, 1}, std::min(deadline, transport.wake_time()));
  }
}

Diagnosis DiagnoseCertificate(const TlsSession& session, const std::string& host) {
  const long result = session.verify_result();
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
  const int days = session.DaysLeft();
  const std::string text =
      absl::StrCat("the daemon's certificate is good for ", days, " more days");
  return days < kExpiryWarningDays
             ? Diagnosis{kWarning, "tls", text, "renew it, and restart the daemon"}
             : Diagnosis{kOk, "tls", text};
}

Diagnoses CheckTls(const TlsSession& session, bool shook_hands, const Endpoint& endpoint) {
  const bool speaks_tls = shook_hands || session.has_refused_certificate();
  if (speaks_tls && endpoint.has_tls)
    return {DiagnoseCertificate(session, HostOf(endpoint.target))};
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
  if (SocketPathOf(address)) {
    Transport transport(Resolve(address), nullptr, "", kProbeTimeout);
    const absl::Status connected = Connect(transport);
    if (connected.ok()) return {{kOk, "connection", address}};
    return {{kProblem, "connection", absl::StrCat(address, ": ", connected.message()),
             absl::IsPermissionDenied(connected)
                 ? "only the user who runs the daemon can open its socket"
                 : kStartDaemonAdvice}};
  }
  // It tries TLS whatever the address says, to learn what the daemon speaks.
  const Endpoint endpoint(address, credentials);
  const TlsContext tls(credentials);
  Transport transport(Resolve(endpoint.target), &tls, HostOf(endpoint.target), kProbeTimeout);
  const absl::Status connected = Connect(transport);
  if (transport.tls() == nullptr) {
    return {{kProblem, "connection", absl::StrCat(address, ": ", connected.message()),
             absl::IsInvalidArgument(connected) ? "check --server, or SHADERCACHE_SERVER"
                                                : kStartDaemonAdvice}};
  }
  Diagnoses diagnoses = CheckTls(*transport.tls(), connected.ok(), endpoint);
  diagnoses.insert(diagnoses.begin(), {kOk, "connection", address});
  return diagnoses;
}

}  // namespace shadercache::cli
