// Whatever happens to a worker, the daemon and the other requests go on.

#include <csignal>
#include <cstring>

#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class WorkerFaultsTest : public ::testing::Test {
 protected:
  Words Compile(const std::string& input) const {
    return {"compile", input, "-o", folder_ / "out.spv", "--json"};
  }

  // The real programs, but spirv-opt first runs `mischief` whenever it is to optimise.
  std::string ToolchainThat(const std::string& mischief) const {
    return WrapNewerTools(folder_ / "tools", "spirv-opt",
                          "if [[ $* == *' -o '* ]]; then " + mischief + "; fi");
  }

  static pid_t WorkerOf(const Daemon& daemon) {
    Await("a worker", [&] { return !ChildrenOf(daemon.process().pid()).empty(); });
    return ChildrenOf(daemon.process().pid()).front();
  }

  TempDir folder_;
};

TEST_F(WorkerFaultsTest, AWorkerLostBetweenJobsIsReplaced) {
  const Daemon daemon({"--workers", "1", "--verify-time-limit", "3", "--device", "none"});
  int number = 0;
  for (const int signal : {SIGKILL, SIGSEGV, SIGSTOP}) {
    kill(WorkerOf(daemon), signal);
    const std::string input = WriteFile(folder_ / "in.spv", NumberedShader(++number));
    EXPECT_EQ(daemon.Run(Compile(input)).Line()["verdict"], "verified") << strsignal(signal);
    EXPECT_EQ(daemon.Stats().worker_restarts(), number);
  }
}

TEST_F(WorkerFaultsTest, WorkersKilledInMidWorkChangeNoVerdict) {
  WriteNumberedShaders(folder_ / "in", 0, 30);
  const Daemon daemon({"--workers", "2", "--device", "none"});
  Process client(daemon.Command({"compile", folder_ / "in", "-o", folder_ / "out"}));
  for (const uint64_t done : {2, 12}) {
    Await("progress", [&] { return daemon.Stats().compiles() >= done; });
    kill(WorkerOf(daemon), SIGKILL);
  }
  EXPECT_THAT(client.Wait().out, HasSubstr("30 verified"));
  EXPECT_GE(daemon.Stats().worker_restarts(), 1);
}

TEST_F(WorkerFaultsTest, TheMemoryLimitGivesAFallback) {
  const Daemon daemon({"--device", "none", "--memory-limit", "32MiB", "--time-limit", "600"});
  const nlohmann::json line = daemon.Run(Compile(CasePath("slow-many-loops"))).Line();
  EXPECT_EQ(line["verdict"], "fallback");
  EXPECT_THAT(line["reason"], HasSubstr("out of memory (32 MiB)"));
}

TEST_F(WorkerFaultsTest, EveryFailureOfTheOptimiserServesTheReference) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const std::string other = WriteFile(folder_ / "other.spv", NumberedShader(2));
  const std::string input = WriteFile(folder_ / "in.spv", NumberedShader(1));
  const std::pair<std::string, const char*> failures[] = {
      {"kill -SEGV $$", "crashed"},
      {"echo 'error: no'; exit 1", "failed: no"},
      {"sleep 600", "hung"},
      {"exit 0", "output is invalid"},
      {"cp '" + CasePath("phi-nested-if", "broken") + "' \"${*: -1}\"; exit 0",
       "output is invalid"},
      {"cp '" + ExamplePath("tone_map.frag") + "' \"${*: -1}\"; exit 0", "changed the interface"},
      {"cp '" + other + "' \"${*: -1}\"; exit 0", "proved"}};
  for (const auto& [mischief, reason] : failures) {
    const Daemon daemon({"--toolchain", ToolchainThat(mischief), "--time-limit",
                         mischief.starts_with("sleep") ? "1" : "600"});
    const nlohmann::json line = daemon.Run(Compile(input)).Line();
    EXPECT_EQ(line["verdict"], "fallback") << line;
    EXPECT_THAT(line["reason"], HasSubstr(reason));
    EXPECT_EQ(ReadFile(folder_ / "out.spv"), NumberedShader(1));
  }
}

TEST_F(WorkerFaultsTest, WaitingForTheOptimiserAfterAProofIsNoHang) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const std::string other = WriteFile(folder_ / "other.spv", NumberedShader(2));
  // Its first answer is wrong, and its next takes longer than the driver may.
  const std::string wrong_then_slow = "mkdir '" + (folder_ / "first") + "' && cp '" + other +
                                      "' \"${*: -1}\" && exit 0; mkdir '" + (folder_ / "second") +
                                      "' && sleep 5";
  const Daemon daemon({"--toolchain", ToolchainThat(wrong_then_slow), "--verify-time-limit", "3"});
  const nlohmann::json line =
      daemon.Run(Compile(WriteFile(folder_ / "in.spv", NumberedShader(1)))).Line();
  EXPECT_THAT(line["reason"], HasSubstr("proved"));
  EXPECT_TRUE(fs::exists(folder_ / "second"));
  EXPECT_EQ(daemon.Stats().worker_restarts(), 0);
}

TEST_F(WorkerFaultsTest, APassingFaultIsNotCached) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  for (const auto& [fault, message] :
       {std::pair("kill -KILL $$", "was killed"), std::pair("exit 127", "could not be run")}) {
    const std::string flag = WriteFile(folder_ / "failing", "");
    const Daemon daemon({"--toolchain", ToolchainThat("[[ -e " + flag + " ]] && " + fault)});
    EXPECT_THAT(daemon.Run(Compile(ExamplePath("tone_map.frag"))).Line()["error"],
                HasSubstr(message));
    EXPECT_EQ(daemon.Stats().entries(), 0);
    fs::remove(flag);
    EXPECT_EQ(daemon.Run(Compile(ExamplePath("tone_map.frag"))).Line()["verdict"], "verified");
  }
}

TEST_F(WorkerFaultsTest, AToolchainReplacedUnderTheDaemonFillsNoKey) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const Daemon daemon(
      {"--workers", "1", "--device", "none", "--toolchain", ToolchainThat(": one")});
  EXPECT_EQ(daemon.Run(Compile(ExamplePath("blur.frag"))).status, 0);
  ToolchainThat(": another");
  EXPECT_THAT(daemon.Run(Compile(ExamplePath("tone_map.frag"))).Line()["error"],
              HasSubstr("restart the daemon"));
  kill(WorkerOf(daemon), SIGKILL);
  EXPECT_THAT(daemon.Run(Compile(ExamplePath("tone_map.frag"))).Line()["error"],
              HasSubstr("restart the daemon"));
  EXPECT_EQ(daemon.Stats().entries(), 1);
}

TEST_F(WorkerFaultsTest, AResultThatATimeLimitShapedIsTriedAgainWhenIdle) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const Daemon daemon({"--toolchain", ToolchainThat("sleep 2"), "--time-limit", "1",
                       "--retry-provisional-after", "0"});
  const Words compile = Compile(ExamplePath("tone_map.frag"));
  const nlohmann::json first = daemon.Run(compile).Line();
  EXPECT_EQ(first["verdict"], "fallback");
  EXPECT_EQ(first["provisional"], true);
  Await("the second try", [&] { return daemon.Stats().verdicts().contains("verified"); });
  Await("its entry", [&] { return daemon.Run(compile).Line()["verdict"] == "verified"; });
  EXPECT_EQ(daemon.Stats().misses(), 1);
}

}  // namespace
}  // namespace shadercache::testing
