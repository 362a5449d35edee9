// The device's work in the background, and `reverify`.

#include "server/cache/evidence.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class DeviceWorkTest : public ::testing::Test {
 protected:
  void AwaitChecks() const {
    Await("the checks", [&] { return daemon_.core().Stats().smoke_tests_waiting() == 0; });
  }
  void RestartWith(const std::string& device, bool checks_in_background) {
    daemon_.options = {.device = device, .checks_in_background = checks_in_background};
    daemon_.Restart();
  }
  // As "verified/withdrawn/open/failed".
  std::string Reverify() const {
    Reverifier& reverifier = daemon_.core().reverifier;
    EXPECT_THAT(reverifier.Start(), IsOk());
    Await("the sweep", [&] { return !reverifier.progress().running(); });
    const v1::Reverification done = reverifier.progress();
    return absl::StrCat(done.verified(), "/", done.withdrawn(), "/", done.open(), "/",
                        done.failed());
  }
  // A shader with that word whose key is, or is not, among the one in 16.
  std::string ShaderToAudit(const std::string& word, bool is_chosen) const {
    for (int i = 0;; ++i) {
      std::string shader = absl::StrCat(word, " ", i);
      if (IsChosenForAudit(daemon_.RequestFor(shader).key) == is_chosen) return shader;
    }
  }

  TestDaemon daemon_{{.device = "gpu"}};
};

TEST_F(DeviceWorkTest, TheBacklogWaitsForADaemonWithADeviceAndThenWithdrawsWhatFails) {
  RestartWith("", true);
  for (const char* shader : {"a", "crashes-driver", "miscompiled", "invalid"})
    daemon_.Ask(SourceOf(shader));
  daemon_.Ask("unchecked", {kOff});
  EXPECT_EQ(daemon_.core().Stats().smoke_tests_waiting(), 0);

  RestartWith("gpu", true);
  AwaitChecks();
  EXPECT_EQ(daemon_.compiler.smoke_tests, 3);
  EXPECT_EQ(daemon_.Ask(SourceOf("a")).shader.evidence().smoke_test(), v1::SMOKE_TEST_PASSED);
  EXPECT_EQ(daemon_.Ask(SourceOf("crashes-driver")).code, Reference("crashes-driver"));
  EXPECT_TRUE(daemon_.core().data.revocations().IsBanned(Digest::Of(Optimised("miscompiled"))));
  EXPECT_EQ(daemon_.compiler.front_end_runs, 4);
}

TEST_F(DeviceWorkTest, OnlyAChosenKeyIsAuditedAndOneThatDiffersIsWithdrawnAndCounted) {
  for (const bool is_chosen : {false, true}) {
    const std::string shader = ShaderToAudit("fails-audit", is_chosen);
    daemon_.RunChecks(daemon_.Ask(shader).key());
    EXPECT_EQ(daemon_.Ask(shader).code, is_chosen ? Reference(shader) : Optimised(shader));
  }
  EXPECT_EQ(daemon_.core().Stats().failed_audits(), 1);
  EXPECT_EQ(daemon_.core().Stats().smoke_tests_waiting(), 0);
}

TEST_F(DeviceWorkTest, AnEntryStaysInTheBacklogWhileTheDeviceIsLost) {
  const Digest key = daemon_.Ask("a").key();
  daemon_.compiler.device_is_lost = true;
  EXPECT_THAT(daemon_.core().checker.RunPendingChecks(key, *daemon_.compiler.MakeWorker()),
              FailsWith(absl::StatusCode::kUnavailable, "lost"));
  EXPECT_EQ(daemon_.core().Stats().smoke_tests_waiting(), 1);
  EXPECT_EQ(daemon_.Ask("a").code, Optimised("a"));
}

TEST_F(DeviceWorkTest, ABannedShaderIsNotRunAgainUnderAnotherKey) {
  const Digest other = daemon_.Ask("crashes-driver", {.define = "OTHER"}).key();
  daemon_.RunChecks(daemon_.Ask("crashes-driver").key());
  daemon_.RunChecks(other);
  EXPECT_EQ(daemon_.compiler.smoke_tests, 1);
  EXPECT_EQ(daemon_.core().Stats().smoke_tests_waiting(), 0);
}

TEST_F(DeviceWorkTest, ACheckBringsBackNoEntryThatIsPurgedMeanwhileButItsBanHolds) {
  const Digest key = daemon_.Ask("crashes-driver").key();
  daemon_.compiler.Pause();
  std::jthread checking([&] { daemon_.RunChecks(key); });
  daemon_.compiler.AwaitPaused();
  ASSERT_THAT(daemon_.PurgeKey(key), IsOk());
  daemon_.compiler.Resume();
  checking.join();
  EXPECT_EQ(daemon_.core().Stats().entries(), 0);
  EXPECT_EQ(daemon_.Ask("crashes-driver").code, Reference("crashes-driver"));
}

TEST_F(DeviceWorkTest, ACheckIsNoUseOfItsEntry) {
  const Digest first = daemon_.Ask("a").key();
  const Digest second = daemon_.Ask("b").key();
  daemon_.RunChecks(first);
  EXPECT_THAT(daemon_.core().local->KeysByLastUse(), ElementsAre(first, second));
}

TEST_F(DeviceWorkTest, ReverifyGivesEachEntryTheProofAndTheSmokeTestThatItLacks) {
  for (const char* shader : {"a", "miscompiled", "over-budget", "invalid"})
    daemon_.Ask(SourceOf(shader), {kOff});
  daemon_.Ask("crashes-driver");
  daemon_.Ask("done", {kRequired});
  EXPECT_EQ(Reverify(), "1/2/1/0");
  EXPECT_EQ(Reverify(), "0/0/0/0");
  EXPECT_EQ(daemon_.compiler.optimised, 5);

  RestartWith("another gpu", false);
  EXPECT_EQ(Reverify(), "3/0/1/0");
}

TEST_F(DeviceWorkTest, ReverifyCountsWhatItCouldNotCheckAndNeedsADevice) {
  for (const std::string& shader : NumberedTexts(0, 40)) daemon_.Ask(shader);
  daemon_.compiler.device_is_lost = true;
  EXPECT_EQ(Reverify(), "0/0/0/40");
  RestartWith("", false);
  EXPECT_THAT(daemon_.core().reverifier.Start(),
              FailsWith(absl::StatusCode::kFailedPrecondition, "no Vulkan device"));
}

}  // namespace
}  // namespace shadercache::testing
