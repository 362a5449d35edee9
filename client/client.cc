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

absl::StatusOr<v1::Explanation> Client::Explain(const v1::ExplainRequest& request,
                                                Deadline deadline) const {
  grpc::ClientContext context;
  context.set_deadline(deadline);
  v1::Explanation explanation;
  RETURN_IF_ERROR(
      connection_->Translate(connection_->admin().Explain(&context, request, &explanation)));
  return explanation;
}

absl::StatusOr<v1::Explanation> Client::Explain(const std::string& input,
                                                const RequestSettings& settings) const {
  v1::ExplainRequest request;
  v1::Batch& batch = *request.mutable_batch();
  *batch.mutable_options() = ToProto(settings.options);
  batch.set_toolchain(settings.toolchain);
  *batch.add_items()->mutable_input()->mutable_digest() = DigestProtoOf(input);
  return Explain(request, settings.deadline);
}

absl::StatusOr<v1::Explanation> Client::Explain(const Digest& key, Deadline deadline) const {
  v1::ExplainRequest request;
  request.set_key(key.bytes());
  return Explain(request, deadline);
}

absl::StatusOr<std::map<std::string, std::string>> Client::Reproduce(const Digest& key,
                                                                     Deadline deadline) const {
  grpc::ClientContext context;
  context.set_deadline(deadline);
  v1::ReproduceRequest request;
  request.set_key(key.bytes());
  const auto reader = connection_->admin().Reproduce(&context, request);
  std::map<std::string, std::string> files;
  for (v1::ReproduceResponse part; reader->Read(&part);) files[part.name()] += part.chunk();
  RETURN_IF_ERROR(connection_->Translate(reader->Finish()));
  return files;
}

absl::StatusOr<v1::Reverification> Client::Reverify(Deadline deadline) const {
  grpc::ClientContext context;
  context.set_deadline(deadline);
  v1::Reverification progress;
  RETURN_IF_ERROR(connection_->Translate(connection_->admin().Reverify(&context, {}, &progress)));
  return progress;
}

absl::Status Client::Shutdown() const {
  grpc::ClientContext context;
  v1::ShutdownResponse response;
  return connection_->Translate(connection_->admin().Shutdown(&context, {}, &response));
}

}  // namespace shadercache
