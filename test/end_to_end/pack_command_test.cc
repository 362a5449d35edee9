#include "proto/identity/request_id.h"
#include "storage/pack/reader.h"
#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

class PackCommandTest : public ::testing::Test {
 protected:
  Exit Pack(const std::string& verify) {
    return daemon_.Run({"pack", examples_, "-o", pack_, "--compress", "--verify", verify});
  }
  Exit Check() { return daemon_.Run({"pack", "--check", pack_}); }

  const std::string examples_ = BUILD_DIR "/examples";
  TempDir folder_;
  const std::string pack_ = folder_ / "game.pack";
  Daemon daemon_;
};

TEST_F(PackCommandTest, HoldsWhatCompileServesAndIsTheSameFromAnyDaemon) {
  ASSERT_EQ(Pack("best-effort").status, 0);
  daemon_.Run({"compile", ExamplePath("blur.frag"), "-o", folder_ / "blur.spv"});
  const auto reader = std::get<0>(pack::Reader::Open(pack_));
  const uint32_t entry = reader->FindByName("blur.frag.spv").value();
  std::string buffer;
  EXPECT_EQ(reader->Read(entry, buffer), ReadFile(folder_ / "blur.spv"));
  EXPECT_EQ(reader->FindById(RequestId(Digest::Of(ReadFile(ExamplePath("blur.frag"))), "").view()),
            entry);

  Daemon().Run({"pack", examples_, "-o", folder_ / "again.pack", "--compress"});
  EXPECT_EQ(ReadFile(folder_ / "again.pack"), ReadFile(pack_));
}

TEST_F(PackCommandTest, TakesAToolchainAsAShellCompletesIt) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const std::string tools = NewerTools()->string();
  const Daemon daemon({"--device", "none", "--toolchain", "linked", "--toolchain", tools});
  const auto pack = [&](const std::string& toolchain) {
    EXPECT_EQ(daemon.Run({"pack", examples_, "-o", pack_, "--toolchain", toolchain}).status, 0);
    return ReadFile(pack_);
  };
  EXPECT_EQ(pack(tools + "/"), pack(tools));
  EXPECT_NE(pack(tools + "/"), pack("linked"));
}

TEST_F(PackCommandTest, CheckNamesAShaderThatIsNotProvedOrHasSinceBeenWithdrawn) {
  ASSERT_EQ(Pack("off").status, 0);
  EXPECT_THAT(Check().out,
              ::testing::MatchesRegex("record_scan.comp.spv: not proved: .*\n1 of 4 .*"));
  daemon_.Run({"reverify", "--wait"});
  daemon_.AwaitChecks();
  const Exit stale = Check();
  EXPECT_EQ(stale.status, 1);
  EXPECT_THAT(stale.out, ::testing::StartsWith("record_scan.comp.spv: withdrawn: "));
  EXPECT_THAT(stale.out, HasSubstr("1 of 4"));

  ASSERT_EQ(Pack("off").status, 0);
  EXPECT_EQ(Check().status, 0);
}

TEST_F(PackCommandTest, CheckCannotTellAtAnotherDaemon) {
  ASSERT_EQ(Pack("off").status, 0);
  const Exit exit = Daemon({"--device", "none"}).Run({"pack", "--check", pack_});
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.err, HasSubstr("cannot tell"));
}

TEST_F(PackCommandTest, CheckFindsDamage) {
  ASSERT_EQ(Pack("best-effort").status, 0);
  std::string bytes = ReadFile(pack_);
  bytes[bytes.size() - 20] ^= 1;
  WriteFile(pack_, bytes);
  EXPECT_THAT(Check().out, HasSubstr(": damaged in the pack\n1 of 4"));
  WriteFile(pack_, "text");
  EXPECT_EQ(Check().status, 2);
}

TEST_F(PackCommandTest, NeverReplacesItsOwnInput) {
  const std::string text = "#version 450\nvoid main() {}";
  const std::string source = WriteFile(folder_ / "a.frag", text);
  EXPECT_THAT(daemon_.Run({"pack", source, "-o", source}).err, HasSubstr("would replace it"));
  EXPECT_EQ(ReadFile(source), text);
}

TEST_F(PackCommandTest, OneBadShaderLeavesTheOldPackAlone) {
  WriteFile(pack_, "from the last build");
  const Exit exit = daemon_.Run(
      {"pack", ExamplePath("blur.frag"), WriteFile(folder_ / "bad.spv", ""), "-o", pack_});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("no pack was written"));
  EXPECT_EQ(ReadFile(pack_), "from the last build");
  for (const Words& usage : {Words{"pack"},
                             {"pack", "-o", pack_},
                             {"pack", folder_.path()},
                             {"pack", "--check", pack_, "-o", pack_}}) {
    EXPECT_EQ(daemon_.Run(usage).status, 2);
  }
}

}  // namespace
}  // namespace shadercache::testing
