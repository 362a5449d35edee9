// A source's entry, which only points to that of its SPIR-V.

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class AliasTest : public ::testing::Test {
 protected:
  TestDaemon daemon_{{.device = "gpu"}};
  const std::string source_ = SourceOf("a");
  const std::string edited_ = SourceOf("a", "edited");
};

TEST_F(AliasTest, SourcesThatBecomeTheSameSpirvShareOneCompileUnderKeysOfTheirOwn) {
  const Reply first = daemon_.Ask(source_);
  const Reply second = daemon_.Ask(edited_);
  const Reply binary = daemon_.Ask("a");
  EXPECT_EQ(first.code, Optimised("a"));
  EXPECT_EQ(second.code, Optimised("a"));
  EXPECT_EQ(binary.origin, "memory");
  EXPECT_EQ((std::set{first.key(), second.key(), binary.key()}).size(), 3);
  EXPECT_EQ(daemon_.compiler.optimised, 1);
  EXPECT_EQ(daemon_.compiler.front_end_runs, 2);
}

TEST_F(AliasTest, ItStoresNoModulesAndIsAHitFromMemoryOrDisk) {
  const Digest key = daemon_.Ask(source_).key();
  EXPECT_FALSE(daemon_.core().local->Read(key)->has_reference());
  EXPECT_EQ(daemon_.Ask(source_).origin, "memory");
  daemon_.Restart();
  EXPECT_EQ(daemon_.Ask(source_).origin, "disk");
  EXPECT_EQ(daemon_.compiler.front_end_runs, 1);
}

TEST_F(AliasTest, ItsAnswerHasTheFrontEndsPartAndNeverLetsTheSourceStandIn) {
  const std::string source = SourceOf("unchanged", "warn");
  const v1::Shader shader = daemon_.Ask(source).shader;
  EXPECT_THAT(shader.warnings(), ElementsAre("a.frag:1: take care"));
  EXPECT_EQ(shader.report().front_end(), "glslang 1");
  EXPECT_EQ(shader.report().input_bytes(), source.size());
  EXPECT_EQ(shader.reflection().entry_points(0).name(), "main");
  EXPECT_FALSE(shader.input_can_stand_in() || shader.unchanged());

  const v1::Shader binary = daemon_.Ask("unchanged").shader;
  EXPECT_TRUE(binary.input_can_stand_in() && binary.unchanged());
  EXPECT_THAT(binary.warnings(), ::testing::IsEmpty());
}

TEST_F(AliasTest, AProofOrASmokeTestThroughOneSourceHoldsForAll) {
  daemon_.Ask(source_, {kOff});
  daemon_.Ask(edited_, {kOff});
  daemon_.Ask(edited_, {kRequired});
  const Reply reply = daemon_.Ask(source_, {kRequired});
  EXPECT_EQ(reply.origin, "memory");
  EXPECT_EQ(reply.shader.evidence().smoke_test(), v1::SMOKE_TEST_PASSED);
  EXPECT_EQ(daemon_.compiler.front_end_runs, 2);
  EXPECT_EQ(daemon_.compiler.proved_later, 1);
}

TEST_F(AliasTest, AWithdrawalThroughOneSourceReachesTheOthersAtOnce) {
  daemon_.Ask(SourceOf("miscompiled"), {kOff});
  daemon_.Ban(SourceOf("miscompiled", "edited"));
  const Reply reply = daemon_.Ask(SourceOf("miscompiled"), {kOff});
  EXPECT_EQ(reply.code, Salvaged("miscompiled"));
  EXPECT_EQ(reply.origin, "memory");
}

TEST_F(AliasTest, WithoutItsTargetItIsAMissThatMendsIt) {
  daemon_.Ask(source_);
  daemon_.Stop();
  ASSERT_THAT(Store::Open({daemon_.data()})
                  .value()
                  ->Erase(std::array{TestDaemon().RequestFor("a").key}, RemovalCause::kEvicted),
              IsOk());
  daemon_.Start();
  EXPECT_FALSE(daemon_.Has(source_));
  const Reply reply = daemon_.Ask(source_);
  EXPECT_EQ(reply.origin, "evicted");
  EXPECT_EQ(reply.code, Optimised("a"));
  EXPECT_TRUE(daemon_.Has(source_));
}

TEST_F(AliasTest, UsingItKeepsItsTargetFromEviction) {
  daemon_.options = {.max_bytes = 128 << 10};
  daemon_.Restart();
  daemon_.Ask(source_);
  for (const std::string& other : NumberedTexts(0, 40, 2000)) {
    daemon_.Ask(other);
    ASSERT_EQ(daemon_.Ask(source_).origin, "memory");
  }
  EXPECT_GT(daemon_.core().Stats().evictions(), 0);
}

TEST_F(AliasTest, ARefusalSaysWhichStepRefusedAndIsRemembered) {
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(daemon_.Ask(SourceOf("a", "syntax-error")).error,
                FailsWith(absl::StatusCode::kInvalidArgument, "a.frag:1"));
    EXPECT_THAT(
        daemon_.Ask(SourceOf("invalid")).error,
        FailsWith(absl::StatusCode::kInvalidArgument, "once compiled to SPIR-V: it is not valid"));
  }
  EXPECT_EQ(daemon_.Ask("invalid").error.message(), "it is not valid");
  EXPECT_EQ(daemon_.compiler.front_end_runs, 2);
  EXPECT_EQ(daemon_.core().Stats().entries(), 0);
}

TEST_F(AliasTest, SourceThatBecomesTooNewSpirvGoesToTheNewerToolchain) {
  EXPECT_EQ(daemon_.Ask(SourceOf("too-new")).shader.report().toolchain(), "newer");
  EXPECT_EQ(daemon_.Ask(SourceOf("too-new")).origin, "memory");
}

TEST_F(AliasTest, ManySourcesAtOnceStillOptimiseTheirSpirvOnce) {
  daemon_.options.workers = 4;
  daemon_.Restart();
  daemon_.compiler.Pause();
  std::vector<PendingReply> pending;
  pending.reserve(8);
  for (int i = 0; i < 8; ++i) pending.push_back(daemon_.Submit(SourceOf("a", std::to_string(i))));
  daemon_.compiler.AwaitPaused(4);
  daemon_.compiler.Resume();
  for (PendingReply& each : pending) EXPECT_EQ(each.Get().code, Optimised("a"));
  EXPECT_EQ(daemon_.compiler.optimised, 1);
}

}  // namespace
}  // namespace shadercache::testing
