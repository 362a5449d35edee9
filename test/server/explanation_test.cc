#include "server/admin/explanation.h"

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ExplanationTest : public ::testing::Test {
 protected:
  absl::StatusOr<v1::Explanation> OfKey(const Digest& key, const Grant& grant = kEveryRole) const {
    return ExplainKey(grant, daemon_.core().cache, key.bytes());
  }
  v1::Explanation Of(const std::string& shader, const Asking& how = {},
                     const Grant& grant = kEveryRole) const {
    return ExplainItem(grant, daemon_.core().cache, daemon_.core().diagnosis, BatchOf(shader, how))
        .value();
  }
  absl::StatusOr<internal::Files> Reproduce(const Digest& key) const {
    Core& core = daemon_.core();
    return MakeReproducer(core.cache, core.checker, core.pools.device, key, [] { return false; });
  }

  TestDaemon daemon_{{.device = "gpu"}};
  const Grant mine_{.name = "team", .roles = ~0ULL, .projects = {"mine"}};
};

TEST_F(ExplanationTest, AnEntryIsDescribedAlikeByItsKeyAndByItsRequest) {
  const Digest key = daemon_.Ask(SourceOf("unprovable"), {.name = "a.frag"}).key();
  const v1::Explanation explanation = OfKey(key).value();
  EXPECT_EQ(explanation.name(), "a.frag");
  EXPECT_EQ(explanation.verdict(), v1::VERDICT_FALLBACK);
  EXPECT_EQ(explanation.culprit(), "bad-pass");
  EXPECT_EQ(explanation.report().front_end(), "glslang 1");
  EXPECT_EQ(explanation.miss().cause(), v1::MISS_CAUSE_NEW_SHADER);
  EXPECT_EQ(Of(SourceOf("unprovable")).SerializeAsString(), explanation.SerializeAsString());
}

TEST_F(ExplanationTest, ItNeverCompilesAndSaysWhatARequestWouldStillLack) {
  EXPECT_FALSE(Of("a").cached());
  daemon_.Ask("a", {kOff});
  EXPECT_TRUE(Of("a").cached());
  EXPECT_EQ(Of("a").miss().cause(), v1::MISS_CAUSE_UNCHECKED);
  EXPECT_EQ(Of("a", {kOff}).miss().cause(), v1::MISS_CAUSE_NEW_SHADER);
  EXPECT_EQ(daemon_.compiler.proved_later, 0);
}

TEST_F(ExplanationTest, ARefusalAndARequestThatWentToTheNewerToolchainAreExplainedToo) {
  daemon_.Ask("invalid");
  daemon_.Ask("too-new");
  EXPECT_EQ(Of("invalid").refusal().message(), "it is not valid");
  EXPECT_EQ(Of("too-new").report().toolchain(), "newer");
}

TEST_F(ExplanationTest, AnEntryThatIsRevokedOrGoneIsNotCachedAndSaysWhy) {
  const Digest purged = daemon_.Ask("a").key();
  const Digest banned = daemon_.Ask("crashes-driver", {.define = "OTHER"}).key();
  ASSERT_THAT(daemon_.PurgeKey(purged), IsOk());
  daemon_.Ask("crashes-driver", {kRequired});
  for (const Digest& key : {purged, banned}) {
    EXPECT_FALSE(OfKey(key).value().cached());
    EXPECT_EQ(OfKey(key).value().miss().cause(), v1::MISS_CAUSE_PURGED);
    EXPECT_FALSE(PeekLive(daemon_.core().cache, key));
  }
  EXPECT_THAT(OfKey(Digest::Of("never seen")),
              FailsWith(absl::StatusCode::kNotFound, "compile it first"));
  EXPECT_THAT(ExplainKey(kEveryRole, daemon_.core().cache, "short"),
              FailsWith(absl::StatusCode::kInvalidArgument, "32 bytes"));
}

TEST_F(ExplanationTest, ALimitedTokenSeesNoKeyThatItsProjectsHaveNotUsedAndNoOtherProjectsName) {
  const Digest key = daemon_.Ask("a", {.project = "secret", .name = "final_boss.frag"}).key();
  EXPECT_THAT(OfKey(key, mine_), FailsWith(absl::StatusCode::kNotFound, ""));
  EXPECT_EQ(Of("a", {.project = "mine"}, mine_).name(), "");
  daemon_.Ask("a", {.project = "mine"});
  EXPECT_EQ(OfKey(key, mine_).value().verdict(), v1::VERDICT_VERIFIED);
  EXPECT_EQ(OfKey(key, mine_).value().name(), "");
}

TEST_F(ExplanationTest, NorTheMacrosThatAnotherProjectCompiledTheSameBytesWith) {
  daemon_.Ask("a", {.project = "secret", .define = "FINAL_BOSS"});
  EXPECT_THAT(Of("a").SerializeAsString(), HasSubstr("FINAL_BOSS"));
  const v1::Explanation before = Of("a", {.project = "mine"}, mine_);
  const v1::Explanation after = OfKey(daemon_.Ask("a", {.project = "mine"}).key(), mine_).value();
  for (const v1::Explanation& explanation : {before, after}) {
    EXPECT_EQ(explanation.miss().cause(), v1::MISS_CAUSE_OTHER_OPTIONS);
    EXPECT_THAT(explanation.SerializeAsString(), Not(HasSubstr("FINAL_BOSS")));
  }
}

TEST_F(ExplanationTest, AReproducerWaitsForTheSearchForACounterexample) {
  const Digest key = daemon_.Ask(SourceOf("miscompiled")).key();
  EXPECT_EQ(Reproduce(key).value().by_name().at("input.spv"), Reference("miscompiled"));
  EXPECT_TRUE(daemon_.core().data.revocations().IsBanned(Digest::Of(Optimised("miscompiled"))));
  EXPECT_THAT(Reproduce(daemon_.Ask("a").key()),
              FailsWith(absl::StatusCode::kFailedPrecondition, "no fault"));
  EXPECT_THAT(Reproduce(Digest::Of("never seen")), FailsWith(absl::StatusCode::kNotFound, ""));
}

}  // namespace
}  // namespace shadercache::testing
