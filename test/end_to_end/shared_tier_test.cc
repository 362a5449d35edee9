// Several daemons with one bucket: what they share, and what must never come back.

#include <set>

#include "storage/access_stats.h"
#include "storage/shared/bucket.h"
#include "test/support/cluster_test.h"
#include "test/support/engine.h"
#include "test/support/small_disk.h"

namespace shadercache::testing {
namespace {

using SharedTierTest = ClusterTest;

TEST_F(SharedTierTest, ThreeDaemonsCompileEachKeyOnceAndAFourthNone) {
  if (!Corpus()) GTEST_SKIP() << "needs SHADERCACHE_CORPUS";
  const auto command = [&](const Daemon& daemon, const std::string& out) {
    Words words = {"compile", "-o", folder_ / out, "--json"};
    for (const fs::path& module : ModulesIn(*Corpus())) words.push_back(module);
    return daemon.Command(words);
  };
  std::set<std::string> inputs;
  for (const fs::path& module : ModulesIn(*Corpus())) inputs.insert(ReadFile(module));
  for (int i = 0; i < 3; ++i) AddDaemon();
  std::deque<Process> clients;
  for (const Daemon& daemon : daemons_)
    clients.emplace_back(command(daemon, "out" + std::to_string(clients.size())));
  for (Process& client : clients)
    EXPECT_EQ(client.Wait().Lines().size(), ModulesIn(*Corpus()).size());
  uint64_t compiles = 0;
  for (const Daemon& daemon : daemons_) {
    AwaitUploads(daemon);
    compiles += daemon.Stats().compiles();
  }
  std::cout << compiles << " compiles of " << inputs.size() << " keys\n";
  EXPECT_GE(compiles, inputs.size());
  EXPECT_LE(compiles, inputs.size() * 101 / 100);

  const Daemon& fourth = AddDaemon();
  Execute(command(fourth, "out3"));
  EXPECT_EQ(fourth.Stats().compiles(), 0);
  EXPECT_EQ(fourth.Stats().misses(), 0);
  EXPECT_EQ(Execute({"diff", "-r", folder_ / "out0", folder_ / "out3"}).status, 0);
}

TEST_F(SharedTierTest, SourceAndDigestsAloneAreFoundAndChecksAreAddedWithoutOptimising) {
  const std::string source =
      WriteFile(folder_ / "a.frag",
                "#version 450\nlayout(location = 0) out float o;\nvoid main() { o = 1; }");
  const Daemon& first = AddDaemon();
  Compile(first, source);
  Compile(first, Shaders("in", 0, 1));
  AwaitUploads(first);
  const Daemon& second = AddDaemon(/*has_device=*/true);
  EXPECT_EQ(Compile(second, source, {"--verify", "off"})["cache"], "hit");
  const shc_digest digest = DigestFor(NumberedShader(0));
  const shc::Result result =
      shc::Client(ClientDesc(second.address()))
          .Get({}, {.struct_size = sizeof(shc_request), .digest = &digest}, kAmple);
  EXPECT_EQ(result->verdict, SHC_VERDICT_VERIFIED) << result->message;
  EXPECT_EQ(second.Json({"reverify", "--wait"})["failed"], 0);
  EXPECT_EQ(second.Stats().compiles(), 0);
}

TEST_F(SharedTierTest, ADaemonWithADeviceSmokeTestsWhatItFetchesAndSharesTheResult) {
  const std::string shaders = Shaders("in", 0, 1);
  const Daemon& maker = AddDaemon();
  Compile(maker, shaders);
  AwaitUploads(maker);
  const Daemon& checker = AddDaemon(/*has_device=*/true);
  EXPECT_EQ(Compile(checker, shaders)["cache"], "hit");
  checker.AwaitChecks();
  AwaitUploads(checker);
  EXPECT_EQ(Compile(AddDaemon(), shaders)["evidence"]["smoke_test"], "passed");
}

TEST_F(SharedTierTest, WithoutS3ADaemonWorksAloneAndItsBacklogSurvivesAKill) {
  const std::string shaders = Shaders("in", 0, 5);
  Daemon& first = AddDaemon();
  LoseS3(first);
  EXPECT_EQ(Compile(first, shaders)["cache"], "miss");
  EXPECT_EQ(Compile(first, shaders)["cache"], "hit");
  EXPECT_EQ(first.Stats().shared_tier().backlog(), 5);
  first.Stop(SIGKILL);
  RegainS3();
  first.Start(Flags(0));
  AwaitUploads(first);
  EXPECT_EQ(AddDaemon().CountCached(shaders), 5);
}

TEST_F(SharedTierTest, ADaemonThatJoinsBringsItsEntriesAndPins) {
  Daemon& veteran = daemons_.emplace_back(Words{"--device", "none"});
  AddDaemon().Json({"purge", "--all", "--force"});
  const uint64_t purged_by = UnixSeconds();
  Await("the next second", [&] { return UnixSeconds() > purged_by; });
  veteran.Json({"pin", "1.0", Shaders("release", 0, 3)});
  veteran.Stop(SIGTERM);
  veteran.Start(Flags(0));
  AwaitUploads(veteran);
  EXPECT_EQ(AddDaemon().CountCached(folder_ / "release"), 3);
  Await("the pin", [&] { return !daemons_[1].Run({"pin", "--list", "--json"}).out.empty(); });
  EXPECT_EQ(daemons_[1].Json({"pin", "--list"})["shaders"], 3);
}

TEST_F(SharedTierTest, ADaemonThatJoinsBringsTheDifferencesThatItHasFound) {
  const std::string shader = CasePath("ssa-lost-update");
  Daemon& veteran = daemons_.emplace_back();
  EXPECT_EQ(Compile(veteran, shader)["verdict"], "fallback");
  veteran.AwaitChecks();
  const Daemon& blind = AddDaemon();
  EXPECT_EQ(Compile(blind, shader, {"--verify", "off"})["verdict"], "skipped");
  veteran.Stop(SIGTERM);
  veteran.Start(Flags(0));
  Await("the withdrawal",
        [&] { return Compile(blind, shader, {"--verify", "off"})["verdict"] == "fallback"; });
}

TEST_F(SharedTierTest, ASourceGoesWithItsSpirvThoughTheDaemonAskedHasNeither) {
  const std::string source = WriteFile(folder_ / "a.frag", "#version 450\nvoid main() {}");
  const Daemon& maker = AddDaemon();
  const std::string key = Compile(maker, source)["key"];
  AwaitUploads(maker);
  EXPECT_EQ(AddDaemon().Json({"purge", key})["in_shared_tier"], 2);
  Await("the purge", [&] { return maker.Stats().entries() == 0; });
}

TEST_F(SharedTierTest, ALogThatLacksALineIsNotUsed) {
  const Daemon& first = AddDaemon();
  for (int line = 0; line < 2; ++line) first.Json({"purge", "--all"});
  ASSERT_THAT(Bucket(ClusterServers::Address()).Delete("v1/log/00000000000000000001"), IsOk());
  EXPECT_THAT(AddDaemon().Stats().shared_tier().link().reason(), HasSubstr("01 is missing"));
}

TEST_F(SharedTierTest, ADamagedObjectIsAMissAndIsMended) {
  const std::string shader = Shaders("in", 0, 1);
  const std::string key = Compile(AddDaemon(), shader)["key"];
  AwaitUploads(daemons_[0]);
  ASSERT_THAT(Bucket(ClusterServers::Address(ClusterServers::BucketName() + "/v1"))
                  .Put("entries/" + key, "noise"),
              IsOk());
  EXPECT_EQ(Compile(AddDaemon(), shader)["cache"], "miss");
  EXPECT_GE(daemons_[1].Stats().shared_tier().damaged(), 1);
  AwaitUploads(daemons_[1]);
  EXPECT_EQ(Compile(AddDaemon(), shader)["cache"], "hit");
}

TEST_F(SharedTierTest, APurgeReachesADaemonThatWasAwayAndItsBacklog) {
  const std::string shaders = Shaders("in", 0, 4);
  Daemon& away = AddDaemon();
  Compile(away, Shaders("uploaded", 0, 2));
  AwaitUploads(away);
  LoseS3(away);
  Compile(away, shaders);
  away.Stop(SIGKILL);
  RegainS3();
  const Daemon& other = AddDaemon();
  EXPECT_EQ(other.Json({"purge", "--all", "--dry-run"})["in_shared_tier"], 2);
  EXPECT_EQ(other.Json({"purge", "--all"})["in_shared_tier"], 2);
  away.Start(Flags(0));
  EXPECT_EQ(away.CountCached(shaders), 0);
  AwaitUploads(away);
  EXPECT_EQ(other.CountCached(shaders), 0);

  Compile(away, shaders);
  AwaitUploads(away);
  EXPECT_EQ(AddDaemon().CountCached(shaders), 4);
}

TEST_F(SharedTierTest, APurgeMadeWithoutS3HoldsThoughTheObjectsAreStillThere) {
  const std::string shaders = Shaders("in", 0, 2);
  const Daemon& first = AddDaemon();
  first.Json({"pin", "1.0", Shaders("release", 2, 1)});
  // Any earlier, and it could take that shader and keep the pinned entry.
  const Daemon& second = AddDaemon();
  Compile(second, shaders);
  AwaitUploads(first);
  AwaitUploads(second);
  LoseS3(first);
  EXPECT_EQ(first.Json({"purge", "--all"})["shared_tier_is_away"], true);
  RegainS3();
  Await("the purge", [&] { return second.Stats().entries() == 0; });
  EXPECT_EQ(Bucket(ClusterServers::Address()).List("v1/entries/", "")->size(), 3);
  EXPECT_EQ(AddDaemon().CountCached(shaders), 0);
  EXPECT_EQ(first.Json({"pin", "1.0", shaders})["compiled"], 2);
}

TEST_F(SharedTierTest, APinOnOneDaemonHoldsAgainstAPurgeOnAnother) {
  const std::string release = Shaders("release", 0, 2);
  const Daemon& first = AddDaemon();
  const Daemon& second = AddDaemon();
  Compile(second, Shaders("all", 0, 3), {"--project", "other"});
  AwaitUploads(second);
  first.Json({"pin", "1.0", release, "--project", "game"});
  Await("the pin", [&] { return !second.Run({"pin", "--list", "--json"}).out.empty(); });
  EXPECT_EQ(second.Json({"purge", "--project", "other"})["in_shared_tier"], 1);
  EXPECT_EQ(AddDaemon().CountCached(folder_ / "all"), 2);
  second.Json({"pin", "1.0", "--remove", "--project", "game"});
  Await("its removal", [&] { return first.Run({"pin", "--list", "--json"}).out.empty(); });
  EXPECT_EQ(AddDaemon().CountCached(release), 2);
}

TEST_F(SharedTierTest, AShaderThatOneDeviceFoundWrongIsServedByNoDaemonAgain) {
  const std::string shader = CasePath("ssa-lost-update");
  const std::string out = folder_ / "out/original.spv";
  Daemon& blind = AddDaemon();
  EXPECT_EQ(Compile(blind, shader, {"--verify", "off"})["verdict"], "skipped");
  const std::string wrong = ReadFile(out);
  AwaitUploads(blind);
  blind.Stop(SIGTERM);
  const Daemon& sighted = AddDaemon(/*has_device=*/true);
  EXPECT_EQ(Compile(sighted, shader)["culprit"], "ssa-rewrite");
  sighted.AwaitChecks();
  AwaitUploads(sighted);
  Await("the withdrawal", [&] { return sighted.Stats().shared_tier().log_head() > 0; });

  blind.Start(Flags(0));
  EXPECT_EQ(AdminClient(blind.address()).Invalidations()->invalidations(0).wrong().sha256(),
            Digest::Of(wrong).bytes());
  EXPECT_EQ(Compile(blind, shader, {"--verify", "off"})["culprit"], "ssa-rewrite");
  // Not even when it has to optimise it again, unchecked.
  blind.Json({"purge", "--all"});
  EXPECT_EQ(Compile(blind, shader, {"--verify", "off"})["verdict"], "fallback");
  EXPECT_EQ(blind.Stats().compiles(), 1);
  EXPECT_NE(ReadFile(out), wrong);
  // Nor once it has left the fleet, whose log would remind it.
  blind.Json({"purge", "--all"});
  blind.Stop(SIGKILL);
  blind.Start({"--device", "none"});
  EXPECT_EQ(Compile(blind, shader, {"--verify", "off"})["verdict"], "fallback");
  EXPECT_NE(ReadFile(out), wrong);
}

TEST_F(SharedTierTest, ADaemonWithAFullDiskDoesNotFetchBackWhatItFoundWrong) {
  const std::string source = SOURCE_DIR "/client/examples/shaders/record_scan.comp";
  const std::string edited = WriteFile(folder_ / "edited.comp", ReadFile(source) + "// Edited.");
  const std::string out = folder_ / "out/record_scan.comp.spv";
  Daemon& daemon = AddDaemon();
  daemon.Stop(SIGTERM);
  daemon.Start(Flags(0, /*has_device=*/true), kOnASmallDisk);
  Compile(daemon, source, {"--verify", "off"});
  const std::string wrong = ReadFile(out);
  AwaitUploads(daemon);
  FillDisk(daemon);
  ASSERT_EQ(Compile(daemon, edited)["verdict"], "fallback");
  Compile(daemon, source, {"--verify", "off"});
  EXPECT_NE(ReadFile(out), wrong);
}

TEST_F(SharedTierTest, ADaemonWithAFullDiskStillFollowsTheLog) {
  const std::string shader = CasePath("ssa-lost-update");
  const std::string pack = folder_ / "game.pack";
  Daemon& full = AddDaemon();
  full.Stop(SIGTERM);
  full.Start(Flags(0), kOnASmallDisk);
  ASSERT_EQ(full.Run({"pack", shader, "-o", pack, "--verify", "off"}).status, 0);
  AwaitUploads(full);
  FillDisk(full);
  const Daemon& sighted = AddDaemon(/*has_device=*/true);
  sighted.Json({"purge", "--project", "another"});
  Compile(sighted, shader);

  Await("the withdrawal",
        [&] { return Compile(full, shader, {"--verify", "off"})["verdict"] == "fallback"; });
  EXPECT_EQ(full.Run({"pack", "--check", pack}).status, 1);
}

TEST_F(SharedTierTest, WorkersGetNoSecrets) {
  const Daemon& daemon = AddDaemon();
  Compile(daemon, Shaders("in", 0, 1));
  EXPECT_THAT(
      ReadFile("/proc/" + std::to_string(ChildrenOf(daemon.process().pid()).at(0)) + "/environ"),
      ::testing::AllOf(HasSubstr("AWS_ACCESS_KEY_ID"), Not(HasSubstr("tester-secret")),
                       Not(HasSubstr(ClusterServers::kValkeyPassword))));
}

}  // namespace
}  // namespace shadercache::testing
