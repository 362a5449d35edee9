#include <random>

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class DispatcherTest : public ::testing::Test {
 protected:
  // Has the one worker take a shader, and wait with it until `Resume`.
  PendingReply OccupyWorker() {
    compiler_.Pause();
    PendingReply first = daemon_.Submit("first");
    compiler_.AwaitPaused();
    return first;
  }

  TestDaemon daemon_{{.device = "gpu"}};
  FakeCompiler& compiler_ = daemon_.compiler;
};

TEST_F(DispatcherTest, AMissIsCompiledOnceAndIsThenAHit) {
  const Reply miss = daemon_.Ask("a");
  EXPECT_EQ(miss.code, Optimised("a"));
  EXPECT_EQ(miss.origin, "new_shader");
  EXPECT_EQ(daemon_.Ask("a", {.sends_input = false}).origin, "memory");
  daemon_.Restart();
  EXPECT_EQ(daemon_.Ask("a").origin, "disk");
  EXPECT_EQ(daemon_.Ask("a").origin, "memory");
  EXPECT_EQ(compiler_.optimised, 1);
}

TEST_F(DispatcherTest, AllWhoAskForOneKeyShareOneCompile) {
  compiler_.Pause();
  std::vector<PendingReply> pending;
  pending.reserve(20);
  for (int i = 0; i < 20; ++i)
    pending.push_back(daemon_.Submit("a", {.project = std::to_string(i % 2)}));
  compiler_.Resume();
  for (PendingReply& each : pending) EXPECT_EQ(each.Get().code, Optimised("a"));
  EXPECT_EQ(compiler_.optimised, 1);

  ASSERT_THAT(daemon_.core().data.store().FlushTouches(), IsOk());
  EXPECT_EQ(daemon_.core()
                .data.store()
                .view()
                .StatsOf(daemon_.RequestFor("a").key)
                .value()
                ->projects.size(),
            2);
}

TEST_F(DispatcherTest, EachWaiterIsAnsweredAsSoonAsItsOwnPolicyIsMet) {
  compiler_.Pause();
  PendingReply unchecked = daemon_.Submit("a", {kOff});
  compiler_.AwaitPaused();
  PendingReply proved = daemon_.Submit("a");
  PendingReply tested = daemon_.Submit("a", {kRequired});
  compiler_.Resume();
  EXPECT_EQ(unchecked.Get().shader.verdict(), v1::VERDICT_SKIPPED);
  EXPECT_EQ(proved.Get().shader.evidence().smoke_test(), v1::SMOKE_TEST_PENDING);
  EXPECT_EQ(tested.Get().shader.evidence().smoke_test(), v1::SMOKE_TEST_PASSED);
  EXPECT_EQ(compiler_.optimised, 1);
  EXPECT_EQ(compiler_.proved_later, 1);
}

TEST_F(DispatcherTest, AWaiterWhoJoinsInTheQueueHasTheProofMadeAtOnce) {
  const PendingReply first = OccupyWorker();
  PendingReply unchecked = daemon_.Submit("a", {kOff});
  const PendingReply proved = daemon_.Submit("a");
  compiler_.Resume();
  EXPECT_EQ(unchecked.Get().shader.verdict(), v1::VERDICT_VERIFIED);
  EXPECT_EQ(compiler_.proved_later, 0);
}

TEST_F(DispatcherTest, AnEngineGoesAheadOfTheFarmEvenForAKeyThatTheFarmQueued) {
  const PendingReply first = OccupyWorker();
  PendingReply last = daemon_.Submit("farm's", {.is_farm = true});
  const PendingReply by_farm = daemon_.Submit("both's", {.is_farm = true});
  const PendingReply by_engine = daemon_.Submit("both's");
  const PendingReply other = daemon_.Submit("engine's");
  compiler_.Resume();
  last.Get();
  EXPECT_THAT(compiler_.inputs(), ElementsAre("first", "both's", "engine's", "farm's"));
}

TEST_F(DispatcherTest, AKeyThatNobodyWaitsForLeavesTheQueueButOneThatHasStartedIsStored) {
  OccupyWorker();
  daemon_.Submit("abandoned");
  PendingReply wanted = daemon_.Submit("wanted");
  daemon_.core().dispatcher.DropAbandoned();
  EXPECT_EQ(daemon_.core().Stats().queued(), 1);
  compiler_.Resume();
  wanted.Get();
  EXPECT_THAT(compiler_.inputs(), ElementsAre("first", "wanted"));
  EXPECT_TRUE(daemon_.Has("first"));
}

TEST_F(DispatcherTest, AnAbandonedKeyIsPassedOverWhenItsTurnComes) {
  const PendingReply first = OccupyWorker();
  daemon_.Submit("abandoned");
  PendingReply last = daemon_.Submit("last");
  compiler_.Resume();
  last.Get();
  EXPECT_THAT(compiler_.inputs(), ElementsAre("first", "last"));
  EXPECT_EQ(daemon_.Ask("abandoned").code, Optimised("abandoned"));
}

