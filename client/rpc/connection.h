#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>
#include <grpcpp/channel.h>

#include "client/rpc/settings.h"
#include "proto/size_limits.h"
#include "proto/status_macros.h"
#include "shadercache/v1/cache.grpc.pb.h"

namespace shadercache {

/// A way to a daemon, which is made and remade as needed. Failures have gRPC's codes, and messages
/// that a user can act on. Thread-safe.
class Connection {
 public:
  using CacheStub = v1::ShaderCache::Stub;

  /// `address` is HOST:PORT or unix:PATH.
  explicit Connection(const std::string& address);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  CacheStub& cache() const { return *cache_; }

  /// Makes a unary call: `Call(cache(), &CacheStub::Lookup, request, response, limit)`.
  template <typename Stub, typename Request, typename Response>
  absl::Status Call(Stub& stub,
                    grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                    const Request& request, Response& response, const Limit& limit) const {
    Context context(limit);
    return Translate((stub.*method)(&context.grpc, request, &response));
  }

  /// The same for a call that streams its responses. `take` gets each, and says whether to go on.
  template <typename Stub, typename Request, typename Response, typename Take>
  absl::Status Stream(Stub& stub,
                      std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(
                          grpc::ClientContext*, const Request&),
                      const Request& request, const Limit& limit, const Take& take) const {
    Context context(limit);
    const auto reader = (stub.*method)(&context.grpc, request);
    for (Response response; reader->Read(&response);) {
      if (!take(response)) context.grpc.TryCancel();
    }
    return Translate(reader->Finish());
  }

  /// The same for a call that takes `message` with each chunk of `bytes` in turn.
  template <typename Stub, typename Request, typename Response>
  absl::Status SendChunks(
      Stub& stub,
      std::unique_ptr<grpc::ClientWriter<Request>> (Stub::*method)(grpc::ClientContext*, Response*),
      Request message, std::string_view bytes, const Limit& limit) const {
    Context context(limit);
    Response response;
    const auto writer = (stub.*method)(&context.grpc, &response);
    for (size_t at = 0; at < bytes.size(); at += kMaxInlineBytes) {
      message.set_chunk(std::string(bytes.substr(at, kMaxInlineBytes)));
      if (!writer->Write(message)) break;
    }
    writer->WritesDone();
    return Translate(writer->Finish());
  }

  /// Puts `bytes` in `blob` if they are few, and otherwise uploads them. `blob` has their hash.
  absl::Status Attach(std::string_view bytes, v1::Blob& blob, const Limit& limit) const;
  /// Downloads the bytes of `blob` if they did not come with it.
  /// Returns DataLoss if they do not match its digest.
  absl::Status Complete(v1::Blob& blob, const Limit& limit) const;

  /// All of the invalidation log after number `after`, as one response.
  absl::StatusOr<v1::ListInvalidationsResponse> Invalidations(uint64_t after,
                                                              const Limit& limit) const;

 private:
  struct Context {
    struct Cancel {
      grpc::ClientContext& context;
      void operator()() const { context.TryCancel(); }
    };

    explicit Context(const Limit& limit) : on_stop(limit.stop, Cancel{grpc}) {
      grpc.set_deadline(limit.deadline);
    }

    grpc::ClientContext grpc;
    std::stop_callback<Cancel> on_stop;
  };

  absl::Status Translate(const grpc::Status& status) const;

  const std::string address_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<CacheStub> cache_;
};

}  // namespace shadercache
