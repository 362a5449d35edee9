// What is served once something has been taken back.

#include "proto/entry_checks.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ServingPolicyTest : public ::testing::Test {
 protected:
  TestDaemon daemon_{{.device = "gpu"}};
};

TEST_F(ServingPolicyTest, AnEntryIsProvedOnlyWhenSomebodyNeedsThatAndIsNotOptimisedAgain) {
  const Reply unchecked = daemon_.Ask("a", {kOff});
  EXPECT_EQ(unchecked.shader.verdict(), v1::VERDICT_SKIPPED);
  EXPECT_FALSE(daemon_.Has("a"));

  const Reply checked = daemon_.Ask("a");
  EXPECT_EQ(checked.shader.verdict(), v1::VERDICT_VERIFIED);
  EXPECT_EQ(checked.origin, "unchecked");
  EXPECT_EQ(daemon_.Ask("a", {kOff}).shader.verdict(), v1::VERDICT_VERIFIED);
  EXPECT_EQ(daemon_.compiler.optimised, 1);
  EXPECT_THAT(daemon_.Log(), ::testing::IsEmpty());
}

TEST_F(ServingPolicyTest, WhatTheProverGivesUpOnIsServedOnlyWithVerificationOff) {
  EXPECT_EQ(daemon_.Ask("over-budget").code, Reference("over-budget"));
  EXPECT_EQ(daemon_.Ask("over-budget", {kOff}).code, Optimised("over-budget"));
  daemon_.Restart();
  EXPECT_EQ(daemon_.Ask("over-budget").shader.verdict(), v1::VERDICT_INCONCLUSIVE);
}

TEST_F(ServingPolicyTest, ABanReachesTheSameModulesUnderOtherKeysMadeBeforeOrAfter) {
  ASSERT_EQ(daemon_.Ask("miscompiled", {.verify = kOff, .define = "BEFORE"}).code,
            Optimised("miscompiled"));
  daemon_.Ban("miscompiled");
  for (const char* define : {"BEFORE", "AFTER"}) {
    const Reply reply = daemon_.Ask("miscompiled", {.verify = kOff, .define = define});
    EXPECT_EQ(reply.code, Reference("miscompiled"));
    EXPECT_EQ(reply.shader.verdict(), v1::VERDICT_FALLBACK);
    EXPECT_EQ(reply.shader.reason(), "bad-pass is not proved");
    EXPECT_EQ(daemon_.Ask("miscompiled", {.verify = kOff, .define = define}).origin, "memory");
  }
}

TEST_F(ServingPolicyTest, MendingABannedEntryTakesNoOptimiserAndAddsNoLine) {
  daemon_.Ask("crashes-driver", {.define = "OTHER"});
  daemon_.Ask("crashes-driver", {kRequired});
  const size_t lines = daemon_.Log().size();

  const Reply reply = daemon_.Ask("crashes-driver", {.define = "OTHER"});
  EXPECT_EQ(reply.code, Reference("crashes-driver"));
  EXPECT_EQ(reply.origin, "purged");
  EXPECT_EQ(daemon_.compiler.optimised, 2);
  EXPECT_EQ(daemon_.Log().size(), lines);
}

TEST_F(ServingPolicyTest, ABannedEntryThatLacksItsProofStillGetsWhatTheOtherPassesMade) {
  daemon_.Ask("miscompiled", {.verify = kOff, .define = "OTHER"});
  daemon_.Ban("miscompiled");
  EXPECT_EQ(daemon_.Ask("miscompiled", {.define = "OTHER"}).code, Salvaged("miscompiled"));
}

TEST_F(ServingPolicyTest, ABanOutlastsAPurgeARestartAndAChangeOfToolchain) {
  const Reply wrong = daemon_.Ban("miscompiled");
  ASSERT_THAT(daemon_.Purge("all: true"), IsOk());
  daemon_.options = {.tools_version = "2"};
  daemon_.Restart();
  EXPECT_NE(daemon_.Ask("miscompiled", {kOff}).code, wrong.code);
}

TEST_F(ServingPolicyTest, AShaderWhoseProofHasFailedIsNeverServedUnprovedAgainEvenWithoutADevice) {
  daemon_.options.device = "";
  daemon_.Restart();
  daemon_.Ask("unprovable", {.verify = kOff, .define = "BEFORE"});
  daemon_.Ask("unprovable", {kOff});
  EXPECT_EQ(daemon_.Ask("unprovable").code, Salvaged("unprovable"));
  ASSERT_EQ(daemon_.Log().size(), 1);
  EXPECT_EQ(NameOf(daemon_.Log()[0].unproved()), Digest::Of(Optimised("unprovable")));

  ASSERT_THAT(daemon_.Purge("", {daemon_.RequestFor("unprovable").key}), IsOk());
  for (const char* define : {"", "BEFORE", "AFTER"})
    EXPECT_EQ(daemon_.Ask("unprovable", {.verify = kOff, .define = define}).code,
              Salvaged("unprovable"))
        << define;
}

