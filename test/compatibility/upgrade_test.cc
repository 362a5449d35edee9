// A store and a pack in which version 0.1 called wrong shaders verified. It made both from the
// hidden cases and tone_map.spv, with "pin 1.0", "pack" and "backup".

#include <csignal>

#include "test/support/checks.h"
#include "test/support/hidden_cases.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

constexpr char kOldFingerprint[] =
    "6805adea8aa5f0e089e4964b367ef44c3de774481234475efc4ae7efa36cfedf";

class UpgradeTest : public ::testing::Test {
 protected:
  UpgradeTest() {
    daemon_.Stop(SIGKILL);
    fs::remove_all(daemon_.data());
    fs::copy(samples_ / "store", daemon_.data(), fs::copy_options::recursive);
    daemon_.Start({"--device", "none"});
  }

  nlohmann::json Compile(const std::string& name, Words flags = {}) const {
    flags.insert(flags.begin(), {"compile", CasePath(name), "-o", out_});
    return daemon_.Json(flags);
  }
  void AwaitPins() const {
    Await("the pins",
          [&] { return daemon_.process().err().find("rebuilt pinned") != std::string::npos; });
  }

  const fs::path samples_ = SOURCE_DIR "/test/compatibility/v0_1/miscompiled";
  const TempDir folder_;
  const std::string out_ = folder_ / "out.spv";
  Daemon daemon_{{"--device", "none"}};
};

TEST_F(UpgradeTest, APinFollowsItsShadersToEntriesThatAreRight) {
  EXPECT_EQ(daemon_.Json({"pin", "--list"})["shaders"], 4);
  AwaitPins();
  const nlohmann::json purge = daemon_.Json({"purge", "--all"});
  EXPECT_EQ(purge["purged"], 4);
  EXPECT_EQ(purge["pinned"], 4);
  daemon_.Stop(SIGKILL);
  daemon_.Start({"--device", "none"});
  EXPECT_EQ(daemon_.Json({"pin", "--list"})["shaders"], 4);
  for (const auto& [name, right] : kHiddenCases) {
    EXPECT_EQ(Compile(name)["cache"], "hit");
    EXPECT_EQ(ResultOnHiddenInput(name, ReadFile(out_)), right);
  }
  EXPECT_EQ(daemon_.Stats().compiles(), 0);
}

TEST_F(UpgradeTest, TheOldFingerprintGivesTheOldShaderOnlyWithVerificationOff) {
  for (const auto& [name, right] : kHiddenCases) {
    EXPECT_EQ(Compile(name, {"--toolchain", kOldFingerprint, "--verify", "off"})["verdict"],
              "skipped");
    EXPECT_EQ(ReadFile(out_), ReadFile(CasePath(name, "wrong")));
    const nlohmann::json line = Compile(name, {"--toolchain", kOldFingerprint});
    EXPECT_EQ(line["verdict"], "inconclusive");
    EXPECT_EQ(line["evidence"]["proof"], "not_tried");
    EXPECT_EQ(ReadFile(out_), ReadFile(CasePath(name)));
  }
}

TEST_F(UpgradeTest, CheckNamesJustTheShadersOfAnOldPackThatAreNotProved) {
  const Exit exit = daemon_.Run({"pack", "--check", samples_ / "game.pack"});
  EXPECT_EQ(exit.status, 1);
  for (const auto& [name, right] : kHiddenCases)
    EXPECT_THAT(exit.out, HasSubstr(name + ".spv: not proved: "));
  EXPECT_THAT(exit.out, HasSubstr("3 of 4 shaders"));
}

}  // namespace
}  // namespace shadercache::testing
