#pragma once

#include <absl/functional/function_ref.h>
#include <grpcpp/server_context.h>

#include "server/access/authenticator.h"
#include "shadercache/v1/cache.pb.h"

// The access check that every gRPC call passes, and the conversion of its result.

namespace shadercache {

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

template <typename Response>
absl::Status Reply(absl::StatusOr<Response> result, Response& response) {
  if (!result.ok()) return result.status();
  response = *std::move(result);
  return absl::OkStatus();
}

/// Runs `work` if the caller has `role`. With no role, it is enough that the caller is known.
grpc::Status Guard(Authenticator& authenticator, const grpc::ServerContext& context,
                   std::optional<Role> role, absl::FunctionRef<absl::Status(const Grant&)> work);

/// Calls `Grant::Claim` on the project of each item.
absl::Status ClaimProjects(const Grant& grant, v1::Batch& batch);

}  // namespace shadercache