TEST_F(ServingPolicyTest, ABanReachesAnEntryInMemoryThatHasBeenServedBefore) {
  for (int i = 0; i < 2; ++i)
    ASSERT_EQ(daemon_.Ask("crashes-driver", {.define = "HOT"}).code, Optimised("crashes-driver"));
  daemon_.Ask("crashes-driver", {kRequired});
  ShaderRequest request = daemon_.RequestFor("crashes-driver", {.define = "HOT"});
  EXPECT_FALSE(daemon_.core().dispatcher.Lookup(request).has_value());
}

TEST_F(ServingPolicyTest, ABanThatComesDuringACompileReachesItsAnswer) {
  const Digest key = daemon_.Ask("crashes-driver").key();
  const internal::Compiled stored = daemon_.core().local->Load(key).value();
  daemon_.compiler.Pause();
  PendingReply pending = daemon_.Submit("crashes-driver", {.define = "OTHER"});
  daemon_.compiler.AwaitPaused();

  internal::Compiled rejected = stored;
  RejectCandidate("it crashed", rejected);
  daemon_.core().local->Update(key, stored.entry(), rejected);
  daemon_.compiler.Resume();
  EXPECT_EQ(pending.Get().code, Reference("crashes-driver"));
}

TEST_F(ServingPolicyTest, ABannedModuleCannotBeDownloadedByItsDigest) {
  const Digest wrong = Digest::Of(Optimised("large crashes-driver"));
  daemon_.Ask("large crashes-driver", {.define = "OTHER"});
  ASSERT_TRUE(daemon_.core().policy.MayDownload(wrong));
  EXPECT_TRUE(daemon_.Ask("large crashes-driver", {kRequired}).code ==
              Reference("large crashes-driver"));
  ASSERT_NE(daemon_.core().local->FindBlob(wrong), nullptr);
  EXPECT_FALSE(daemon_.core().policy.MayDownload(wrong));
}

TEST_F(ServingPolicyTest, ABannedModuleIsStillServedForAReferenceForWhichItIsRight) {
  v1::Invalidation ban;
  *ban.mutable_wrong() = DigestProtoOf(Optimised("large"));
  ban.set_reference(Digest::Of("another reference").bytes());
  ASSERT_THAT(daemon_.core().data.revocations().Add({ban}, Origin::kThisDaemon), IsOk());
  EXPECT_FALSE(daemon_.core().policy.MayDownload(NameOf(ban.wrong())));
  EXPECT_TRUE(daemon_.Ask("large").code == Optimised("large"));
}

TEST_F(ServingPolicyTest, RequiredWaitsForASmokeTestOnThisDeviceAndOnlyOnce) {
  EXPECT_EQ(daemon_.Ask("a").shader.evidence().smoke_test(), v1::SMOKE_TEST_PENDING);
  EXPECT_EQ(daemon_.Ask("a", {kRequired}).shader.evidence().smoke_test(), v1::SMOKE_TEST_PASSED);
  EXPECT_EQ(daemon_.Ask("a", {kRequired}).origin, "memory");
  EXPECT_EQ(daemon_.compiler.smoke_tests, 1);

  daemon_.options.device = "another gpu";
  daemon_.Restart();
  EXPECT_EQ(daemon_.Ask("a", {kRequired}).origin, "unchecked");
  EXPECT_EQ(daemon_.compiler.smoke_tests, 2);
  EXPECT_EQ(daemon_.compiler.optimised, 1);
}

// Whatever is asked, purged and found in whatever order, code that has once been withdrawn is never
// served again, and nothing unproved goes to a request that wants a proof.
TEST(ServingPropertyTest, NothingWithdrawnIsEverServedAgain) {
  ExpectProperty(8, [] {
    TestDaemon daemon({.device = "gpu", .memory_bytes = Below(2) << 24});
    const std::array<std::string, 4> shaders = {"plain", "miscompiled", "unprovable",
                                                "crashes-driver"};
    for (int step = 0; step < 60; ++step) {
      const std::string& shader = shaders.at(Below(shaders.size()));
      const std::string input = Below(3) == 0 ? SourceOf(shader, std::to_string(Below(2))) : shader;
      const Asking how{.verify = std::array{kOff, kOff, kBestEffort, kRequired}.at(Below(4)),
                       .define = Below(2) == 0 ? "" : "X"};
      std::set<Digest> withdrawn;
      for (const v1::Invalidation& line : daemon.Log())
        withdrawn.insert({NameOf(line.wrong()), NameOf(line.unproved())});

      const Reply reply = daemon.Ask(input, how);
      RC_ASSERT(reply.error.ok() && !withdrawn.contains(Digest::Of(reply.code)));
      if (how.verify != kOff && shader != "plain" && shader != "crashes-driver")
        RC_ASSERT(reply.code != Optimised(shader));
      if (how.verify == kRequired && shader != "plain") RC_ASSERT(reply.code != Optimised(shader));

      const size_t next = Below(20);
      if (next < 3) daemon.RunChecks(reply.key());
      if (next == 3) RC_ASSERT(daemon.PurgeKey(reply.key()).ok());
      if (next == 4) RC_ASSERT(daemon.Purge("all: true").ok());
      if (next == 5) daemon.Restart();
    }
  });
}

}  // namespace
}  // namespace shadercache::testing
