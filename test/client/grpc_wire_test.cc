#include "client/net/grpc_wire.h"

#include "shadercache/v1/shader.pb.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

ResponseReader AfterHeaders() {
  ResponseReader reader;
  reader.OnHeader(":status", "200");
  reader.OnHeader("content-type", "application/grpc+proto");
  return reader;
}

absl::Status EndWith(ResponseReader& reader, const char* code) {
  reader.OnHeader("grpc-status", code);
  reader.OnEnd();
  return reader.status().value();
}

TEST(GrpcWireTest, MessagesArriveWholeHoweverTheBytesAreCut) {
  ExpectProperty(100, [] {
    std::deque<std::string> sent;
    std::string bytes;
    for (size_t count = Below(5); count > 0; --count) {
      v1::Error message;
      message.set_message(std::string(Below(2) * Below(70'000), 'x'));
      sent.push_back(message.SerializeAsString());
      bytes += FrameOf(message);
    }
    ResponseReader reader = AfterHeaders();
    for (size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = 1 + Below(at % 3 == 0 ? 4 : 30'000);
      reader.OnData(std::string_view(bytes).substr(at, size));
    }
    RC_ASSERT(EndWith(reader, "0").ok());
    RC_ASSERT(reader.messages == sent);
  });
}

TEST(GrpcWireTest, AnAnswerThatIsCutOffTooLargeOrCompressedIsAnError) {
  using namespace std::string_literals;
  for (const auto& [bytes, cause] : {std::pair("\0\0\0"s, "cut off"),
                                     {"\0\0\0\0\2a"s, "cut off"},
                                     {"\0\0\x40\0\1"s, "4 MiB"},
                                     {"\0\xff\xff\xff\xff"s, "4 MiB"},
                                     {"\1\0\0\0\0"s, "compressed"}}) {
    ResponseReader reader = AfterHeaders();
    reader.OnData(bytes);
    EXPECT_THAT(EndWith(reader, "0"), FailsWith(absl::StatusCode::kDataLoss, cause));
    EXPECT_THAT(reader.messages, ::testing::IsEmpty());
  }
}

TEST(GrpcWireTest, OnlyAStatusOfZeroIsSuccess) {
  for (const char* code : {"", "17", "-1", "256", "0 ", "ok"}) {
    ResponseReader reader = AfterHeaders();
    EXPECT_EQ(EndWith(reader, code).code(), absl::StatusCode::kUnknown) << code;
  }
  ResponseReader reader = AfterHeaders();
  reader.OnEnd();
  EXPECT_THAT(reader.status().value(), FailsWith(absl::StatusCode::kDataLoss, "no status"));
}

TEST(GrpcWireTest, AMessageIsDecodedIntoValidText) {
  ResponseReader reader = AfterHeaders();
  reader.OnHeader("grpc-message", "caf%C3%a9 100% %zz %ff %21");
  EXPECT_EQ(EndWith(reader, "5"), absl::NotFoundError("café 100% %zz \uFFFD !"));
}

TEST(GrpcWireTest, AProxysPageIsNoMessageAndItsStatusCounts) {
  ResponseReader reader;
  reader.OnHeader(":status", "503");
  reader.OnHeader("content-type", "text/html");
  reader.OnData("<html>Service unavailable</html>");
  reader.OnEnd();
  EXPECT_THAT(reader.status().value(), FailsWith(absl::StatusCode::kUnavailable, "503"));
}

}  // namespace
}  // namespace shadercache::testing
