#include "client/net/http2_session.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>

namespace shadercache {
namespace {

// Callers take each message as it arrives, so the socket is all the flow control that is needed.
constexpr int32_t kWindowBytes = 1 << 30;
constexpr uint32_t kMaxFrameBytes = 1 << 20;

std::string_view TextOf(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}
uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
}

}  // namespace

struct Http2Session::Callbacks {
  static Http2Session& SessionOf(void* user) { return *static_cast<Http2Session*>(user); }

  // Null for a stream that has been closed here.
  static Stream* Find(void* user, int32_t id) {
    const auto found = SessionOf(user).streams_.find(id);
    return found == SessionOf(user).streams_.end() ? nullptr : found->second;
  }

  static int OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* frame, const uint8_t* name,
                      size_t name_size, const uint8_t* value, size_t value_size, uint8_t /*flags*/,
                      void* user) {
    if (Stream* stream = Find(user, frame->hd.stream_id))
      stream->response.OnHeader(TextOf(name, name_size), TextOf(value, value_size));
    return 0;
  }

  static int OnData(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t id,
                    const uint8_t* data, size_t size, void* user) {
    if (Stream* stream = Find(user, id)) stream->response.OnData(TextOf(data, size));
    return 0;
  }

  static int OnFrame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_SETTINGS) SessionOf(user).has_greeted_ = true;
    const bool ends_stream = (head.type == NGHTTP2_HEADERS || head.type == NGHTTP2_DATA) &&
                             (head.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (Stream* stream = ends_stream ? Find(user, head.stream_id) : nullptr)
      stream->response.OnEnd();
    return 0;
  }

  // nghttp2 sends this frame only to end a connection whose peer has broken the protocol.
  static int OnFrameSent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    if (frame->hd.type == NGHTTP2_GOAWAY) SessionOf(user).has_protocol_error_ = true;
    return 0;
  }

  static int OnStreamClosed(nghttp2_session* /*session*/, int32_t id, uint32_t error, void* user) {
    Stream* const stream = Find(user, id);
    if (stream == nullptr) return 0;
    const std::string message = absl::StrCat("the call was reset: ", nghttp2_http2_strerror(error));
    const bool is_malformed =
        error == NGHTTP2_PROTOCOL_ERROR || error == NGHTTP2_FLOW_CONTROL_ERROR;
    stream->response.End(is_malformed ? absl::DataLossError(message)
                                      : absl::UnavailableError(message));
    return 0;
  }

  static ssize_t ReadBody(nghttp2_session* /*session*/, int32_t id, uint8_t* buffer, size_t room,
                          uint32_t* flags, nghttp2_data_source* /*source*/, void* user) {
    Stream* const stream = Find(user, id);
    if (stream == nullptr) return NGHTTP2_ERR_DEFERRED;
    size_t filled = 0;
    while (filled < room && !stream->unsent.empty()) {
      const std::string& first = stream->unsent.front();
      const size_t copied = first.copy(reinterpret_cast<char*>(buffer) + filled, room - filled,
                                       stream->sent_of_first);
      filled += copied;
      stream->sent_of_first += copied;
      if (stream->sent_of_first < first.size()) break;
      stream->unsent.pop_front();
      stream->sent_of_first = 0;
    }
    if (stream->unsent.empty() && stream->has_last_message) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    } else if (filled == 0) {
      return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(filled);
  }
};

Http2Session::Http2Session() : session_(nullptr, nghttp2_session_del) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_session_callbacks_new(&callbacks);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::OnHeader);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::OnData);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::OnFrame);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::OnFrameSent);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::OnStreamClosed);
  nghttp2_session* session = nullptr;
  nghttp2_session_client_new(&session, callbacks, this);
  nghttp2_session_callbacks_del(callbacks);
  session_.reset(session);

  const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes},
                                             {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, kMaxFrameBytes}};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, std::size(settings));
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kWindowBytes);
}

void Http2Session::Open(Stream& stream, std::span<const Header> headers) {
  std::vector<nghttp2_nv> fields;
  fields.reserve(headers.size());
  for (const auto& [name, value] : headers)
    fields.push_back(
        {BytesOf(name), BytesOf(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  const nghttp2_data_provider body{.read_callback = Callbacks::ReadBody};
  stream.id =
      nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(), &body, nullptr);
  if (stream.id < 0)
    return stream.response.End(absl::UnavailableError(nghttp2_strerror(stream.id)));
  streams_[stream.id] = &stream;
}

void Http2Session::Send(Stream& stream, std::string frame, bool is_last) {
  if (stream.response.status()) return;
  stream.unsent.push_back(std::move(frame));
  stream.has_last_message = is_last;
  nghttp2_session_resume_data(session_.get(), stream.id);
}

void Http2Session::Close(Stream& stream) {
  if (streams_.erase(stream.id) == 0) return;
  // nghttp2 also forgets a stream that both sides have ended, and has none for a request that is
  // still queued.
  const bool has_closed =
      stream.response.status() && nghttp2_session_find_stream(session_.get(), stream.id) == nullptr;
  const bool has_ended = nghttp2_session_get_stream_remote_close(session_.get(), stream.id) == 1 &&
                         nghttp2_session_get_stream_local_close(session_.get(), stream.id) == 1;
  if (!has_closed && !has_ended)
    nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream.id, NGHTTP2_CANCEL);
}

void Http2Session::Ping() { nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr); }

void Http2Session::TakeOutput(std::string& output, size_t enough) {
  const uint8_t* bytes = nullptr;
  for (ssize_t size = 0;
       output.size() < enough && (size = nghttp2_session_mem_send(session_.get(), &bytes)) > 0;)
    output += TextOf(bytes, size);
}

absl::Status Http2Session::Receive(std::string_view input) {
  if (nghttp2_session_mem_recv(session_.get(), BytesOf(input), input.size()) < 0)
    has_protocol_error_ = true;
  return error();
}

absl::Status Http2Session::error() const {
  if (!has_protocol_error_) return absl::OkStatus();
  return absl::UnavailableError(has_greeted_ ? "it broke the rules of HTTP/2"
                                             : "it does not speak gRPC");
}

void Http2Session::EndAll(const absl::Status& status) {
  for (const auto& [id, stream] : streams_) stream->response.End(status);
}

bool Http2Session::is_within_message() const {
  return std::ranges::any_of(
      streams_, [](const auto& each) { return each.second->response.is_within_message(); });
}

bool Http2Session::takes_calls() const {
  return nghttp2_session_check_request_allowed(session_.get()) != 0;
}

}  // namespace shadercache