TEST_F(DispatcherTest, AFullQueueTurnsNewKeysAwayAtOnceButNotHitsOrThoseWhoJoin) {
  daemon_.options.max_queued = 1;
  daemon_.Restart();
  daemon_.Ask("cached");
  const PendingReply first = OccupyWorker();
  const PendingReply queued = daemon_.Submit("queued");
  EXPECT_THAT(daemon_.Ask("one too many").error,
              FailsWith(absl::StatusCode::kResourceExhausted, "queue is full"));
  EXPECT_EQ(daemon_.Ask("cached").origin, "memory");
  PendingReply joined = daemon_.Submit("queued");
  compiler_.Resume();
  EXPECT_THAT(joined.Get().error, IsOk());
  EXPECT_THAT(daemon_.Ask("one too many").error, IsOk());
}

TEST_F(DispatcherTest, ADigestAloneIsCompiledIfTheDaemonHasItsInput) {
  EXPECT_THAT(daemon_.Ask("a", {.sends_input = false}).error,
              FailsWith(absl::StatusCode::kNotFound, "send it"));
  daemon_.Ask("a");
  EXPECT_EQ(daemon_.Ask("a", {.define = "X", .sends_input = false}).code, Optimised("a"));
  daemon_.core().local->PutUpload(Digest::Of("b"), "b");
  EXPECT_EQ(daemon_.Ask("b", {.sends_input = false}).code, Optimised("b"));
}

TEST_F(DispatcherTest, AWaiterWhoJoinsBringsTheInputThatTheFirstLacked) {
  const PendingReply first = OccupyWorker();
  PendingReply by_digest = daemon_.Submit("a", {.sends_input = false});
  const PendingReply with_input = daemon_.Submit("a");
  compiler_.Resume();
  EXPECT_EQ(by_digest.Get().code, Optimised("a"));
}

TEST_F(DispatcherTest, ARefusalIsRememberedAndAPassingFaultIsNot) {
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(daemon_.Ask("invalid").error,
                FailsWith(absl::StatusCode::kInvalidArgument, "not valid"));
  EXPECT_EQ(daemon_.core().Stats().compiles(), 1);

  compiler_.deaths_to_come = 2;
  EXPECT_THAT(daemon_.Ask("a").error, FailsWith(absl::StatusCode::kUnavailable, "killed"));
  compiler_.deaths_to_come = 1;
  EXPECT_EQ(daemon_.Ask("a").code, Optimised("a"));
}

TEST_F(DispatcherTest, WhatIsTooNewGoesToTheNewerToolchainUnlessTheRequestNamesOne) {
  compiler_.Pause();
  PendingReply by_default = daemon_.Submit("too-new");
  PendingReply insisting = daemon_.Submit("too-new", {.toolchain = "linked"});
  compiler_.Resume();
  EXPECT_EQ(by_default.Get().shader.report().toolchain(), "newer");
  EXPECT_THAT(insisting.Get().error, FailsWith(absl::StatusCode::kUnimplemented, "too new"));
  EXPECT_EQ(daemon_.Ask("too-new").origin, "memory");
}

TEST_F(DispatcherTest, AToolchainThatIsGoneStillServesWhatItMadeAndMakesNoMore) {
  const Asking by_fingerprint{.toolchain = daemon_.core().tools.toolchains[0].fingerprint()};
  daemon_.Ask("a");
  daemon_.Ask("unchecked", {kOff});
  daemon_.options.tools_version = "2";
  daemon_.Restart();
  EXPECT_EQ(daemon_.Ask("a", by_fingerprint).origin, "disk");
  for (const char* shader : {"b", "unchecked"})
    EXPECT_THAT(daemon_.Ask(shader, by_fingerprint).error,
                FailsWith(absl::StatusCode::kFailedPrecondition, "no longer has that toolchain"));
}

TEST_F(DispatcherTest, AnEntryThatIsPurgedDuringItsProofIsMadeAnew) {
  const Digest key = daemon_.Ask("a", {kOff}).key();
  compiler_.Pause();
  PendingReply pending = daemon_.Submit("a");
  compiler_.AwaitPaused();
  EXPECT_EQ(daemon_.PurgeKey(key)->purged(), 1);
  compiler_.Resume();
  EXPECT_EQ(pending.Get().origin, "purged");
  EXPECT_EQ(compiler_.optimised, 2);
}

TEST_F(DispatcherTest, AResultThatALimitShapedIsServedAndThenMadeAgainWhenIdle) {
  for (const std::string& input : {std::string("slow"), SourceOf("slow too")}) {
    daemon_.options.retries_provisional = false;
    daemon_.Restart();
    EXPECT_TRUE(daemon_.Ask(input).shader.provisional());
    EXPECT_EQ(daemon_.Ask(input).origin, "memory");

    daemon_.options.retries_provisional = true;
    daemon_.Restart();
    Await("the second try", [&] { return !daemon_.Ask(input).shader.provisional(); });
    EXPECT_EQ(daemon_.Ask(input).shader.verdict(), v1::VERDICT_VERIFIED);
  }
  EXPECT_EQ(compiler_.optimised, 4);
}

