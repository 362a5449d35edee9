#pragma once

#include <functional>
#include <optional>

#include "client/rpc/operation.h"
#include "proto/size_limits.h"

namespace shadercache {

/// One of the daemon's RPCs, of any kind.
template <typename Request, typename Response>
struct Method {
  const char* path;
};

/// One RPC to whichever daemon is chosen, within a deadline.
class Rpc final : public Operation {
 public:
  /// Sends all of the request's messages.
  using Send = std::function<void(Call&)>;
  /// Takes the next response from the call, and returns whether there was one. An error ends the
  /// RPC.
  using Take = std::function<absl::StatusOr<bool>(Call&)>;

  Rpc(ChannelSet& channels, const char* method, Deadline deadline, Send send, Take take)
      : channels_(channels),
        method_(method),
        deadline_(deadline),
        send_(std::move(send)),
        take_(std::move(take)) {}

  bool Advance() override;
  Deadline wake_time() const override { return deadline_; }
  /// Once it is done.
  const absl::Status& status() const { return *status_; }

  /// The ways to send. `bytes` must outlive the RPC.
  template <typename Request>
  static Send Sending(Request request) {
    return [request = std::move(request)](Call& call) { call.Send(request, /*is_last=*/true); };
  }
  template <typename Request>
  static Send SendingChunks(Request message, std::string_view bytes) {
    return [message = std::move(message), bytes](Call& call) mutable {
      do {
        message.set_chunk(std::string(bytes.substr(0, kMaxInlineBytes)));
        bytes.remove_prefix(message.chunk().size());
        call.Send(message, /*is_last=*/bytes.empty());
      } while (!bytes.empty());
    };
  }

  /// `on_response` gets each, and returns false if it is more than was wanted.
  template <typename Response, typename OnResponse>
  static Take Taking(OnResponse on_response) {
    return [on_response = std::move(on_response)](Call& call) -> absl::StatusOr<bool> {
      Response response;
      if (!call.Receive(response)) return false;
      if (!on_response(response)) return absl::DataLossError("the daemon sent too much");
      return true;
    };
  }
  template <typename Response>
  static Take Ignoring() {
    return Taking<Response>([](const Response&) { return true; });
  }

 private:
  std::optional<absl::Status> Outcome();

  ChannelSet& channels_;
  const char* const method_;
  const Deadline deadline_;
  const Send send_;
  const Take take_;
  std::optional<Call> call_;
  std::optional<absl::Status> status_;
};

}  // namespace shadercache
