// Several daemons with one bucket: what they share, and what must never come back.

#include <deque>

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class FleetTest : public ::testing::Test {
 protected:
  TestDaemon& AddDaemon(TestDaemon::Options options = {}) {
    options.bucket = &bucket_;
    options.lines_per_checkpoint = lines_per_checkpoint_;
    return daemons_.emplace_back(std::move(options));
  }

  static void SetAway(TestDaemon& daemon, bool is_away) {
    daemon.link.is_away = is_away;
    daemon.Sync();
  }

  static std::string LinkOf(const TestDaemon& daemon) {
    const v1::Link link = daemon.core().Stats().shared_tier().link();
    return link.up() ? "up" : link.reason();
  }

  // Has a daemon make the shaders, and waits until the bucket has them.
  static void Share(const TestDaemon& daemon, const std::vector<std::string>& shaders,
                    const Asking& how = {}) {
    for (const std::string& shader : shaders) daemon.Ask(shader, how);
    daemon.Sync();
  }

  // How many of them a daemon that joins now would not have to compile.
  size_t CountShared(const std::vector<std::string>& shaders) {
    const TestDaemon newcomer({.bucket = &bucket_});
    return newcomer.Prewarm(shaders, "dry_run: true").cached();
  }

  uint64_t lines_per_checkpoint_ = 256;
  MemoryBucket bucket_;
  std::deque<TestDaemon> daemons_;
};

TEST_F(FleetTest, WhatOneDaemonCompilesAnotherServesByItsDigestAlone) {
  Share(AddDaemon(), {"a", SourceOf("b"), "invalid"});
  const TestDaemon& second = AddDaemon();
  for (const std::string& input : {std::string("a"), SourceOf("b")})
    EXPECT_EQ(second.Ask(input, {.sends_input = false}).origin, "shared");
  EXPECT_EQ(second.Ask("b").origin, "memory");
  EXPECT_THAT(second.Ask("invalid", {.sends_input = false}).error,
              FailsWith(absl::StatusCode::kInvalidArgument, ""));
  EXPECT_EQ(second.core().Stats().compiles(), 0);
  EXPECT_EQ(second.core().Stats().shared_tier().backlog(), 0);
}

TEST_F(FleetTest, ResultsGoUpByThemselves) {
  AddDaemon().Ask(SourceOf("a"));
  Await("the uploads", [&] { return bucket_.Names("v1/entries/").size() == 2; });
  EXPECT_EQ(bucket_.Names("v1/inputs/").size(), 2);
}

TEST_F(FleetTest, AnInputFromTheBucketIsCompiledWithOtherOptions) {
  Share(AddDaemon(), {"a"});
  EXPECT_EQ(AddDaemon().Ask("a", {.define = "X", .sends_input = false}).code, Optimised("a"));
}

TEST_F(FleetTest, AnEditedSourceFindsItsSpirvInTheBucket) {
  Share(AddDaemon(), {SourceOf("a")});
  const TestDaemon& second = AddDaemon();
  EXPECT_EQ(second.Ask(SourceOf("a", "edited")).code, Optimised("a"));
  EXPECT_EQ(second.compiler.optimised, 0);
}

TEST_F(FleetTest, AnAliasWhoseTargetHasLeftTheBucketIsAMiss) {
  const TestDaemon& first = AddDaemon();
  Share(first, {SourceOf("a")});
  bucket_.Erase("v1/entries/" + first.RequestFor("a").key.hex());
  EXPECT_EQ(AddDaemon().Ask(SourceOf("a")).origin, "new_shader");
}

TEST_F(FleetTest, AProofAndASmokeTestAreAddedWithoutOptimisingAndShared) {
  Share(AddDaemon(), {"a"}, {kOff});
  const TestDaemon& checker = AddDaemon({.device = "gpu"});
  Share(checker, {"a"}, {kRequired});
  EXPECT_EQ(checker.compiler.optimised, 0);

  EXPECT_EQ(daemons_[0].Ask("a").shader.evidence().smoke_test(), v1::SMOKE_TEST_PASSED);
  EXPECT_EQ(daemons_[0].compiler.proved_later, 0);
}

TEST_F(FleetTest, WithoutTheBucketADaemonWorksAloneAndItsBacklogSurvivesARestart) {
  TestDaemon& daemon = AddDaemon();
  SetAway(daemon, true);
  EXPECT_EQ(LinkOf(daemon), "it does not answer");
  Share(daemon, {"a", "b"});
  EXPECT_EQ(daemon.core().Stats().shared_tier().backlog(), 2);
  EXPECT_TRUE(daemon.core().remote->is_behind());

  daemon.Stop();
  daemon.link.is_away = false;
  daemon.Start();
  Await("the backlog", [&] { return daemon.core().Stats().shared_tier().backlog() == 0; });
  EXPECT_EQ(CountShared({"a", "b"}), 2);
}

