#include "client/client.h"

#include "client/batch_exchange.h"
#include "client/connection.h"
#include "proto/conversions.h"
#include "proto/status_macros.h"

namespace shadercache {

using Admin = v1::Admin::Stub;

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
  ASSIGN_OR_RETURN(const v1::VerifyResponse response,
                   connection_->Call(connection_->cache(), &v1::ShaderCache::Stub::Verify, request,
                                     settings.deadline));
  return response.check();
}

absl::StatusOr<std::vector<v1::Invalidation>> Client::Invalidations(uint64_t after,
                                                                    Deadline deadline) const {
  std::vector<v1::Invalidation> log;
  for (v1::ListInvalidationsRequest request;;) {
    request.set_after(after + log.size());
    ASSIGN_OR_RETURN(
        const v1::ListInvalidationsResponse page,
        connection_->Call(connection_->cache(), &v1::ShaderCache::Stub::ListInvalidations, request,
                          deadline));
    log.insert(log.end(), page.invalidations().begin(), page.invalidations().end());
    if (page.invalidations().empty() || after + log.size() >= page.invalidation_head()) return log;
  }
}

absl::StatusOr<v1::Stats> Client::Stats(Deadline deadline) const {
  return connection_->Call(connection_->admin(), &Admin::GetStats, {}, deadline);
}

absl::StatusOr<v1::Explanation> Client::Explain(const std::string& input,
                                                const RequestSettings& settings) const {
  v1::ExplainRequest request;
  v1::Batch& batch = *request.mutable_batch();
  *batch.mutable_options() = ToProto(settings.options);
  batch.set_toolchain(settings.toolchain);
  *batch.add_items()->mutable_input()->mutable_digest() = DigestProtoOf(input);
  return connection_->Call(connection_->admin(), &Admin::Explain, request, settings.deadline);
}

absl::StatusOr<v1::Explanation> Client::Explain(const Digest& key, Deadline deadline) const {
  v1::ExplainRequest request;
  request.set_key(key.bytes());
  return connection_->Call(connection_->admin(), &Admin::Explain, request, deadline);
}

absl::StatusOr<std::map<std::string, std::string>> Client::Reproduce(const Digest& key,
                                                                     Deadline deadline) const {
  v1::ReproduceRequest request;
  request.set_key(key.bytes());
  std::map<std::string, std::string> files;
  RETURN_IF_ERROR(connection_->Stream(
      connection_->admin(), &Admin::Reproduce, request, deadline,
      [&](const v1::ReproduceResponse& part) { files[part.name()] += part.chunk(); }));
  return files;
}

absl::StatusOr<v1::Reverification> Client::Reverify(Deadline deadline) const {
  return connection_->Call(connection_->admin(), &Admin::Reverify, {}, deadline);
}

absl::Status Client::SelfTest(const RequestSettings& settings,
                              const std::function<void(const v1::SelfTestRow&)>& on_row) const {
  v1::SelfTestRequest request;
  request.set_toolchain(settings.toolchain);
  return connection_->Stream(connection_->admin(), &Admin::SelfTest, request, settings.deadline,
                             on_row);
}

absl::Status Client::Shutdown() const {
  return connection_->Call(connection_->admin(), &Admin::Shutdown, {}, Deadline::max()).status();
}

}  // namespace shadercache
