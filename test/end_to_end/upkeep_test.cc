// `purge` and `pin`.

#include "test/support/engine.h"
#include "test/support/farm_test.h"

namespace shadercache::testing {
namespace {

class UpkeepTest : public FarmTest {
 protected:
  // As "purged/shared/pinned".
  std::string Purge(Words filters) const {
    filters.insert(filters.begin(), "purge");
    nlohmann::json counts = daemon_.Json(filters);
    return counts["purged"].dump() + "/" + counts["shared"].dump() + "/" + counts["pinned"].dump();
  }
  std::string KeyOf(const std::string& path) const {
    return daemon_.Json({"compile", path, "-o", folder_ / "one.spv"})["key"];
  }
};

TEST_F(UpkeepTest, APurgedKeyGoesFromMemoryDiskAndEnginesCaches) {
  const std::string shaders = Shaders("in", 0, 2);
  const std::string code = NumberedShader(0);
  const std::string local = folder_ / "local";
  const shc::Client engine(ClientDesc(daemon_.address(), local.c_str()));
  engine.Get({}, RequestFor(code), kAmple);
  Compile(shaders);
  const std::string key = KeyOf(shaders + "/0.spv");
  EXPECT_EQ(Purge({key, "--dry-run"}), "1/0/0");
  EXPECT_EQ(daemon_.CountCached(shaders), 2);
  EXPECT_EQ(Purge({key}), "1/0/0");
  EXPECT_EQ(daemon_.CountCached(shaders), 1);
  ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
  EXPECT_EQ(engine.Get({}, RequestFor(code), kAmple)->origin, SHC_ORIGIN_COMPILED);
}

TEST_F(UpkeepTest, AKeyIsPurgedAsListPrintsItAndAnUnknownOnePurgesNothing) {
  const std::string shaders = Shaders("in", 0, 2);
  Compile(shaders);
  const std::string start = KeyOf(shaders + "/0.spv").substr(0, 12);
  EXPECT_THAT(daemon_.Run({"list"}).out, HasSubstr("  " + start + "  "));
  const Exit unknown = daemon_.Run({"purge", start, "0123456789ab", "--no-project"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.err, HasSubstr("no stored shader's key starts with 0123456789ab"));
  EXPECT_EQ(Purge({start}), "1/0/0");
  EXPECT_EQ(daemon_.CountCached(shaders), 1);
}

TEST_F(UpkeepTest, AKeyThatWasEvictedIsStillWithdrawnFromEnginesAndPacks) {
  Restart({"--max-size", "160KiB"});
  const std::string shader = Shaders("in", 0, 1) + "/0.spv";
  const std::string code = NumberedShader(0);
  const std::string local = folder_ / "local";
  const std::string pack = folder_ / "game.pack";
  const shc::Client engine(ClientDesc(daemon_.address(), local.c_str()));
  engine.Get({}, RequestFor(code), kAmple);
  ASSERT_EQ(daemon_.Run({"pack", shader, "-o", pack}).status, 0);
  const std::string key = KeyOf(shader);
  Compile(Shaders("flood", 100, 70));
  ASSERT_EQ(daemon_.CountCached(shader), 0);

  EXPECT_EQ(Purge({key}), "1/0/0");
  EXPECT_EQ(daemon_.Run({"pack", "--check", pack}).status, 1);
  ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
  EXPECT_EQ(engine.Get({}, RequestFor(code), kAmple)->origin, SHC_ORIGIN_COMPILED);
  EXPECT_EQ(daemon_.Run({"purge", std::string(64, 'a')}).status, 1);
}

TEST_F(UpkeepTest, ASourceGoesWithItsSpirvAndAllThatShareIt) {
  const std::string text = "#version 450\nvoid main() {}\n";
  KeyOf(WriteFile(folder_ / "twin.frag", text + "// Edited."));
  EXPECT_EQ(Purge({"--key", KeyOf(WriteFile(folder_ / "a.frag", text))}), "3/0/0");
}

TEST_F(UpkeepTest, AnEntryThatIsPurgedDuringItsProofIsMadeAnew) {
  const Daemon daemon({"--workers", "1", "--verify-time-limit", "600"});
  Words compile = {"compile", Shaders("in", 0, 1), "-o", folder_ / "out", "--verify", "off"};
  const std::string key = daemon.Json(compile)["key"];
  daemon.SignalWorker(SIGSTOP);
  compile.back() = "required";
  Process checking(daemon.Command(compile));
  Await("the check", [&] { return daemon.Stats().running() == 1; });
  EXPECT_EQ(daemon.Json({"purge", key})["purged"], 1);
  daemon.SignalWorker(SIGCONT);
  EXPECT_EQ(checking.Wait().status, 0);
  EXPECT_EQ(daemon.Stats().compiles(), 2);
}

TEST_F(UpkeepTest, AnEntryGoesWithTheLastProjectThatUsesIt) {
  Compile(Shaders("a", 0, 3), {"--project", "a"});
  daemon_.Json({"prewarm", Shaders("b", 2, 3), "--project", "b"});
  EXPECT_EQ(Purge({"--project", "a"}), "2/1/0");
  EXPECT_EQ(Purge({"--project", "a"}), "0/0/0");
  Compile(Shaders("nobody's", 9, 1));
  EXPECT_EQ(Purge({"--no-project"}), "1/0/0");
  EXPECT_EQ(Purge({"--project", "b"}), "3/0/0");
}

TEST_F(UpkeepTest, AnEntryMustMatchEveryFilter) {
  const std::string shaders = Shaders("in", 0, 2);
  WriteFile(shaders + "/bad.spv", "text");
  daemon_.Run({"prewarm", shaders});
  EXPECT_EQ(Purge({"--older-than", "1h"}), "0/0/0");
  EXPECT_EQ(Purge({"--toolchain", std::string(64, 'a')}), "0/0/0");
  EXPECT_EQ(Purge({"--toolchain", "linked", "--verdict", "skipped,refused"}), "1/0/0");
  Await("their age", [&] { return Purge({"--older-than", "1s", "--dry-run"}) == "2/0/0"; });
  EXPECT_EQ(Purge({"--verdict", "verified"}), "2/0/0");
}

TEST_F(UpkeepTest, ASlipPurgesNothing) {
  Compile(Shaders("in", 0, 1));
  for (const Words& slip :
       {Words{"purge"}, Words{"purge", "--force"}, Words{"purge", "--toolchain", ""},
        Words{"purge", "--project", ""}, Words{"purge", "--older-than", "0s"},
        Words{"purge", "--older-than", "30"}, Words{"purge", "abc"}})
    EXPECT_EQ(daemon_.Run(slip).status, 2) << slip.back();
  EXPECT_EQ(daemon_.Run({"purge", "--toolchain", "linkd"}).status, 1);
  EXPECT_EQ(daemon_.Stats().entries(), 1);
}

TEST_F(UpkeepTest, OnlyAPurgeByKeyFaultsAPackAndUntilItIsMadeAgain) {
  const std::string shaders = Shaders("in", 0, 3);
  const std::string pack = folder_ / "game.pack";
  Compile(shaders + "/0.spv", {"--project", "old"});
  Purge({"--project", "old"});
  ASSERT_EQ(daemon_.Run({"pack", shaders, "-o", pack}).status, 0);
  Purge({KeyOf(shaders + "/1.spv")});
  EXPECT_THAT(daemon_.Run({"pack", "--check", pack}).out,
              ::testing::StartsWith("1.spv: withdrawn: it was purged\n1 of 3"));
  Compile(shaders);
  EXPECT_EQ(daemon_.Run({"pack", "--check", pack}).status, 0);
}

TEST_F(UpkeepTest, TheLogKeepsPurgesByKeyAndForgetsOldSweeps) {
  // Enough for 34 lines.
  Restart({"--max-size", "256KiB"});
  const std::string code = NumberedShader(1000);
  const std::string local = folder_ / "local";
  shc_client_desc desc = ClientDesc(daemon_.address(), local.c_str());
  desc.sync_interval_ms = kAmple;
  const shc::Client engine(desc);
  engine.Get({}, RequestFor(code), kAmple);
  ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
  const std::string shaders = Shaders("in", 0, 20);
  const std::string key = KeyOf(shaders + "/0.spv");
  Purge({key});
  for (int round = 0; round < 4; ++round) {
    Compile(shaders);
    Purge({"--all"});
  }

  const v1::ListInvalidationsResponse log = AdminClient(daemon_.address()).Invalidations().value();
  EXPECT_EQ(log.invalidation_head(), 82);
  EXPECT_EQ(log.trimmed_through(), 82 - 34);
  ASSERT_EQ(log.invalidations_size(), 1 + 34);
  EXPECT_EQ(Digest::Trusted(log.invalidations(0).key()).hex(), key);
  // The line of its shader is among those that are gone.
  ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
  EXPECT_EQ(engine.Get({}, RequestFor(code), kAmple)->origin, SHC_ORIGIN_COMPILED);
  ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
  EXPECT_EQ(engine.Get({}, RequestFor(code), kAmple)->origin, SHC_ORIGIN_LOCAL_CACHE);
}

TEST_F(UpkeepTest, APinHoldsAgainstAnyPurgeButItsOwnProjects) {
  const std::string release = Shaders("release", 0, 3);
  Compile(Shaders("other", 0, 1), {"--project", "other"});
  WriteFile(release + "/a.frag", "#version 450\nvoid main() {}");
  EXPECT_EQ(daemon_.Json({"pin", "1.0", release, "--project", "game"})["compiled"], 3);
  Restart();
  EXPECT_EQ(daemon_.Json({"pin", "--list"})["shaders"], 4);
  EXPECT_EQ(Purge({"--project", "other"}), "0/0/1");
  // The source has two entries.
  EXPECT_EQ(Purge({"--all"}), "0/0/5");
  EXPECT_EQ(Purge({"--all", "--force", "--dry-run"}), "5/0/0");
  EXPECT_EQ(Purge({"--project", "game", "--dry-run"}), "4/1/0");
  EXPECT_EQ(daemon_.Run({"purge", KeyOf(release + "/1.spv")}).status, 1);
  EXPECT_EQ(daemon_.Run({"pin", "1.0", "--remove"}).status, 1);
  EXPECT_EQ(daemon_.Run({"pin", "1.0", "--remove", "--project", "game"}).status, 0);
  EXPECT_EQ(Purge({"--all"}), "5/0/0");
}

TEST_F(UpkeepTest, PrewarmingEvictsNeitherPinnedNorUsedEntries) {
  Restart({"--max-size", "160KiB"});
  const std::string release = Shaders("release", 0, 5);
  const std::string used = Shaders("used", 5, 5);
  const std::string unused = Shaders("unused", 10, 5);
  daemon_.Json({"pin", "1.0", release});
  Compile(used);
  daemon_.Json({"prewarm", unused});
  daemon_.Json({"prewarm", Shaders("flood", 100, 100)});
  EXPECT_EQ(daemon_.CountCached(unused), 0);
  EXPECT_EQ(daemon_.CountCached(used), 5);
  Compile(folder_ / "flood");
  EXPECT_EQ(daemon_.CountCached(used), 0);
  EXPECT_EQ(daemon_.CountCached(release), 5);
}

}  // namespace
}  // namespace shadercache::testing