TEST_F(FleetTest, OneRefusedObjectLeavesTheRestOfTheBucketInUse) {
  const TestDaemon& daemon = AddDaemon();
  bucket_.Refuse("v1/entries/" + daemon.RequestFor("refused").key.hex());
  Share(daemon, {"refused", "a"});
  EXPECT_EQ(LinkOf(daemon), "up");
  EXPECT_EQ(daemon.core().Stats().shared_tier().backlog(), 1);
  EXPECT_EQ(CountShared({"refused", "a"}), 1);

  bucket_.Refuse("");
  daemon.Sync();
  EXPECT_EQ(CountShared({"refused", "a"}), 2);
}

TEST_F(FleetTest, ABucketWhoseLogIsRefusedOrThatIgnoresConditionsIsNotUsed) {
  bucket_.Refuse("v1/log/");
  EXPECT_EQ(LinkOf(AddDaemon()), "it answers 403");
  bucket_.Refuse("");
  bucket_.ignores_conditions = true;
  EXPECT_THAT(LinkOf(AddDaemon()), HasSubstr("If-None-Match"));
}

TEST_F(FleetTest, ADamagedObjectIsAMissAndIsMended) {
  Share(AddDaemon(), {"a"});
  bucket_.Set("v1/entries/" + bucket_.Names("v1/entries/").at(0), "noise");
  const TestDaemon& second = AddDaemon();
  Share(second, {"a"});
  EXPECT_EQ(second.compiler.optimised, 1);
  EXPECT_GE(second.core().Stats().shared_tier().damaged(), 1);
  EXPECT_EQ(CountShared({"a"}), 1);
}

TEST_F(FleetTest, ABanReachesEveryDaemonItsClientsAndWhatTheBucketStillHolds) {
  TestDaemon& blind = AddDaemon();
  Share(blind, {"crashes-driver"});
  Share(blind, {"crashes-driver"}, {.define = "OTHER"});
  Share(AddDaemon({.device = "gpu"}), {"crashes-driver"}, {kRequired});

  blind.Sync();
  EXPECT_EQ(NameOf(blind.Log().at(0).wrong()), Digest::Of(Optimised("crashes-driver")));
  EXPECT_EQ(blind.Ask("crashes-driver").code, Reference("crashes-driver"));
  EXPECT_EQ(AddDaemon().Ask("crashes-driver", {.define = "OTHER"}).code,
            Reference("crashes-driver"));
  EXPECT_EQ(bucket_.Names("v1/log/").size(), 1);

  // Even once it has left the fleet, whose log would remind it.
  blind.options.bucket = nullptr;
  blind.Restart();
  EXPECT_EQ(blind.Ask("crashes-driver", {.define = "NEW"}).code, Reference("crashes-driver"));
}

TEST_F(FleetTest, ABanThatWasFoundWithoutTheBucketIsSentAfterARestart) {
  TestDaemon& finder = AddDaemon({.device = "gpu"});
  SetAway(finder, true);
  const Reply wrong = finder.Ban("miscompiled");
  finder.Stop();
  finder.link.is_away = false;
  finder.Start();
  EXPECT_NE(AddDaemon().Ask("miscompiled", {.verify = kOff, .define = "X"}).code, wrong.code);
}

TEST_F(FleetTest, ADaemonThatJoinsBringsItsEntriesPinsAndBans) {
  TestDaemon veteran({.device = "gpu"});
  veteran.Prewarm({"a", "b"}, "pin: '1.0'");
  const Reply wrong = veteran.Ban("miscompiled");
  veteran.options.bucket = &bucket_;
  veteran.Restart();
  veteran.Sync();

  const TestDaemon& other = AddDaemon();
  EXPECT_EQ(CountShared({"a", "b"}), 2);
  EXPECT_EQ(other.core().data.pins().List().at(0).shaders(), 2);
  EXPECT_TRUE(other.core().data.revocations().IsBanned(Digest::Of(wrong.code)));
}

TEST_F(FleetTest, AnEmptiedBucketIsFilledAgain) {
  TestDaemon& daemon = AddDaemon({.device = "gpu"});
  const Reply wrong = daemon.Ban("miscompiled");
  Share(daemon, {"a"});
  bucket_.Erase("");
  daemon.Sync();
  EXPECT_EQ(CountShared({"a"}), 1);
  EXPECT_TRUE(AddDaemon().core().data.revocations().IsBanned(Digest::Of(wrong.code)));
}

