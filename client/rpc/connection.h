#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "base/status_macros.h"
#include "client/rpc/rpc.h"
#include "client/rpc/settings.h"

namespace shadercache {

/// A client's way to its daemons, which reconnects as needed. No call outlasts its limits.
/// Thread-safe: each thread that is in a call has sockets of its own, which are kept for later
/// calls.
class Connection {
 public:
  /// Channels that one thread has to itself until this goes.
  using Lease = std::unique_ptr<ChannelSet, std::function<void(ChannelSet*)>>;

  /// `addresses` has commas between daemons. A daemon that is given little `retry_timeout` also
  /// gets little time to accept a connection.
  explicit Connection(const std::string& addresses, const Credentials& credentials = {},
                      std::chrono::milliseconds retry_timeout = CallLimits().retry_timeout);

  Lease Borrow() const;

  template <typename Request, typename Response>
  absl::StatusOr<Response> Ask(Method<Request, Response> method, const Request& request,
                               const CallLimits& limits) const {
    std::optional<Response> only;
    RETURN_IF_ERROR(Stream(method, request, limits, [&](Response& response) {
      return !std::exchange(only, std::move(response));
    }));
    if (!only) return absl::DataLossError("the daemon sent no answer");
    return *std::move(only);
  }

  /// For a call that streams its responses. `take` gets each, and says whether to go on.
  template <typename Request, typename Response, typename Take>
  absl::Status Stream(Method<Request, Response> method, const Request& request,
                      const CallLimits& limits, const Take& take) const {
    return Invoke(
        method.path, [&](Call& call) { call.Send(request, /*is_last=*/true); },
        Rpc::Taking<Response>(take), limits);
  }

  /// For a call that takes `message` with each chunk of `bytes` in turn.
  template <typename Request, typename Response>
  absl::Status SendChunks(Method<Request, Response> method, Request message, std::string_view bytes,
                          const CallLimits& limits) const {
    return Invoke(method.path, Rpc::SendingChunks(std::move(message), bytes),
                  Rpc::Ignoring<Response>(), limits);
  }

  /// The address of the daemon that a call would go to now.
  std::string ChooseAddress(Deadline deadline) const;
  /// Waits until a daemon has answered, or has failed to. A timeout counts as success, and is left
  /// to the call.
  absl::Status Connect(Deadline deadline) const;
  /// Whether any daemon has ever answered.
  bool has_answered() const { return servers_.has_answered; }

 private:
  absl::Status Invoke(const char* method, Rpc::Send send, Rpc::Take take,
                      const CallLimits& limits) const;

  mutable ServerList servers_;
  mutable Mutex mutex_;
  mutable std::vector<std::unique_ptr<ChannelSet>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache
