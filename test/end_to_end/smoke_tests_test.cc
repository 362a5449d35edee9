// What the device does after a shader has been proved and served, and what happens when it fails.

#include <sys/resource.h>

#include <csignal>
#include <set>

#include "proto/identity/request_id.h"
#include "server/cache/evidence.h"
#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/fickle_daemon.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class SmokeTestsTest : public ::testing::Test {
 protected:
  void Restart(Words flags = {}) {
    daemon_.Stop(SIGKILL);
    flags.insert(flags.end(), {"--workers", "1"});
    daemon_.Start(flags, WithFickleDriver({"HANG_WHILE=" + hang_, "LOSE_DEVICE_WHILE=" + lose_,
                                           "NEVER_OPEN_WHILE=" + never_open_}));
  }
  // Also waits for the probe, so that no fault that comes later is taken for a bad device.
  void StartWithDevice(const Words& flags = {}) {
    Restart(flags);
    ASSERT_TRUE(daemon_.Stats().has_device());
  }

  Words Command(const std::string& module, const std::string& verify) const {
    const std::string input = WriteFile(folder_ / Digest::Of(module).hex(), module);
    return {"compile", input, "-o", out_, "--verify", verify};
  }
  nlohmann::json Compile(const std::string& module, const char* verify = "best-effort") const {
    return daemon_.Json(Command(module, verify));
  }
  std::string SmokeTestOf(const std::string& module, const char* verify = "best-effort") const {
    return Compile(module, verify)["evidence"]["smoke_test"];
  }
  // The same shader, under a key that is audited, or is not.
  std::string Keyed(const std::string& module, bool audited) const {
    const Digest fingerprint = *Digest::FromHex(daemon_.Stats().toolchains(0).fingerprint());
    for (uint32_t id = 0;; ++id) {
      std::string variant = WithGenerator(module, id);
      if (IsChosenForAudit(CacheKey(RequestId(Digest::Of(variant), ""), fingerprint)) == audited)
        return variant;
    }
  }
  // Serves a shader whose smoke test then lasts until `hang_` is removed.
  std::string StartLongSmokeTest() const {
    WriteFile(hang_, "");
    std::string key = Compile(hanging_)["key"];
    Await("the smoke test", [&] { return daemon_.Stats().device_jobs() == 1; });
    return key;
  }

  const TempDir folder_;
  const std::string out_ = folder_ / "out.spv";
  const std::string hang_ = folder_ / "hang";
  const std::string lose_ = folder_ / "lose";
  const std::string never_open_ = folder_ / "never open";
  const std::string hanging_ = Kernel(StatementsThatFoldTo(kHangWord));
  Daemon daemon_{{"--device", "none"}};
};

TEST_F(SmokeTestsTest, FollowsTheAnswerAndLeavesClientsCachesAlone) {
  StartWithDevice();
  const std::string shader = Keyed(NumberedShader(0), /*audited=*/false);
  const nlohmann::json first = Compile(shader);
  EXPECT_EQ(first["verdict"], "verified");
  EXPECT_EQ(first["evidence"].dump(),
            R"({"proof":"proved","side_by_side":"not_run","smoke_test":"pending"})");
  daemon_.AwaitChecks();
  const nlohmann::json later = Compile(shader, "required");
  EXPECT_EQ(later["cache"], "hit");
  EXPECT_EQ(later["evidence"]["smoke_test"], "passed");
  EXPECT_EQ(daemon_.Json({"explain", first["key"]})["evidence"], later["evidence"]);
  EXPECT_EQ(AdminClient(daemon_.address()).Invalidations()->invalidation_head(), 0);
  EXPECT_THAT(daemon_.Run({"stats"}).out,
              HasSubstr("proofs     1 proved\nsmoke      1 passed, 0 waiting\n"));
}

TEST_F(SmokeTestsTest, AMissNeitherWaitsForOneNorSharesItsPriority) {
  StartWithDevice();
  StartLongSmokeTest();
  EXPECT_EQ(Compile(NumberedShader(0))["verdict"], "verified");
  EXPECT_EQ(SmokeTestOf(hanging_), "pending");
  EXPECT_EQ(daemon_.Stats().smoke_tests_waiting(), 2);
  const int own_priority = getpriority(PRIO_PROCESS, daemon_.process().pid());
  Await("a checker with the device, and a compiler without", [&] {
    std::multiset<std::pair<int, bool>> workers;
    for (const pid_t worker : ChildrenOf(daemon_.process().pid())) {
      const std::string maps = ReadFile("/proc/" + std::to_string(worker) + "/maps");
      workers.emplace(getpriority(PRIO_PROCESS, worker), maps.find("fickle") != std::string::npos);
    }
    return workers == std::multiset<std::pair<int, bool>>{{own_priority, false}, {19, true}};
  });
  // Nor does a request that requires a smoke test of its own.
  EXPECT_EQ(SmokeTestOf(NumberedShader(1), "required"), "passed");
  fs::remove(hang_);
  daemon_.AwaitChecks();
  EXPECT_EQ(SmokeTestOf(hanging_), "passed");
}