TEST_F(FleetTest, APurgeReachesADaemonThatWasAwayAndItsBacklog) {
  TestDaemon& away = AddDaemon();
  Share(away, {"uploaded"});
  SetAway(away, true);
  Share(away, {"waiting"});
  const TestDaemon& other = AddDaemon();
  EXPECT_EQ(other.Purge("all: true dry_run: true")->in_shared_tier(), 1);
  EXPECT_EQ(other.Purge("all: true")->in_shared_tier(), 1);

  SetAway(away, false);
  EXPECT_EQ(away.core().Stats().entries(), 0);
  EXPECT_EQ(CountShared({"uploaded", "waiting"}), 0);
  Share(away, {"uploaded", "waiting"});
  EXPECT_EQ(CountShared({"uploaded", "waiting"}), 2);
}

TEST_F(FleetTest, APurgeMadeWithoutTheBucketHoldsThoughTheObjectsAreStillThere) {
  TestDaemon& first = AddDaemon();
  Share(AddDaemon(), {"a", "b"});
  SetAway(first, true);
  EXPECT_TRUE(first.Purge("all: true")->shared_tier_is_away());
  SetAway(first, false);
  EXPECT_EQ(bucket_.Names("v1/entries/").size(), 2);
  EXPECT_EQ(CountShared({"a", "b"}), 0);
  // Nor does a later pin bring them back.
  EXPECT_EQ(first.Prewarm({"a", "b"}, "pin: '1.0'").compiled(), 2);
  EXPECT_EQ(first.compiler.optimised, 2);
}

TEST_F(FleetTest, APurgeByKeyFindsASourceAndItsSpirvThoughTheDaemonAskedHasNeither) {
  const TestDaemon& maker = AddDaemon();
  const Digest key = maker.Ask(SourceOf("a")).key();
  maker.Sync();
  const v1::PurgeCounts counts = AddDaemon().PurgeKey(key).value();
  EXPECT_EQ(counts.in_shared_tier(), 2);
  EXPECT_THAT(counts.unknown_keys(), ::testing::IsEmpty());
  maker.Sync();
  EXPECT_EQ(maker.core().Stats().entries(), 0);
  EXPECT_THAT(bucket_.Names("v1/keys/"), ::testing::IsEmpty());
}

TEST_F(FleetTest, APurgeByKeyReachesTheClientsOfADaemonThatHasNoSuchEntry) {
  const TestDaemon& other = AddDaemon();
  const TestDaemon& maker = AddDaemon();
  ASSERT_THAT(maker.PurgeKey(maker.Ask("a").key()), IsOk());
  other.Sync();
  EXPECT_EQ(other.Log().at(0).request_id(), other.RequestFor("a").request_id.bytes());
  EXPECT_EQ(maker.Log().size(), 1);

  Share(maker, {"a"});
  EXPECT_EQ(other.Ask("a").origin, "shared");
  EXPECT_EQ(other.Ask("a").origin, "memory");
}

TEST_F(FleetTest, APinOnOneDaemonHoldsAgainstAPurgeOnAnotherAndALaterRemovalTakesNothing) {
  const TestDaemon& first = AddDaemon();
  const TestDaemon& second = AddDaemon();
  Share(second, {"pinned", "loose"}, {.project = "other"});
  first.Prewarm({"pinned"}, "project: 'game' pin: '1.0'");
  first.Sync();
  EXPECT_EQ(second.Purge("project: 'other'")->in_shared_tier(), 1);

  ASSERT_THAT(second.core().data.pins().Remove("game", "1.0", Origin::kThisDaemon), IsOk());
  second.Sync();
  first.Sync();
  EXPECT_THAT(first.core().data.pins().List(), ::testing::IsEmpty());
  EXPECT_EQ(CountShared({"pinned", "loose"}), 1);
}

TEST_F(FleetTest, ALogThatLacksALineOrHasOneFromANewerDaemonIsNotUsed) {
  const TestDaemon& first = AddDaemon();
  for (int line = 0; line < 2; ++line) ASSERT_THAT(first.Purge("all: true"), IsOk());
  bucket_.Erase("v1/log/00000000000000000001");
  EXPECT_THAT(LinkOf(AddDaemon()), HasSubstr("01 is missing"));

  bucket_.Set("v1/log/00000000000000000003", std::string("\x7a\0", 2));
  first.Sync();
  EXPECT_THAT(LinkOf(first), HasSubstr("newer daemon"));
}