TEST_F(DispatcherTest, ASecondTryGivesWayToAMissAndComesAgain) {
  daemon_.Ask("slow");
  daemon_.options.retries_provisional = true;
  daemon_.Restart();
  compiler_.Pause();
  daemon_.Ask("slow");
  compiler_.AwaitPaused();
  PendingReply miss = daemon_.Submit("urgent");
  Await("the miss", [&] { return daemon_.core().Stats().queued() == 0; });
  compiler_.Resume();
  miss.Get();
  Await("the second try", [&] { return compiler_.optimised == 3; });
  EXPECT_THAT(compiler_.inputs(), ElementsAre("slow", "urgent", "slow"));
}

TEST_F(DispatcherTest, AShaderThatFailsItsRequiredSmokeTestIsAnsweredWithItsReference) {
  const Reply reply = daemon_.Ask("crashes-driver", {kRequired});
  EXPECT_EQ(reply.code, Reference("crashes-driver"));
  EXPECT_EQ(reply.shader.evidence().smoke_test(), v1::SMOKE_TEST_FAILED);
  EXPECT_EQ(reply.origin, "new_shader");
  ASSERT_EQ(daemon_.Log().size(), 1);
  EXPECT_EQ(NameOf(daemon_.Log()[0].wrong()), Digest::Of(Optimised("crashes-driver")));
}

TEST_F(DispatcherTest, AFailureIsNotTheAnswerToARequestThatCameAfterTheWorkBegan) {
  compiler_.deaths_to_come = 2;
  PendingReply first = OccupyWorker();
  PendingReply late = daemon_.Submit("first");
  compiler_.Resume();
  EXPECT_THAT(first.Get().error, FailsWith(absl::StatusCode::kUnavailable, "killed"));
  EXPECT_EQ(late.Get().code, Optimised("first"));
}

TEST_F(DispatcherTest, WhileTheDeviceIsLostRequiredGetsTheReferenceProvisionally) {
  compiler_.device_is_lost = true;
  const Reply reply = daemon_.Ask("a", {kRequired});
  EXPECT_EQ(reply.code, Reference("a"));
  EXPECT_TRUE(reply.shader.provisional());
  EXPECT_THAT(reply.shader.reason(), HasSubstr("the device was lost"));
  EXPECT_EQ(daemon_.Ask("a").code, Optimised("a"));

  compiler_.device_is_lost = false;
  EXPECT_EQ(daemon_.Ask("a", {kRequired}).code, Optimised("a"));
}

TEST_F(DispatcherTest, AnEngineTakesAFarmsSmokeTestOutOfTheBackgroundQueue) {
  std::promise<void> release;
  ASSERT_THAT(
      daemon_.core().pools.background.Submit(
          Priority::kEngine, 0, [done = release.get_future().share()](Worker&) { done.wait(); }),
      IsOk());
  PendingReply by_farm = daemon_.Submit("a", {.verify = kRequired, .is_farm = true});
  Await("its smoke test to queue", [&] { return daemon_.core().Stats().device_jobs() == 2; });
  EXPECT_EQ(daemon_.Ask("a", {kRequired}).shader.evidence().smoke_test(), v1::SMOKE_TEST_PASSED);
  EXPECT_THAT(by_farm.Get().error, IsOk());
  release.set_value();
  EXPECT_EQ(compiler_.smoke_tests, 1);
}

TEST_F(DispatcherTest, RequiredFailsAtOnceWithoutADevice) {
  daemon_.options.device = "";
  daemon_.Restart();
  EXPECT_THAT(daemon_.Ask("a", {kRequired}).error,
              FailsWith(absl::StatusCode::kFailedPrecondition, "no Vulkan device"));
  EXPECT_EQ(daemon_.Ask("a").shader.evidence().smoke_test(), v1::SMOKE_TEST_NO_DEVICE);
}

TEST_F(DispatcherTest, ManyThreadsThatAskAtOnceEachGetOneRightAnswerFromOneCompileAKey) {
  daemon_.options.workers = 3;
  daemon_.Restart();
  const std::vector<std::string> shaders = NumberedTexts(0, 30);
  {
    std::vector<std::jthread> clients;
    clients.reserve(6);
    for (unsigned seed = 0; seed < 6; ++seed) {
      clients.emplace_back([&, random = std::mt19937(seed)]() mutable {
        for (int i = 0; i < 100; ++i) {
          const std::string& shader = shaders[random() % shaders.size()];
          PendingReply pending = daemon_.Submit(
              shader, {.verify = std::array{kOff, kBestEffort, kRequired}.at(random() % 3),
                       .is_farm = random() % 2 == 0});
          if (random() % 4 > 0) {
            EXPECT_EQ(pending.Get().code, Optimised(shader));
          }
          if (random() % 8 == 0) daemon_.core().dispatcher.DropAbandoned();
        }
      });
    }
  }
  const std::vector<std::string> compiled = compiler_.inputs();
  EXPECT_EQ(std::set(compiled.begin(), compiled.end()).size(), compiled.size());
}

}  // namespace
}  // namespace shadercache::testing
