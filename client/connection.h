#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "client/client.h"
#include "proto/status_macros.h"
#include "shadercache/v1/admin.grpc.pb.h"
#include "shadercache/v1/cache.grpc.pb.h"

namespace shadercache {

/// The stubs, and the calls that move large blobs. Thread-safe.
class Connection {
 public:
  explicit Connection(const std::string& address);

  v1::ShaderCache::Stub& cache() const { return *cache_; }
  v1::Admin::Stub& admin() const { return *admin_; }

  /// With a message that a user can act on.
  absl::Status Translate(const grpc::Status& status) const;

  /// Makes a unary call: `Call(admin(), &v1::Admin::Stub::GetStats, {}, deadline)`.
  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(Stub& stub,
                                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, Deadline deadline) const {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    Response response;
    RETURN_IF_ERROR(Translate((stub.*method)(&context, request, &response)));
    return response;
  }

  /// The same for a call that streams its responses, each of which goes to `take`.
  template <typename Stub, typename Request, typename Response, typename Take>
  absl::Status Stream(Stub& stub,
                      std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(
                          grpc::ClientContext*, const Request&),
                      const Request& request, Deadline deadline, const Take& take) const {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    const auto reader = (stub.*method)(&context, request);
    for (Response response; reader->Read(&response);) take(response);
    return Translate(reader->Finish());
  }

  /// Puts `bytes` in `blob` if they are few, and otherwise uploads them. `blob` has their digest.
  absl::Status Attach(const std::string& bytes, v1::Blob& blob, Deadline deadline) const;
  /// Downloads the bytes of `blob` if they did not come with it.
  /// Returns DataLoss if they do not match its digest.
  absl::Status Complete(v1::Blob& blob, Deadline deadline) const;

 private:
  const std::string address_;
  std::unique_ptr<v1::ShaderCache::Stub> cache_;
  std::unique_ptr<v1::Admin::Stub> admin_;
};

}  // namespace shadercache
