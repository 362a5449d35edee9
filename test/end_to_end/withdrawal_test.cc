// A miscompile that a daemon has caught must stay caught, whatever becomes of its entry.

#include <csignal>
#include <fstream>

#include "test/support/checks.h"
#include "test/support/shaders.h"
#include "test/support/small_disk.h"

namespace shadercache::testing {
namespace {

class WithdrawalTest : public ::testing::Test {
 protected:
  std::string Served(const std::string& path, const char* policy) const {
    const std::string out = folder_ / "out.spv";
    EXPECT_EQ(daemon_.Run({"compile", path, "-o", out, "--verify", policy}).status, 0);
    return ReadFile(out);
  }
  std::string Pack(const std::string& path, const char* policy) const {
    const std::string pack = folder_ / policy;
    EXPECT_EQ(daemon_.Run({"pack", path, "-o", pack, "--verify", policy}).status, 0);
    return pack;
  }
  int Check(const std::string& pack) const { return daemon_.Run({"pack", "--check", pack}).status; }

  const std::string shader_ = CasePath("ssa-lost-update");
  const TempDir folder_;
  Daemon daemon_;
};

TEST_F(WithdrawalTest, OutlastsAPurgeAndStillLetsTheRightShaderBeMade) {
  const std::string wrong = Served(shader_, "off");
  const std::string right = Served(shader_, "required");
  ASSERT_NE(right, wrong);
  daemon_.Json({"purge", "--all"});
  EXPECT_EQ(Served(shader_, "off"), ReadFile(shader_));
  daemon_.Json({"purge", "--all"});
  EXPECT_EQ(Served(shader_, "required"), right);
}

TEST_F(WithdrawalTest, AnotherSourceOfTheSameSpirvLeavesACheckedOneAlone) {
  const std::string text = ReadFile(SOURCE_DIR "/client/examples/shaders/record_scan.comp");
  const std::string source = WriteFile(folder_ / "a.comp", text);
  const std::string wrong = Served(source, "off");
  const std::string bad_pack = Pack(source, "off");
  daemon_.Json({"pin", "1.0", source});
  const std::string right = Served(source, "required");
  const std::string good_pack = Pack(source, "required");
  daemon_.Json({"purge", "--all"});

  EXPECT_NE(Served(WriteFile(folder_ / "b.comp", text + "// Edited."), "off"), wrong);
  EXPECT_EQ(Served(source, "off"), right);
  EXPECT_EQ(Check(bad_pack), 1);
  EXPECT_EQ(Check(good_pack), 0);
}

TEST_F(WithdrawalTest, OneFoundOnAFullDiskHoldsMeanwhileAndIsStoredLater) {
  daemon_.Stop(SIGTERM);
  daemon_.Start({"--memory-tier", "0"}, kOnASmallDisk);
  const std::string wrong = Served(shader_, "off");
  const std::string pack = Pack(shader_, "off");
  std::ofstream(FillerOf(daemon_)) << std::string(8 << 20, 'x');
  // These use up the last page of the write-ahead log.
  daemon_.Run({"compile", WriteNumberedShaders(folder_ / "in", 0, 20), "-o", folder_ / "others",
               "--verify", "off"});
  ASSERT_THAT(daemon_.process().err(), HasSubstr("No space left"));

  EXPECT_NE(Served(shader_, "required"), wrong);
  EXPECT_NE(Served(shader_, "off"), wrong);
  EXPECT_EQ(Check(pack), 2);
  fs::remove(FillerOf(daemon_));
  Await("the log", [&] { return Check(pack) != 2; });
  EXPECT_EQ(Check(pack), 1);
  EXPECT_NE(Served(shader_, "off"), wrong);
}

}  // namespace
}  // namespace shadercache::testing
