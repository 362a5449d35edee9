#include "client/client.h"

#include "client/batch_exchange.h"
#include "client/connection.h"
#include "proto/conversions.h"
#include "proto/status_macros.h"

namespace shadercache {

Client::Client(const std::string& address) : connection_(std::make_unique<Connection>(address)) {}
Client::~Client() = default;

void Client::Compile(std::span<const ShaderSource> sources, const RequestSettings& settings,
                     const OnResult& on_result) const {
  ExchangeBatch(*connection_, sources, settings, on_result);
}

absl::StatusOr<v1::Check> Client::Verify(const std::string& reference, const std::string& candidate,
                                         bool ignore_interface,
                                         const RequestSettings& settings) const {
  v1::VerifyRequest request;
  request.set_ignore_interface(ignore_interface);
  request.set_toolchain(settings.toolchain);
  for (const auto& [bytes, blob] : {std::pair(&reference, request.mutable_reference()),
                                    std::pair(&candidate, request.mutable_candidate())}) {
    *blob->mutable_digest() = DigestProtoOf(*bytes);
    RETURN_IF_ERROR(connection_->Attach(*bytes, *blob, settings.deadline));
  }
  grpc::ClientContext context;
  context.set_deadline(settings.deadline);
  v1::VerifyResponse response;
  RETURN_IF_ERROR(
      connection_->Translate(connection_->cache().Verify(&context, request, &response)));
  return response.check();
}

absl::StatusOr<v1::Stats> Client::Stats(Deadline deadline) const {
  grpc::ClientContext context;
  context.set_deadline(deadline);
  v1::Stats stats;
  RETURN_IF_ERROR(connection_->Translate(connection_->admin().GetStats(&context, {}, &stats)));
  return stats;
}

absl::Status Client::Shutdown() const {
  grpc::ClientContext context;
  v1::ShutdownResponse response;
  return connection_->Translate(connection_->admin().Shutdown(&context, {}, &response));
}

}  // namespace shadercache
