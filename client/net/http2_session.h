#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>

#include <absl/status/status.h>

#include "client/net/grpc_wire.h"
#include "client/net/owned.h"

struct nghttp2_session;

namespace shadercache {

/// The client's side of an HTTP/2 connection that carries gRPC calls. It only turns calls into
/// bytes and back, and knows nothing of sockets.
class Http2Session {
 public:
  struct Stream {
    int32_t id = 0;
    /// What is still to be sent, and how much of the first part has gone.
    std::deque<std::string> unsent;
    size_t sent_of_first = 0;
    bool has_last_message = false;
    ResponseReader response;
  };
  using Header = std::pair<std::string_view, std::string_view>;

  Http2Session();
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;

  /// The stream must stay where it is until `Close`, which also cancels it.
  void Open(Stream& stream, std::span<const Header> headers);
  void Send(Stream& stream, std::string frame, bool is_last);
  void Close(Stream& stream);
  void Ping();

  /// Appends what is to be written, until `output` has `enough` bytes.
  void TakeOutput(std::string& output, size_t enough);
  /// Returns `error()`.
  absl::Status Receive(std::string_view input);
  /// After an error the session is of no more use. Some breaches of the protocol show only in
  /// `TakeOutput`.
  absl::Status error() const;
  void EndAll(const absl::Status& status);

  /// Whether the server has shown that it speaks HTTP/2.
  bool has_greeted() const { return has_greeted_; }
  /// False once the server has said that it is going away.
  bool takes_calls() const;
  /// Whether part of a message has arrived, and not the rest.
  bool is_within_message() const;
  bool has_streams() const { return !streams_.empty(); }

 private:
  struct Callbacks;

  std::map<int32_t, Stream*> streams_;
  bool has_greeted_ = false;
  bool has_protocol_error_ = false;
  Owned<nghttp2_session> session_;
};

}  // namespace shadercache
