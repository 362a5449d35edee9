#include "client/net/grpc_channel.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_cat.h>

#include "base/address.h"
#include "base/status_macros.h"
#include "client/net/log.h"

namespace shadercache {
namespace {

constexpr size_t kInputBytes = 64 << 10;
constexpr size_t kOutputBytes = 128 << 10;
// Callers take their messages before more is read, which bounds the memory.
constexpr int kMaxReadsAtOnce = 16;
// A host that loses its power closes no connection, and a frozen daemon neither.
constexpr std::chrono::seconds kPingAfterSilence(30);
constexpr std::chrono::seconds kPingTimeout(20);
constexpr char kUnreachablePayload[] = "shadercache/unreachable";

}  // namespace

bool IsUnreachable(const absl::Status& status) {
  return status.GetPayload(kUnreachablePayload).has_value();
}

GrpcChannel::GrpcChannel(const Peer& peer, ResolvedAddresses addresses)
    : peer_(peer),
      transport_(std::in_place, std::move(addresses), peer.tls, HostOf(peer.endpoint.target),
                 peer.connect_timeout),
      input_(std::make_unique_for_overwrite<char[]>(kInputBytes)) {
  // The first request is made before it has connected.
  link_.Start(transport_->is_on_this_machine(), Now());
}

void GrpcChannel::Advance(Deadline::duration waited) {
  has_just_failed_ = false;
  if (!error_.ok()) return;
  if (session_.is_within_message()) link_.CountWait(waited);
  absl::Status status = Connect();
  if (status.ok() && is_open_) status = ReadInput();
  if (status.ok()) status = KeepAlive();
  status.ok() ? Flush() : Fail(status);
}

void GrpcChannel::Flush() {
  if (!error_.ok()) return;
  absl::Status status = Connect();
  if (status.ok() && is_open_) status = WriteOutput();
  if (!status.ok()) Fail(status);
}

void GrpcChannel::Fail(const absl::Status& cause) {
  // The daemon is there, so something about the address or the certificates is wrong.
  const bool needs_doctor = is_open_ || transport_->tls() != nullptr;
  error_ = has_connected() ? absl::UnavailableError(cause.message())
                           : absl::UnavailableError(absl::StrCat(
                                 "cannot reach a daemon at ", peer_.address, ": ", cause.message(),
                                 needs_doctor ? "; \"shadercache doctor\" says more" : ""));
  if (!has_connected()) error_.SetPayload(kUnreachablePayload, {});
  if (!has_connected() && peer_.logged.exchange(Peer::State::kDown) != Peer::State::kDown)
    Log(LogLevel::kWarning, std::string(error_.message()));
  transport_.reset();
  session_.EndAll(error_);
  has_just_failed_ = true;
}

absl::Status GrpcChannel::Connect() {
  if (is_open_) return absl::OkStatus();
  ASSIGN_OR_RETURN(is_open_, transport_->Connect());
  if (is_open_) link_.Start(transport_->is_on_this_machine(), Now());
  return absl::OkStatus();
}

absl::Status GrpcChannel::KeepAlive() {
  if (pinged_at_ && Now() >= *pinged_at_ + kPingTimeout)
    return absl::UnavailableError("it has stopped answering");
  if (!pinged_at_ && session_.has_streams() && Now() >= last_heard_ + kPingAfterSilence) {
    session_.Ping();
    pinged_at_ = Now();
  }
  return absl::OkStatus();
}

absl::Status GrpcChannel::ReadInput() {
  for (int reads = 0; reads < kMaxReadsAtOnce; ++reads) {
    ASSIGN_OR_RETURN(const size_t size, transport_->Read({input_.get(), kInputBytes}));
    if (size == 0) break;
    last_heard_ = Now();
    pinged_at_.reset();
    link_.CountBytes(size, last_heard_);
    const bool had_connected = has_connected();
    RETURN_IF_ERROR(session_.Receive({input_.get(), size}));
    if (has_connected() && !had_connected &&
        peer_.logged.exchange(Peer::State::kUp) != Peer::State::kUp)
      Log(LogLevel::kInfo, "connected to the daemon at " + peer_.address);
    // TLS gives one record at a time, so only without it does a short read show that the socket is
    // empty.
    if (size < kInputBytes && peer_.tls == nullptr) break;
  }
  return absl::OkStatus();
}

absl::Status GrpcChannel::WriteOutput() {
  for (;;) {
    session_.TakeOutput(output_, kOutputBytes);
    RETURN_IF_ERROR(session_.error());
    if (output_.empty()) return absl::OkStatus();
    size_t written = 0;
    for (size_t size = 1; size > 0 && written < output_.size(); written += size) {
      const absl::StatusOr<size_t> outcome =
          transport_->Write(std::string_view(output_).substr(written));
      // The daemon may have said why before it closed the connection.
      if (!outcome.ok()) ReadInput().IgnoreError();
      ASSIGN_OR_RETURN(size, outcome);
    }
    if (!output_.erase(0, written).empty()) return absl::OkStatus();
  }
}

PollItem GrpcChannel::poll_item() const {
  if (!transport_) return {};
  PollItem item = transport_->poll_item();
  item.wants_to_write = item.wants_to_write || !output_.empty();
  return item;
}

Deadline GrpcChannel::wake_time() const {
  if (!transport_) return has_just_failed_ ? Deadline() : Deadline::max();
  const Deadline keepalive = pinged_at_               ? *pinged_at_ + kPingTimeout
                             : session_.has_streams() ? last_heard_ + kPingAfterSilence
                                                      : Deadline::max();
  return std::min(transport_->wake_time(), keepalive);
}

Call::Call(std::shared_ptr<GrpcChannel> channel, std::string_view method)
    : channel_(std::move(channel)) {
  if (!channel_->error_.ok()) {
    stream_.response.End(channel_->error_);
    return;
  }
  const Peer& peer = channel_->peer_;
  const Http2Session::Header headers[] = {
      {":method", "POST"},
      {":scheme", peer.tls != nullptr ? "https" : "http"},
      {":path", method},
      {":authority",
       SocketPathOf(peer.endpoint.target) ? std::string_view("localhost") : peer.endpoint.target},
      {"te", "trailers"},
      {"content-type", "application/grpc"},
      {"user-agent", "shadercache/" SHADERCACHE_VERSION},
      {"authorization", peer.authorization}};
  channel_->session_.Open(
      stream_, std::span(headers).first(std::size(headers) - (peer.authorization.empty() ? 1 : 0)));
}

Call::~Call() {
  channel_->session_.Close(stream_);
  // The daemon drops a cancelled call's work, so it must hear of it now.
  channel_->Flush();
}

void Call::Send(const google::protobuf::MessageLite& message, bool is_last) {
  channel_->session_.Send(stream_, FrameOf(message), is_last);
  channel_->Flush();
}

bool Call::Receive(google::protobuf::MessageLite& message) {
  std::deque<std::string>& messages = stream_.response.messages;
  if (messages.empty()) return false;
  is_undecodable_ = !message.ParseFromString(messages.front());
  messages.pop_front();
  if (!is_undecodable_) return true;
  messages.clear();
  stream_.response.End(absl::OkStatus());
  return false;
}

absl::Status Call::status() const {
  if (is_undecodable_) return absl::DataLossError("the daemon's answer cannot be decoded");
  const absl::Status& status = *stream_.response.status();
  const std::string& address = channel_->peer_.address;
  // A daemon that runs out of time to drain cancels its calls.
  if (absl::IsCancelled(status))
    return absl::UnavailableError("the daemon at " + address + " has stopped");
  if (!absl::IsUnavailable(status) || !channel_->has_connected()) return status;
  return absl::UnavailableError(
      absl::StrCat("the daemon at ", address, " is unavailable: ", status.message()));
}

}  // namespace shadercache
