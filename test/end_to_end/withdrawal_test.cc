// A miscompile that a daemon has caught must stay caught, whatever becomes of its entry.

#include <csignal>

#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/fickle_daemon.h"
#include "test/support/shaders.h"
#include "test/support/small_disk.h"

namespace shadercache::testing {
namespace {

class WithdrawalTest : public ::testing::Test {
 protected:
  std::string Served(const std::string& path, const char* policy, Words flags = {}) const {
    const std::string out = folder_ / "out.spv";
    flags.insert(flags.begin(), {"compile", path, "-o", out, "--verify", policy});
    EXPECT_EQ(daemon_.Run(flags).status, 0);
    daemon_.AwaitChecks();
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
  // Both become the same SPIR-V.
  const std::string source_ = SOURCE_DIR "/client/examples/shaders/record_scan.comp";
  const std::string edited_ = WriteFile(folder_ / "edited.comp", ReadFile(source_) + "// Edited.");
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

TEST_F(WithdrawalTest, ReachesTheSameCodeUnderOtherOptionsMadeBeforeOrAfter) {
  const std::string wrong = Served(shader_, "off", {"-DBEFORE"});
  const std::string pack = folder_ / "before.pack";
  ASSERT_EQ(daemon_.Run({"pack", shader_, "-o", pack, "--verify", "off", "-DBEFORE"}).status, 0);
  ASSERT_EQ(Served(shader_, "off", {"-DUNASKED"}), wrong);

  Served(shader_, "required");
  EXPECT_NE(Served(shader_, "off", {"-DBEFORE"}), wrong);
  EXPECT_EQ(Check(pack), 1);
  daemon_.Stop(SIGKILL);
  daemon_.Start({"--device", "none"});
  EXPECT_NE(Served(shader_, "off", {"-DUNASKED"}), wrong);
  EXPECT_NE(Served(shader_, "off", {"--target-env", "vulkan1.1"}), wrong);
}

TEST_F(WithdrawalTest, IsLoggedOnceHoweverManyKeysMeetIt) {
  Served(shader_, "required");
  Served(source_, "required");
  const AdminClient admin(daemon_.address());
  const auto lines = [&] { return admin.Invalidations().value().invalidations_size(); };
  const int before = lines();
  ASSERT_GT(before, 0);
  Served(shader_, "required", {"-DANOTHER"});
  Served(shader_, "off", {"-DYET_ANOTHER"});
  Served(edited_, "required");
  EXPECT_EQ(lines(), before);
}

TEST_F(WithdrawalTest, OutlastsAChangeOfToolchain) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const auto upgrade = [&](const char* version) {
    daemon_.Stop(SIGTERM);
    daemon_.Start({"--toolchain", WrapNewerTools(folder_ / "tools", "spirv-opt", version)});
  };
  upgrade(": 1");
  const std::string wrong = Served(shader_, "off");
  ASSERT_NE(Served(shader_, "required"), wrong);
  upgrade(": 2");
  EXPECT_NE(Served(shader_, "off"), wrong);
  EXPECT_EQ(daemon_.Stats().compiles(), 1);
}

TEST_F(WithdrawalTest, OneFoundInASecondTryIsRemembered) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const std::string input = WriteFile(folder_ / "in.spv", NumberedShader(1));
  const std::string other = WriteFile(folder_ / "other.spv", NumberedShader(2));
  const std::string slow = WriteFile(folder_ / "slow", "");
  const std::string tools =
      WrapNewerTools(folder_ / "tools", "spirv-opt",
                     "if [[ $* == *' -o '* ]]; then [[ -e " + slow + " ]] && sleep 600; cp " +
                         other + " \"${*: -1}\"; exit; fi");
  daemon_.Stop(SIGTERM);
  daemon_.Start({"--toolchain", tools, "--time-limit", "1"});
  ASSERT_EQ(daemon_.Json({"compile", input, "-o", folder_ / "out.spv"})["provisional"], true);
  daemon_.Stop(SIGTERM);
  fs::remove(slow);
  daemon_.Start({"--toolchain", tools, "--retry-provisional-after", "0"});
  Await("the second try", [&] {
    return !daemon_.Json({"compile", input, "-o", folder_ / "out.spv"}).value("provisional", false);
  });
  daemon_.AwaitChecks();
  daemon_.Json({"purge", "--all"});
  EXPECT_EQ(Served(input, "off"), NumberedShader(1));
}

TEST_F(WithdrawalTest, AnotherSourceOfTheSameSpirvLeavesACheckedOneAlone) {
  const std::string wrong = Served(source_, "off");
  const std::string bad_pack = Pack(source_, "off");
  daemon_.Json({"pin", "1.0", source_});
  const std::string right = Served(source_, "required");
  const std::string good_pack = Pack(source_, "required");
  daemon_.Json({"purge", "--all"});

  EXPECT_NE(Served(edited_, "off"), wrong);
  EXPECT_EQ(Served(source_, "off"), right);
  EXPECT_EQ(Check(bad_pack), 1);
  EXPECT_EQ(Check(good_pack), 0);
}

TEST_F(WithdrawalTest, OneFoundOnAFullDiskHoldsAndReachesPacks) {
  daemon_.Stop(SIGTERM);
  daemon_.Start({"--memory-tier", "0"}, WithFickleDriver({}, kOnASmallDisk));
  const std::string shader =
      WriteFile(folder_ / "in.spv", Kernel(StatementsThatFoldTo(kCrashWord)));
  const std::string wrong = Served(shader, "off");
  const std::string pack = Pack(shader, "off");
  FillDisk(daemon_);

  EXPECT_NE(Served(shader, "required"), wrong);
  EXPECT_NE(Served(shader, "off"), wrong);
  EXPECT_EQ(Check(pack), 1);
  fs::remove(FillerOf(daemon_));
  EXPECT_NE(Served(shader, "off"), wrong);
}

TEST_F(WithdrawalTest, ReachesASourceThatAFullDiskKeptOutOfTheStore) {
  daemon_.Stop(SIGTERM);
  daemon_.Start({}, WithFickleDriver({}, kOnASmallDisk));
  FillDisk(daemon_);
  WriteFile(edited_, SourceThatFoldsTo(kCrashWord) + "// Edited.");
  const std::string source = WriteFile(folder_ / "a.comp", SourceThatFoldsTo(kCrashWord));
  const std::string wrong = Served(source, "off");
  ASSERT_NE(Served(edited_, "required"), wrong);
  EXPECT_NE(Served(source, "off"), wrong);
}

TEST_F(WithdrawalTest, ReachesPacksAndLocalCachesThatHoldAnEvictedSource) {
  daemon_.Stop(SIGTERM);
  daemon_.Start({"--max-size", "64KiB"});
  const std::string local = folder_ / "local";
  shc_client_desc desc = ClientDesc(daemon_.address(), local.c_str());
  desc.sync_interval_ms = kAmple;
  const shc::Client engine(desc);
  const shc::Source source =
      shc::ReadSource({.struct_size = sizeof(shc_source_desc), .path = source_.c_str()});
  const auto get = [&] {
    return engine.Get(ProfileWith({.verify = SHC_VERIFY_OFF}), shc::Request(source), kAmple);
  };
  const std::string wrong(shc::Bytes(get()));
  const std::string pack = Pack(source_, "off");
  daemon_.Run({"compile", WriteNumberedShaders(folder_ / "in", 0, 60), "-o", folder_ / "others",
               "--verify", "off"});
  ASSERT_EQ(daemon_.CountCached(source_, {"--verify", "off"}), 0);
  ASSERT_EQ(get()->origin, SHC_ORIGIN_LOCAL_CACHE);

  Served(edited_, "required");
  EXPECT_EQ(Check(pack), 1);
  ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
  EXPECT_NE(shc::Bytes(get()), wrong);
  EXPECT_EQ(Check(pack), 1);
}

TEST_F(WithdrawalTest, SparesAShaderForWhichTheSameCodeIsRight) {
  const std::string other = WriteFile(folder_ / "other.spv", Served(shader_, "off"));
  const std::string pack = folder_ / "other.pack";
  ASSERT_EQ(daemon_.Run({"pack", other, "-O0", "-o", pack}).status, 0);
  Served(shader_, "required");
  EXPECT_EQ(Check(pack), 0);
  EXPECT_EQ(daemon_.CountCached(other, {"-O0"}), 1);
}

TEST_F(WithdrawalTest, APackDoesNotPassBecauseItsWrongCodeCameBackAsAnInput) {
  const std::string pack = Pack(shader_, "off");
  const std::string wrong = WriteFile(folder_ / "wrong.spv", Served(shader_, "off"));
  Served(shader_, "required", {"-DANOTHER_KEY"});
  EXPECT_EQ(Check(pack), 1);
  Served(wrong, "off");
  const Exit again = daemon_.Run({"pack", "--check", pack});
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.out, HasSubstr("original.spv: withdrawn"));
  EXPECT_EQ(Check(Pack(shader_, "off")), 0);
}

}  // namespace
}  // namespace shadercache::testing
