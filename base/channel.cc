#include "base/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "base/status_macros.h"

namespace shadercache {
namespace {

constexpr int kWatchIntervalMillis = 20;
// The largest message is a reference and a candidate of 64 MiB each, with their entry.
constexpr uint32_t kMaxMessageBytes = 192 << 20;

}  // namespace

absl::Status Channel::Transfer(bool sending, char* data, size_t size, const Watch& watch) {
  while (size > 0) {
    const ssize_t moved = sending ? send(socket_.get(), data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : recv(socket_.get(), data, size, MSG_DONTWAIT);
    if (moved > 0) {
      data += moved;
      size -= moved;
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
      return absl::OutOfRangeError("the other process closed the channel");
    } else {
      pollfd wanted{.fd = socket_.get(), .events = sending ? short{POLLOUT} : short{POLLIN}};
      if (poll(&wanted, 1, watch ? kWatchIntervalMillis : -1) == 0) RETURN_IF_ERROR(watch());
    }
  }
  return absl::OkStatus();
}

absl::Status Channel::Send(const google::protobuf::MessageLite& message, const Watch& watch) {
  std::string frame(sizeof(uint32_t), '\0');
  if (!message.AppendToString(&frame)) return absl::InternalError("the message cannot be encoded");
  const uint32_t size = frame.size() - sizeof(size);
  std::memcpy(frame.data(), &size, sizeof(size));
  return Transfer(true, frame.data(), frame.size(), watch);
}

absl::Status Channel::Receive(google::protobuf::MessageLite& message, const Watch& watch) {
  uint32_t size = 0;
  RETURN_IF_ERROR(Transfer(false, reinterpret_cast<char*>(&size), sizeof(size), watch));
  if (size > kMaxMessageBytes) return absl::AbortedError("sent too large a message");
  std::string body(size, '\0');
  RETURN_IF_ERROR(Transfer(false, body.data(), size, watch));
  if (!message.ParseFromString(body)) return absl::AbortedError("sent a malformed message");
  return absl::OkStatus();
}

absl::Status Channel::AwaitClose(const Watch& watch) {
  absl::Status status;
  for (char ignored = 0; status.ok();) status = Transfer(false, &ignored, 1, watch);
  return absl::IsOutOfRange(status) ? absl::OkStatus() : status;
}

}  // namespace shadercache
