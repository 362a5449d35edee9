#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "base/status_macros.h"
#include "client/rpc/server_list.h"
#include "proto/size_limits.h"

namespace shadercache {

/// One of the daemon's RPCs, of any kind.
template <typename Request, typename Response>
struct Method {
  const char* path;
};

/// A request and its response, allocated in one arena. `Arena::Create` would leave their fields on
/// the heap in protobuf 3.21, and `Arena::CreateMessage` is gone from current versions.
struct LookupMessages {
  google::protobuf::Arena arena;
  v1::LookupRequest& request = *v1::LookupRequest::default_instance().New(&arena);
  v1::LookupResponse& response = *v1::LookupResponse::default_instance().New(&arena);
};

/// A connection to a daemon, which reconnects as needed. No call outlasts its limits. Failures have
/// gRPC's codes, and messages that a user can act on. Thread-safe.
class Connection {
 public:
  /// `addresses` is as for `ServerList`, and each call goes to the daemon that the list chooses.
  explicit Connection(const std::string& addresses, const Credentials& credentials = {});
  ~Connection();

  template <typename Request, typename Response>
  absl::StatusOr<Response> Ask(Method<Request, Response> method, const Request& request,
                               const CallLimits& limits) const {
    Response response;
    RETURN_IF_ERROR(
        Invoke(method.path, request, [] { return false; }, response, [] { return true; }, limits));
    return response;
  }

  /// For a call that streams its responses. `take` gets each, and says whether to go on.
  template <typename Request, typename Response, typename Take>
  absl::Status Stream(Method<Request, Response> method, const Request& request,
                      const CallLimits& limits, const Take& take) const {
    Response response;
    return Invoke(
        method.path, request, [] { return false; }, response, [&] { return take(response); },
        limits);
  }

  /// For a call that takes `message` with each chunk of `bytes` in turn.
  template <typename Request, typename Response>
  absl::Status SendChunks(Method<Request, Response> method, Request message, std::string_view bytes,
                          const CallLimits& limits) const {
    const auto fill = [&] {
      message.set_chunk(std::string(bytes.substr(0, kMaxInlineBytes)));
      bytes.remove_prefix(message.chunk().size());
      return !bytes.empty();
    };
    Response response;
    return Invoke(method.path, message, fill, response, [] { return true; }, limits);
  }

  /// Looks `count` items up, in parts, so that the daemon answers one while the caller reads
  /// another. `ask` fills in the request for the items from `first` to before `end`, and `take`
  /// gets its outcome. Each is called for the parts in order. A failure is that of all the items
  /// left, and comes with no messages.
  void LookUp(size_t count, const CallLimits& limits,
              absl::FunctionRef<void(size_t first, size_t end, v1::LookupRequest&)> ask,
              absl::FunctionRef<void(size_t first, size_t end, const absl::Status&,
                                     const std::shared_ptr<LookupMessages>&)>
                  take) const;

  const ServerList& servers() const { return servers_; }

 private:
  using Message = google::protobuf::MessageLite;
  using Calls = std::vector<std::unique_ptr<class Call>>;

  // Sends `request` after each `fill`, which says whether more follow. Then calls `take` with each
  // response in `response`.
  absl::Status Invoke(const char* method, const Message& request, absl::FunctionRef<bool()> fill,
                      Message& response, absl::FunctionRef<bool()> take,
                      const CallLimits& limits) const;
  absl::StatusOr<std::unique_ptr<Call>> Start(const ServerList::Daemon& daemon,
                                              const char* method) const;
  absl::StatusOr<std::unique_ptr<Call>> TakeLookupCall(const CallLimits& limits) const;
  void Abandon(std::unique_ptr<Call> call) const;
  absl::Status StatusOf(const Call& call) const;

  const ServerList servers_;
  mutable std::mutex mutex_;
  // Streams are reused, since a lookup on an open one takes half as long as a new call.
  mutable Calls open_lookups_;
  // Calls that were cancelled, but that gRPC still holds.
  mutable Calls abandoned_calls_;
};

}  // namespace shadercache