TEST_F(SmokeTestsTest, TheFirstMissDoesNotWaitForTheDeviceToOpen) {
  WriteFile(never_open_, "");
  Restart();
  EXPECT_EQ(SmokeTestOf(NumberedShader(0)), "pending");
  fs::remove(never_open_);
  EXPECT_EQ(SmokeTestOf(NumberedShader(0), "required"), "passed");
}

TEST_F(SmokeTestsTest, TheBacklogSurvivesAKillAndWaitsForADevice) {
  EXPECT_EQ(SmokeTestOf(NumberedShader(0)), "no_device");
  EXPECT_EQ(SmokeTestOf(NumberedShader(1), "off"), "not_run");
  EXPECT_EQ(daemon_.Stats().smoke_tests_waiting(), 0);
  StartWithDevice();
  daemon_.AwaitChecks();
  EXPECT_EQ(daemon_.Stats().smoke_tests().at("passed"), 1);
  StartLongSmokeTest();
  daemon_.Stop(SIGKILL);
  fs::remove(hang_);
  daemon_.Start();
  daemon_.AwaitChecks();
  EXPECT_EQ(daemon_.Stats().smoke_tests().at("passed"), 1);
  EXPECT_EQ(SmokeTestOf(NumberedShader(0)), "passed");
  EXPECT_EQ(SmokeTestOf(hanging_), "passed");
  EXPECT_EQ(daemon_.Stats().compiles(), 0);
}

TEST_F(SmokeTestsTest, AnEntryThatIsPurgedMeanwhileStaysGone) {
  StartWithDevice();
  EXPECT_EQ(daemon_.Json({"purge", StartLongSmokeTest()})["purged"], 1);
  fs::remove(hang_);
  Await("its end", [&] { return daemon_.Stats().device_jobs() == 0; });
  EXPECT_EQ(daemon_.Stats().entries(), 0);
  EXPECT_EQ(Compile(hanging_)["cache"], "miss");
}

TEST_F(SmokeTestsTest, ACrashOnTheOptimisedShaderAloneWithdrawsItEverywhere) {
  StartWithDevice();
  const std::string shader = Kernel(StatementsThatFoldTo(kCrashWord));
  const std::string local = folder_ / "local";
  const shc::Client engine(ClientDesc(daemon_.address(), local.c_str()));
  const shc::Result first = engine.Get({}, RequestFor(shader), kAmple);
  EXPECT_EQ(first->verdict, SHC_VERDICT_VERIFIED);
  EXPECT_EQ(first->smoke_test, SHC_SMOKE_TEST_PENDING);
  daemon_.AwaitChecks();

  ASSERT_EQ(engine.Sync(kAmple), SHC_OK);
  for (const shc_origin origin : {SHC_ORIGIN_DAEMON, SHC_ORIGIN_LOCAL_CACHE}) {
    const shc::Result later = engine.Get({}, RequestFor(shader), kAmple);
    EXPECT_EQ(later->origin, origin);
    EXPECT_EQ(shc::Bytes(later), shader);
    EXPECT_EQ(later->verdict, SHC_VERDICT_FALLBACK);
    EXPECT_EQ(later->proof, SHC_PROOF_PROVED);
    EXPECT_EQ(later->smoke_test, SHC_SMOKE_TEST_FAILED);
    EXPECT_THAT(later->smoke_test_reason, HasSubstr("while the driver had the candidate"));
  }
  EXPECT_THAT(daemon_.process().err(), HasSubstr("a smoke test failed"));
  daemon_.Json({"purge", "--all"});
  Compile(shader, "off");
  EXPECT_EQ(ReadFile(out_), shader);
}

TEST_F(SmokeTestsTest, ASourceSharesTheFateOfItsSpirv) {
  StartWithDevice();
  const std::string text = SourceThatFoldsTo(kCrashWord);
  WriteFile(folder_ / "in/a.comp", text);
  WriteFile(folder_ / "in/b.comp", text + "// Edited.");
  const Words compile = {"compile", folder_ / "in", "-o", folder_ / "out"};
  daemon_.Run(compile);
  daemon_.AwaitChecks();
  EXPECT_THAT(daemon_.Run(compile).out,
              ::testing::AllOf(HasSubstr("2 hits"), HasSubstr("2 fallback"),
                               HasSubstr("smoke     2 failed")));
  EXPECT_EQ(daemon_.Stats().smoke_tests().at("failed"), 1);
}

