#include "client/net/grpc_wire.h"

#include <charconv>

#include <absl/strings/str_cat.h>

#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

using absl::StatusCode;

template <typename Number>
std::optional<Number> NumberIn(std::string_view text, int base = 10) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

// gRPC's specification has a malformed escape kept as it is.
std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size()
                          ? NumberIn<uint8_t>(text.substr(i + 1, 2), 16)
                          : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return ValidUtf8(decoded);
}

// For an answer from a proxy, as gRPC's specification maps them.
StatusCode CodeOfHttpStatus(int status) {
  switch (status) {
    case 400:
      return StatusCode::kInternal;
    case 401:
      return StatusCode::kUnauthenticated;
    case 403:
      return StatusCode::kPermissionDenied;
    case 404:
      return StatusCode::kUnimplemented;
    case 429:
    case 502:
    case 503:
    case 504:
      return StatusCode::kUnavailable;
    default:
      return StatusCode::kUnknown;
  }
}

}  // namespace

std::string FrameOf(const google::protobuf::MessageLite& message) {
  const size_t size = message.ByteSizeLong();
  std::string frame(5 + size, '\0');
  for (size_t i = 0; i < 4; ++i) frame[4 - i] = static_cast<char>(size >> 8 * i);
  message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(frame.data() + 5));
  return frame;
}

void ResponseReader::OnHeader(std::string_view name, std::string_view value) {
  if (name == ":status") http_status_ = NumberIn<int>(value).value_or(0);
  if (name == "content-type") is_grpc_ = value.starts_with("application/grpc");
  if (name == "grpc-message") message_ = PercentDecoded(value);
  if (name != "grpc-status") return;
  const std::optional<uint8_t> code = NumberIn<uint8_t>(value);
  code_ = code && *code <= static_cast<uint8_t>(StatusCode::kUnauthenticated)
              ? static_cast<StatusCode>(*code)
              : StatusCode::kUnknown;
}

void ResponseReader::OnData(std::string_view bytes) {
  const auto take = [&](std::string& part, size_t size) {
    const std::string_view taken = bytes.substr(0, size - part.size());
    bytes.remove_prefix(taken.size());
    return part.append(taken).size() == size;
  };
  while (is_grpc_ && !status_ && !bytes.empty()) {
    if (prefix_.size() < kPrefixBytes) {
      if (!take(prefix_, kPrefixBytes)) return;
      body_bytes_ = 0;
      for (const unsigned char byte : std::string_view(prefix_).substr(1))
        body_bytes_ = body_bytes_ << 8 | byte;
      if (prefix_[0] != 0)
        return End(
            absl::DataLossError("the daemon's answer is compressed, which was not asked for"));
      if (body_bytes_ > kMaxMessageBytes)
        return End(absl::DataLossError("the daemon's answer is over the limit of 4 MiB"));
      body_.reserve(body_bytes_);
    }
    if (!take(body_, body_bytes_)) return;
    messages.push_back(std::exchange(body_, {}));
    prefix_.clear();
  }
}

void ResponseReader::OnEnd() {
  if (!code_ && is_grpc_ && http_status_ == 200)
    return End(absl::DataLossError("the daemon's answer has no status"));
  if (!code_)
    return End({CodeOfHttpStatus(http_status_),
                absl::StrCat("the answer is not gRPC, and has the HTTP status ", http_status_)});
  if (*code_ == StatusCode::kOk && !prefix_.empty())
    return End(absl::DataLossError("the daemon's answer is cut off"));
  End({*code_, message_.empty() ? "the daemon gave no reason" : message_});
}

void ResponseReader::End(absl::Status status) {
  if (!status_) status_ = std::move(status);
}

}  // namespace shadercache
