#include "server/rpc/response_writer.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ResponseWriterTest : public ::testing::Test {
 protected:
  Answer AnswerTo(const std::string& shader) const {
    daemon_.Ask(shader);
    ShaderRequest request = daemon_.RequestFor(shader);
    return daemon_.core().cache.Lookup(request).value();
  }

  static v1::LookupResponse Decoded(const ResponseWriter& writer) {
    grpc::ByteBuffer bytes = writer.Finish();
    v1::LookupResponse response;
    EXPECT_TRUE(grpc::SerializationTraits<v1::LookupResponse>::Deserialize(&bytes, &response).ok());
    return response;
  }

  TestDaemon daemon_;
  v1::Batch batch_;
};

TEST_F(ResponseWriterTest, ShadersErrorsAndMissesShareOneMessage) {
  ResponseWriter writer(batch_, /*invalidation_head=*/7, /*epoch=*/9, /*may_have_device=*/true);
  writer.Add(300, AnswerTo("unprovable"));
  writer.AddMiss(1, /*has_input=*/true, /*may_be_shared=*/false);
  writer.Add(0, AnswerTo("invalid"));
  writer.Add(2, AnswerTo(SourceOf("a")));
  const v1::LookupResponse response = Decoded(writer);
  EXPECT_EQ(response.invalidation_head(), 7);
  EXPECT_EQ(response.epoch(), 9);
  ASSERT_EQ(response.results_size(), 4);

  const v1::Result& fallback = response.results(0);
  EXPECT_EQ(fallback.index(), 300);
  EXPECT_TRUE(fallback.hit());
  EXPECT_EQ(fallback.shader().artifact().data(), Salvaged("unprovable"));
  EXPECT_EQ(fallback.shader().culprit(), "bad-pass");
  EXPECT_EQ(fallback.shader().evidence().proof(), v1::PROOF_OUTCOME_PROVED);
  EXPECT_EQ(fallback.shader().evidence().smoke_test(), v1::SMOKE_TEST_PENDING);
  EXPECT_TRUE(response.results(1).miss().has_input());
  EXPECT_EQ(response.results(2).error().message(), "it is not valid");
  EXPECT_EQ(response.results(3).shader().artifact().data(), Optimised("a"));
}

TEST_F(ResponseWriterTest, TheBatchSaysWhetherReflectionsAndReportsComeAlong) {
  for (const bool wants_report : {false, true}) {
    batch_.set_include_reports(wants_report);
    batch_.set_omit_reflection(wants_report);
    ResponseWriter writer(batch_, 0, 0, false);
    writer.Add(0, AnswerTo("a"));
    const v1::Shader shader = Decoded(writer).results(0).shader();
    EXPECT_EQ(shader.has_report(), wants_report);
    EXPECT_EQ(shader.has_reflection(), !wants_report);
  }
}

TEST_F(ResponseWriterTest, AMessageStaysWithinWhatStockGrpcTakes) {
  const Answer answer = AnswerTo(std::string(900'000, 'x'));
  ResponseWriter writer(batch_, 0, 0, false);
  uint32_t added = 0;
  while (writer.Add(added, answer)) ++added;
  EXPECT_EQ(added, 3);
  EXPECT_EQ(Decoded(writer).results_size(), 3);
}

TEST_F(ResponseWriterTest, ALargeModuleIsOnlyNamed) {
  ResponseWriter writer(batch_, 0, 0, false);
  writer.Add(0, AnswerTo("large"));
  const v1::Blob artifact = Decoded(writer).results(0).shader().artifact();
  EXPECT_FALSE(artifact.has_data());
  EXPECT_EQ(NameOf(artifact.digest()), Digest::Of(Optimised("large")));
}

}  // namespace
}  // namespace shadercache::testing
