#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "base/status_macros.h"
#include "client/rpc/roster.h"
#include "proto/size_limits.h"

namespace shadercache {

/// One of the daemon's RPCs, of any kind.
template <typename Request, typename Response>
struct Method {
  const char* path;
};

/// A request and its response.
struct LookupMessages {
  google::protobuf::Arena arena;
  v1::LookupRequest& request = *google::protobuf::Arena::CreateMessage<v1::LookupRequest>(&arena);
  v1::LookupResponse& response =
      *google::protobuf::Arena::CreateMessage<v1::LookupResponse>(&arena);
};

/// A way to a daemon, which is made and remade as needed. No call outlasts its limit. Failures have
/// gRPC's codes, and messages that a user can act on. Thread-safe.
class Connection {
 public:
  /// `addresses` is as for `Roster`, and each call goes to the one that it chooses.
  explicit Connection(const std::string& addresses, const Credentials& credentials = {});
  ~Connection();

  template <typename Request, typename Response>
  absl::StatusOr<Response> Ask(Method<Request, Response> method, const Request& request,
                               const Limit& limit) const {
    Response response;
    RETURN_IF_ERROR(
        Converse(method.path, request, [] { return false; }, response, [] { return true; }, limit));
    return response;
  }

  /// For a call that streams its responses. `take` gets each, and says whether to go on.
  template <typename Request, typename Response, typename Take>
  absl::Status Stream(Method<Request, Response> method, const Request& request, const Limit& limit,
                      const Take& take) const {
    Response response;
    return Converse(
        method.path, request, [] { return false; }, response, [&] { return take(response); },
        limit);
  }

  /// For a call that takes `message` with each chunk of `bytes` in turn.
  template <typename Request, typename Response>
  absl::Status SendChunks(Method<Request, Response> method, Request message, std::string_view bytes,
                          const Limit& limit) const {
    const auto fill = [&] {
      message.set_chunk(std::string(bytes.substr(0, kMaxInlineBytes)));
      bytes.remove_prefix(message.chunk().size());
      return !bytes.empty();
    };
    Response response;
    return Converse(method.path, message, fill, response, [] { return true; }, limit);
  }

  /// Looks `count` items up, in parts, so that the daemon answers one while the caller reads
  /// another. `ask` fills in the request for the items from `first` to before `end`, and `take`
  /// gets its outcome. Each is called for the parts in order. A failure is that of all the items
  /// left, and comes with no messages.
  void LookUp(size_t count, const Limit& limit,
              absl::FunctionRef<void(size_t first, size_t end, v1::LookupRequest&)> ask,
              absl::FunctionRef<void(size_t first, size_t end, const absl::Status&,
                                     const std::shared_ptr<LookupMessages>&)>
                  take) const;

  const Roster& roster() const { return roster_; }

 private:
  using Message = google::protobuf::MessageLite;
  using Calls = std::vector<std::unique_ptr<class Call>>;

  // Sends `request` after each `fill`, which says whether more follow. Then calls `take` with each
  // response in `response`.
  absl::Status Converse(const char* method, const Message& request, absl::FunctionRef<bool()> fill,
                        Message& response, absl::FunctionRef<bool()> take,
                        const Limit& limit) const;
  absl::StatusOr<std::unique_ptr<Call>> Start(const Roster::Daemon& daemon,
                                              const char* method) const;
  absl::StatusOr<std::unique_ptr<Call>> TakeLookupCall(const Limit& limit) const;
  void Drop(std::unique_ptr<Call> call) const;
  absl::Status StatusOf(const Call& call) const;

  const Roster roster_;
  mutable std::mutex mutex_;
  // A lookup in a call that is open takes half as long as in one of its own.
  mutable Calls open_lookups_;
  // Given up, but still held by gRPC.
  mutable Calls unsettled_;
};

}  // namespace shadercache
