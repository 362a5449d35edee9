#include "client/net/transport.h"

#include "base/status_macros.h"

namespace shadercache {
namespace {

// A host in /etc/hosts or in a local cache resolves within one.
constexpr std::chrono::milliseconds kResolverPollInterval(1);

}  // namespace

absl::StatusOr<bool> Transport::Connect() {
  if (state_ == State::kResolving) {
    if (addresses_.wait_for(kResolverPollInterval / 4) != std::future_status::ready) {
      if (Now() < attempt_deadline_) return false;
      return absl::UnavailableError("its name is not resolved in time");
    }
    RETURN_IF_ERROR(addresses_.get().status());
    state_ = State::kConnecting;
  }
  if (state_ == State::kConnecting) {
    if (absl::StatusOr<bool> connected = ConnectSocket(); !connected.value_or(false))
      return connected;
    if (tls_context_ != nullptr) tls_.emplace(*tls_context_, *socket_, host_);
    state_ = tls_ ? State::kHandshaking : State::kConnected;
  }
  if (state_ == State::kHandshaking) {
    if (absl::StatusOr<bool> agreed = tls_->Handshake(); !agreed.value_or(false)) return agreed;
    state_ = State::kConnected;
  }
  return true;
}

absl::StatusOr<bool> Transport::ConnectSocket() {
  const std::vector<SocketAddress>& addresses = *addresses_.get();
  for (absl::Status failure;;) {
    if (socket_) {
      const absl::StatusOr<bool> connected = socket_->IsConnected();
      if (connected.ok() && (*connected || Now() < attempt_deadline_)) return *connected;
      failure = connected.ok() ? absl::UnavailableError("there is no answer, as from a firewall")
                               : connected.status();
      socket_.reset();
    }
    if (next_address_ == addresses.size()) return failure;
    absl::StatusOr<Socket> socket = Socket::Connect(addresses[next_address_++]);
    failure = socket.status();
    if (socket.ok()) socket_.emplace(*std::move(socket));
    attempt_deadline_ = Now() + connect_timeout_;
  }
}

bool Transport::is_on_this_machine() const {
  return addresses_.wait_for(std::chrono::seconds(0)) == std::future_status::ready &&
         addresses_.get().ok() && std::ranges::all_of(*addresses_.get(), IsOnThisMachine);
}

PollItem Transport::poll_item() const {
  return {socket_ ? socket_->handle() : -1,
          state_ == State::kConnecting || (tls_ && tls_->wants_to_write())};
}

Deadline Transport::wake_time() const {
  if (state_ == State::kResolving) return Now() + kResolverPollInterval;
  return state_ == State::kConnecting ? attempt_deadline_ : Deadline::max();
}

}  // namespace shadercache