TEST_F(SmokeTestsTest, ACrashOnTheReferenceTooIsNoFaultOfTheOptimiser) {
  StartWithDevice();
  const nlohmann::json line =
      Compile(Kernel("dst[id] = src[id] ^ " + std::to_string(kCrashWord) + "u;"), "required");
  EXPECT_EQ(line["verdict"], "verified");
  EXPECT_EQ(line["evidence"]["smoke_test"], "not_run");
  EXPECT_THAT(line["evidence"]["smoke_test_reason"], HasSubstr("the driver had the reference"));
}

TEST_F(SmokeTestsTest, AHangIsNoFindingInASmokeTestOrInVerify) {
  StartWithDevice({"--verify-time-limit", "2"});
  WriteFile(hang_, "");
  const nlohmann::json line = Compile(hanging_, "required");
  EXPECT_EQ(line["verdict"], "verified");
  EXPECT_EQ(line["evidence"]["smoke_test"], "not_run");
  EXPECT_THAT(line["evidence"]["smoke_test_reason"], HasSubstr("ran out of time"));
  const Exit exit =
      daemon_.Run({"verify", WriteFile(folder_ / "other.spv", NumberedShader(0)), out_});
  EXPECT_THAT(exit.out, HasSubstr("while the driver had the candidate"));
  EXPECT_EQ(exit.status, 3);
}

TEST_F(SmokeTestsTest, AnAuditThatContradictsAProofIsLoudAndWithdrawsTheShader) {
  StartWithDevice();
  const std::string sound = Keyed(NumberedShader(0), /*audited=*/true);
  const std::string wrong = Keyed(Kernel(StatementsThatFoldTo(kMiscompiledWord)), /*audited=*/true);
  for (const std::string& shader : {sound, wrong})
    EXPECT_EQ(Compile(shader)["verdict"], "verified");
  daemon_.AwaitChecks();
  EXPECT_EQ(Compile(sound)["evidence"]["side_by_side"], "agreed");
  const nlohmann::json line = Compile(wrong);
  EXPECT_EQ(line["verdict"], "fallback");
  EXPECT_EQ(line["evidence"]["side_by_side"], "different");
  EXPECT_EQ(ReadFile(out_), wrong);
  EXPECT_EQ(daemon_.Stats().failed_audits(), 1);
  EXPECT_THAT(daemon_.process().err(), HasSubstr("level=error msg=\"a proved shader differs"));
}

TEST_F(SmokeTestsTest, ALostDeviceCostsAFallbackThatIsNotKeptAndTheBacklogTriesAgain) {
  StartWithDevice();
  WriteFile(lose_, "");
  const nlohmann::json lost = Compile(NumberedShader(0), "required");
  EXPECT_EQ(lost["verdict"], "fallback");
  EXPECT_EQ(lost["provisional"], true);
  EXPECT_THAT(lost["reason"], HasSubstr("lost the device"));
  Await("a try in the background",
        [&] { return daemon_.process().err().find("tried again") != std::string::npos; });
  fs::remove(lose_);
  daemon_.AwaitChecks();
  const nlohmann::json later = Compile(NumberedShader(0), "required");
  EXPECT_EQ(later["verdict"], "verified");
  EXPECT_EQ(later["cache"], "hit");
}

TEST_F(SmokeTestsTest, ADriverThatHangsWhileItOpensHoldsNoWorker) {
  StartWithDevice({"--verify-time-limit", "2"});
  WriteFile(never_open_, "");
  EXPECT_THAT(Compile(NumberedShader(0), "required")["reason"], HasSubstr("hung"));
  fs::remove(never_open_);
  EXPECT_EQ(Compile(NumberedShader(0), "required")["verdict"], "verified");
}

TEST_F(SmokeTestsTest, APackWaitsForThemOrSaysThatItCouldNot) {
  const std::string shader = Kernel(StatementsThatFoldTo(kCrashWord));
  const Words pack = {"pack", WriteFile(folder_ / "in.spv", shader), "-o", folder_ / "game.pack"};
  const Exit without_device = daemon_.Run(pack);
  EXPECT_EQ(without_device.status, 0);
  EXPECT_THAT(without_device.err,
              HasSubstr("did not wait for smoke tests: the daemon was started"));
  daemon_.Json({"purge", "--all"});
  StartWithDevice();
  EXPECT_THAT(daemon_.Run(pack).out, HasSubstr("smoke     1 failed"));
  EXPECT_THAT(ReadFile(folder_ / "game.pack"), HasSubstr(shader));
}

}  // namespace
}  // namespace shadercache::testing
