#include "client/net/transport.h"

#include "base/status_macros.h"

namespace shadercache {
namespace {

// A host in /etc/hosts or in a local cache resolves within one.
constexpr std::chrono::milliseconds kResolverPollInterval(1);
// RFC 8305's delay before the next address is tried beside one that has not answered.
constexpr std::chrono::milliseconds kAttemptDelay(250);
// For what `poll_item` does not cover: earlier attempts, and the system's check of a certificate.
constexpr std::chrono::milliseconds kSidePollInterval(2);

}  // namespace

absl::StatusOr<bool> Transport::Connect() {
  next_side_poll_ = Now() + kSidePollInterval;
  if (state_ == State::kResolving) {
    if (addresses_.wait_for(kResolverPollInterval / 4) != std::future_status::ready) {
      if (Now() < lookup_deadline_) return false;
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
  for (;;) {
    for (auto attempt = attempts_.begin(); attempt != attempts_.end();) {
      const absl::StatusOr<bool> connected = attempt->socket.IsConnected();
      if (connected.value_or(false)) {
        socket_.emplace(std::move(attempt->socket));
        attempts_.clear();
        return true;
      }
      if (connected.ok() && Now() < attempt->deadline) {
        ++attempt;
        continue;
      }
      last_failure_ = connected.ok()
                          ? absl::UnavailableError("there is no answer, as from a firewall")
                          : connected.status();
      attempt = attempts_.erase(attempt);
      next_attempt_ = Deadline();
    }
    if (next_address_ == addresses.size() && attempts_.empty()) return last_failure_;
    if (next_address_ == addresses.size() || Now() < next_attempt_) return false;
    absl::StatusOr<Socket> socket = Socket::Connect(addresses[next_address_++]);
    if (socket.ok()) {
      attempts_.push_back({*std::move(socket), Now() + connect_timeout_});
      next_attempt_ = Now() + kAttemptDelay;
    } else {
      last_failure_ = socket.status();
    }
  }
}

bool Transport::is_on_this_machine() const {
  return addresses_.wait_for(std::chrono::seconds(0)) == std::future_status::ready &&
         addresses_.get().ok() && std::ranges::all_of(*addresses_.get(), IsOnThisMachine);
}

PollItem Transport::poll_item() const {
  if (!attempts_.empty()) return {attempts_.back().socket.handle(), /*wants_to_write=*/true};
  if (!socket_ || (tls_ && tls_->awaits_system())) return {};
  return {socket_->handle(), tls_ && tls_->wants_to_write()};
}

Deadline Transport::wake_time() const {
  if (state_ == State::kResolving) return Now() + kResolverPollInterval;
  if (attempts_.size() > 1 || (tls_ && tls_->awaits_system())) return next_side_poll_;
  if (attempts_.empty()) return Deadline::max();
  const bool has_next = next_address_ < addresses_.get()->size();
  return std::min(attempts_.front().deadline, has_next ? next_attempt_ : Deadline::max());
}

}  // namespace shadercache
