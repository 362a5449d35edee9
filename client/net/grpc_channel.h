#pragma once

#include <atomic>
#include <memory>

#include "client/net/http2_session.h"
#include "client/net/link_meter.h"
#include "client/net/transport.h"

namespace shadercache {

/// Whether a call failed because no connection could be made. A running daemon also answers
/// Unavailable, for a shader whose workers keep being killed.
bool IsUnreachable(const absl::Status& status);

/// One daemon, and what it takes to call it.
struct Peer {
  /// As the user wrote it.
  std::string address;
  Endpoint endpoint;
  /// The header for each call. Empty without a token.
  std::string authorization;
  /// Null without TLS.
  const TlsContext* tls;
  std::chrono::milliseconds connect_timeout;

  enum class State { kUnknown, kUp, kDown };
  /// What was last logged of it, so that retries add no line.
  mutable std::atomic<State> logged = State::kUnknown;
};

/// One connection to a daemon. It takes calls at once, and sends them when it has connected. Once
/// it has failed, so does every call. No function blocks: the owner polls, and then calls
/// `Advance`. For one thread at a time.
class GrpcChannel {
 public:
  /// `peer` must outlive it.
  GrpcChannel(const Peer& peer, ResolvedAddresses addresses);

  /// Reads and writes what it can. `waited` is how long the owner has just polled.
  void Advance(Deadline::duration waited = {});
  PollItem poll_item() const;
  Deadline wake_time() const;

  const Peer& peer() const { return peer_; }
  /// Whether the daemon has ever answered on it.
  bool has_connected() const { return session_.has_greeted(); }
  bool takes_calls() const { return error_.ok() && session_.takes_calls(); }
  const absl::Status& error() const { return error_; }
  bool is_slow() const { return link_.is_slow(); }

 private:
  friend class Call;

  // Only writes, so that no call's messages arrive while another is being sent.
  void Flush();
  void Fail(const absl::Status& cause);
  absl::Status Connect();
  absl::Status KeepAlive();
  absl::Status ReadInput();
  absl::Status WriteOutput();

  const Peer& peer_;
  // Empty once it has failed.
  std::optional<Transport> transport_;
  bool is_open_ = false;
  Http2Session session_;
  LinkMeter link_;
  absl::Status error_;
  // One call's write can end them all, and the owner must not sleep through that.
  bool has_just_failed_ = false;
  std::unique_ptr<char[]> input_;
  std::string output_;
  Deadline last_heard_ = Now();
  std::optional<Deadline> pinged_at_;
};

/// A gRPC call of any kind. Destroying it cancels it. Failures have gRPC's codes, and messages that
/// a user can act on.
class Call {
 public:
  Call(std::shared_ptr<GrpcChannel> channel, std::string_view method);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  void Send(const google::protobuf::MessageLite& message, bool is_last);
  /// Takes the next message, if one has arrived.
  bool Receive(google::protobuf::MessageLite& message);

  bool has_message() const { return !stream_.response.messages.empty(); }
  /// Whether it has ended, and every message has been taken.
  bool is_finished() const { return !has_message() && stream_.response.status(); }
  /// How it finished.
  absl::Status status() const;
  const GrpcChannel& channel() const { return *channel_; }

 private:
  const std::shared_ptr<GrpcChannel> channel_;
  Http2Session::Stream stream_;
  bool is_undecodable_ = false;
};

}  // namespace shadercache
