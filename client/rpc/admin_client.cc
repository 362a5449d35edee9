#include "client/rpc/admin_client.h"

#include "client/rpc/connection.h"
#include "proto/conversions.h"
#include "shadercache/v1/admin.grpc.pb.h"

namespace shadercache {

using Admin = v1::Admin::Stub;

struct AdminClient::Parts {
  Parts(const std::string& address, Deadline deadline) : connection(address), limit{deadline} {}

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Admin::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                                const Request& request) {
    Response response;
    RETURN_IF_ERROR(connection.Call(admin, method, request, response, limit));
    return response;
  }

  const Connection connection;
  const Limit limit;
  Admin admin{connection.channel()};
};

AdminClient::AdminClient(const std::string& address, Deadline deadline)
    : parts_(std::make_unique<Parts>(address, deadline)) {}
AdminClient::~AdminClient() = default;

absl::StatusOr<v1::Check> AdminClient::Verify(const std::string& reference,
                                              const std::string& candidate, bool ignore_interface,
                                              const std::string& toolchain) const {
  const Connection& connection = parts_->connection;
  v1::VerifyRequest request;
  request.set_ignore_interface(ignore_interface);
  request.set_toolchain(toolchain);
  for (const auto& [bytes, blob] : {std::pair(&reference, request.mutable_reference()),
                                    std::pair(&candidate, request.mutable_candidate())}) {
    *blob->mutable_digest() = DigestProtoOf(*bytes);
    RETURN_IF_ERROR(connection.Attach(*bytes, *blob, parts_->limit));
  }
  v1::VerifyResponse response;
  RETURN_IF_ERROR(connection.Call(connection.cache(), &Connection::CacheStub::Verify, request,
                                  response, parts_->limit));
  return response.check();
}

absl::StatusOr<v1::ListInvalidationsResponse> AdminClient::Invalidations() const {
  return parts_->connection.Invalidations(/*after=*/0, parts_->limit);
}

absl::StatusOr<v1::Stats> AdminClient::Stats() const { return parts_->Call(&Admin::GetStats, {}); }

absl::StatusOr<v1::Explanation> AdminClient::Explain(const std::string& input,
                                                     const RequestSettings& settings) const {
  v1::ExplainRequest request;
  v1::Batch& batch = *request.mutable_batch();
  *batch.mutable_options() = ToProto(settings.options);
  batch.set_toolchain(settings.toolchain);
  *batch.add_items()->mutable_input()->mutable_digest() = DigestProtoOf(input);
  return parts_->Call(&Admin::Explain, request);
}

absl::StatusOr<v1::Explanation> AdminClient::Explain(const Digest& key) const {
  v1::ExplainRequest request;
  request.set_key(key.bytes());
  return parts_->Call(&Admin::Explain, request);
}

absl::StatusOr<std::map<std::string, std::string>> AdminClient::Reproduce(const Digest& key) const {
  v1::ReproduceRequest request;
  request.set_key(key.bytes());
  std::map<std::string, std::string> files;
  const auto take = [&](const v1::ReproduceResponse& part) {
    files[part.name()] += part.chunk();
    return true;
  };
  RETURN_IF_ERROR(
      parts_->connection.Stream(parts_->admin, &Admin::Reproduce, request, parts_->limit, take));
  return files;
}

absl::StatusOr<v1::Reverification> AdminClient::Reverify() const {
  return parts_->Call(&Admin::Reverify, {});
}

absl::Status AdminClient::SelfTest(
    const std::string& toolchain, const std::function<void(const v1::SelfTestRow&)>& on_row) const {
  v1::SelfTestRequest request;
  request.set_toolchain(toolchain);
  const auto take = [&](const v1::SelfTestRow& row) {
    on_row(row);
    return true;
  };
  return parts_->connection.Stream(parts_->admin, &Admin::SelfTest, request, parts_->limit, take);
}

absl::Status AdminClient::Shutdown() const { return parts_->Call(&Admin::Shutdown, {}).status(); }

}  // namespace shadercache
