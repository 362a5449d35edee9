#include <cstdlib>

#include "client/net/http2_session.h"
#include "shadercache/v1/cache.pb.h"

// What a daemon sends to a client that has two calls open. The first byte says how it is cut up.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace shadercache;
  if (size == 0) return -1;
  const size_t piece = size_t{1} + data[0];
  std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);

  Http2Session session;
  Http2Session::Stream streams[2];
  const Http2Session::Header headers[] = {
      {":method", "POST"}, {":scheme", "http"}, {":path", "/a"}, {":authority", "a"}};
  for (Http2Session::Stream& stream : streams) {
    session.Open(stream, headers);
    session.Send(stream, FrameOf(v1::LookupRequest()), /*is_last=*/&stream == streams);
  }
  for (std::string output; !input.empty() && session.error().ok();
       input.remove_prefix(std::min(piece, input.size()))) {
    session.TakeOutput(output, SIZE_MAX);
    session.Receive(input.substr(0, piece)).IgnoreError();
  }
  for (Http2Session::Stream& stream : streams) {
    for (const std::string& message : stream.response.messages) {
      if (message.size() > ResponseReader::kMaxMessageBytes || message.size() >= size) std::abort();
    }
    session.Close(stream);
  }
  return 0;
}