TEST_F(FleetTest, ADaemonThatHasLostItsJournalGetsBansAndPinsBackFromTheLog) {
  TestDaemon& daemon = AddDaemon({.device = "gpu"});
  const Reply wrong = daemon.Ban("miscompiled");
  daemon.Prewarm({"a"}, "pin: '1.0'");
  daemon.Sync();
  daemon.Stop();
  fs::remove_all(daemon.data());
  daemon.Start();
  EXPECT_TRUE(daemon.core().data.revocations().IsBanned(Digest::Of(wrong.code)));
  EXPECT_TRUE(daemon.core().data.pins().Contains(daemon.RequestFor("a").key));
}

class TrimmedFleetTest : public FleetTest {
 protected:
  TrimmedFleetTest() { lines_per_checkpoint_ = 4; }

  // Each takes two lines of the log.
  static void PinAndUnpin(const TestDaemon& daemon, int times) {
    for (int i = 0; i < times; ++i) {
      daemon.Prewarm({"nightly"}, "pin: 'nightly'");
      daemon.Sync();
      ASSERT_THAT(daemon.core().data.pins().Remove("", "nightly", Origin::kThisDaemon), IsOk());
      daemon.Sync();
    }
  }
};

TEST_F(TrimmedFleetTest, TheLogStaysShortAndANewcomerStillLearnsAllThatHolds) {
  TestDaemon& daemon = AddDaemon({.device = "gpu"});
  const Reply wrong = daemon.Ban("miscompiled");
  daemon.Prewarm({"release"}, "pin: '1.0'");
  Share(daemon, {"purged"});
  SetAway(daemon, true);
  ASSERT_THAT(daemon.PurgeKey(daemon.RequestFor("purged").key), IsOk());
  SetAway(daemon, false);
  PinAndUnpin(daemon, 10);
  EXPECT_LT(bucket_.Names("v1/log/").size(), 8);
  EXPECT_EQ(bucket_.Names("v1/checkpoints/").size(), 1);
  EXPECT_LT(daemon.core().data.journal().List("fleet/replica/").size(), 10);

  const TestDaemon& newcomer = AddDaemon();
  EXPECT_EQ(LinkOf(newcomer), "up");
  EXPECT_EQ(newcomer.core().Stats().shared_tier().log_head(), 23);
  EXPECT_TRUE(newcomer.core().data.revocations().IsBanned(Digest::Of(wrong.code)));
  EXPECT_EQ(newcomer.core().data.pins().List().size(), 1);
  EXPECT_EQ(CountShared({"purged", "release"}), 1);
}

TEST_F(TrimmedFleetTest, ADaemonThatWasAwayForLongCatchesUpAndItsOwnBanIsNotLost) {
  TestDaemon& away = AddDaemon({.device = "gpu"});
  away.Prewarm({"old"}, "pin: 'old'");
  Share(away, {"purged"});
  SetAway(away, true);
  const Reply wrong = away.Ban("miscompiled");

  const TestDaemon& busy = AddDaemon();
  ASSERT_THAT(busy.core().data.pins().Remove("", "old", Origin::kThisDaemon), IsOk());
  ASSERT_THAT(busy.PurgeKey(busy.RequestFor("purged").key), IsOk());
  PinAndUnpin(busy, 8);

  SetAway(away, false);
  busy.Sync();
  EXPECT_THAT(away.core().data.pins().List(), ::testing::IsEmpty());
  EXPECT_FALSE(away.Has("purged"));
  EXPECT_TRUE(busy.core().data.revocations().IsBanned(Digest::Of(wrong.code)));
}

TEST_F(TrimmedFleetTest, DaemonsThatAppendAtOnceLoseNoLine) {
  for (int i = 0; i < 3; ++i) AddDaemon();
  {
    std::vector<std::jthread> threads;
    threads.reserve(daemons_.size());
    for (const TestDaemon& daemon : daemons_) {
      threads.emplace_back([&daemon, id = threads.size()] {
        for (int i = 0; i < 12; ++i) {
          v1::Invalidation ban;
          *ban.mutable_wrong() = DigestProtoOf(absl::StrCat(id, " ", i));
          EXPECT_THAT(daemon.core().data.revocations().Add({ban}, Origin::kThisDaemon), IsOk());
        }
        Await("its outbox", [&] {
          daemon.Sync();
          return !daemon.core().data.outbox().Oldest();
        });
      });
    }
  }
  AddDaemon();
  for (const TestDaemon& daemon : daemons_) {
    daemon.Sync();
    EXPECT_EQ(daemon.Log().size(), 36);
  }
}

}  // namespace
}  // namespace shadercache::testing
