#pragma once

// What gRPC puts on top of an HTTP/2 stream: messages with a prefix, and a status in headers.

#include <deque>
#include <optional>
#include <string>

#include <absl/status/status.h>
#include <google/protobuf/message_lite.h>

namespace shadercache {

/// A message with its prefix.
std::string FrameOf(const google::protobuf::MessageLite& message);

/// Reads the response of one call, as its parts arrive.
class ResponseReader {
 public:
  /// What stock gRPC takes.
  static constexpr size_t kMaxMessageBytes = 4 << 20;

  void OnHeader(std::string_view name, std::string_view value);
  void OnData(std::string_view bytes);
  /// The server has ended the stream in good order.
  void OnEnd();
  /// Ends the call, unless it has ended. Messages that have arrived stay.
  void End(absl::Status status);

  /// Each without its prefix.
  std::deque<std::string> messages;
  bool is_within_message() const { return !prefix_.empty(); }
  /// Empty until the call has ended.
  const std::optional<absl::Status>& status() const { return status_; }

 private:
  static constexpr size_t kPrefixBytes = 5;

  int http_status_ = 0;
  bool is_grpc_ = false;
  std::optional<absl::StatusCode> code_;
  std::string message_;
  std::optional<absl::Status> status_;
  // Of the message that is arriving.
  std::string prefix_;
  std::string body_;
  size_t body_bytes_ = 0;
};

}  // namespace shadercache
