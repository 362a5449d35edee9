#include "server/rpc/guard.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/auth_context.h>

#include "base/status_macros.h"

#include "server/rpc/active_call.h"

namespace shadercache {
namespace {

CallerCredentials CredentialsIn(const grpc::ServerContext& context) {
  const auto& headers = context.client_metadata();
  if (const auto found = headers.find("authorization"); found != headers.end())
    return {.authorization = {found->second.begin(), found->second.end()}};
  const auto peer = context.auth_context();
  if (peer == nullptr) return {};
  const std::vector<grpc::string_ref> names = peer->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
  return names.empty() ? CallerCredentials()
                       : CallerCredentials{.certificate = {names[0].begin(), names[0].end()}};
}

}  // namespace

grpc::Status Guard(Authenticator& authenticator, const grpc::ServerContext& context,
                   std::optional<Role> role, absl::FunctionRef<absl::Status(const Grant&)> work) {
  const ActiveCall active;
  const auto grant = authenticator.Identify(
      authenticator.is_open_to_all() ? CallerCredentials() : CredentialsIn(context));
  absl::Status status = grant.status();
  if (status.ok() && role) status = (*grant)->Require(*role);
  if (status.ok()) status = work(**grant);
  if (!status.ok()) authenticator.NoteRefusal(status, context.peer());
  return ToGrpc(status);
}

absl::Status ClaimProjects(const Grant& grant, v1::Batch& batch) {
  if (grant.projects.empty()) return absl::OkStatus();
  for (v1::Item& item : *batch.mutable_items())
    RETURN_IF_ERROR(grant.Claim(*item.mutable_project()));
  return absl::OkStatus();
}

}  // namespace shadercache
