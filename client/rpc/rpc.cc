#include "client/rpc/rpc.h"

namespace shadercache {

bool Rpc::Advance() {
  if (!status_) status_ = Outcome();
  if (status_) call_.reset();
  return status_.has_value();
}

std::optional<absl::Status> Rpc::Outcome() {
  if (std::shared_ptr<GrpcChannel> channel = call_ ? nullptr : channels_.Choose())
    send_(call_.emplace(std::move(channel), method_));
  while (call_ && call_->has_message()) {
    if (const absl::StatusOr<bool> taken = take_(*call_); !taken.ok()) return taken.status();
  }
  if (call_ && call_->is_finished()) return call_->status();
  return Now() < deadline_ ? std::nullopt : std::optional(TimeoutError());
}

}  // namespace shadercache
