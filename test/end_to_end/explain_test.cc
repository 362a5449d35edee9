// Looking into entries: explain, its reproducers, and reverify.

#include <csignal>

#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class ExplainTest : public ::testing::Test {
 protected:
  nlohmann::json Compile(const std::string& input, const std::string& verify = "best-effort") {
    return daemon_.Run({"compile", input, "-o", folder_ / "out.spv", "--json", "--verify", verify})
        .Line();
  }

  TempDir folder_;
  const std::string repro_ = folder_ / "repro";
  Daemon daemon_;
};

TEST_F(ExplainTest, ShowsAnEntryByItsFileOrItsKeyAndNeverCompiles) {
  const std::string input = CasePath("ssa-lost-update");
  EXPECT_THAT(daemon_.Run({"explain", input}).err, HasSubstr("not in the cache"));
  const std::string key = Compile(input)["key"];
  daemon_.AwaitChecks();
  const Exit explained = daemon_.Run({"explain", input});
  for (const char* part :
       {"fallback: ", "culprit    ssa-rewrite", "merge-return", "optimised", "proof      proved",
        "smoke test passed on ", "compared   the rejected result: different on ", "blocks ran"}) {
    EXPECT_THAT(explained.out, HasSubstr(part));
  }
  EXPECT_EQ(daemon_.Run({"explain", key}).out, explained.out);
  EXPECT_EQ(daemon_.Run({"explain", key, "--json"}).Line()["verdict"], "fallback");
  EXPECT_EQ(daemon_.Run({"explain", input, "-Os"}).status, 1);
  EXPECT_EQ(daemon_.Stats().compiles(), 1);
}

TEST_F(ExplainTest, AReproducersCommandMakesTheFaultAgain) {
  Compile(CasePath("ssa-lost-update"));
  ASSERT_EQ(daemon_.Run({"explain", CasePath("ssa-lost-update"), "--repro", repro_}).status, 0);
  EXPECT_THAT(ReadFile(repro_ + "/command.sh"), HasSubstr("--ssa-rewrite reference.spv"));
  EXPECT_THAT(ReadFile(repro_ + "/differences.txt"), HasSubstr("binding 0:1, element"));
  EXPECT_THAT(ReadFile(repro_ + "/inputs.txt"), HasSubstr("binding 0:0\n  [0] 0="));
  const std::string candidate = ReadFile(repro_ + "/candidate.spv");
  fs::remove(repro_ + "/candidate.spv");
  ASSERT_EQ(Execute({"env", "-C", repro_, "sh", "command.sh"}).status, 0);
  EXPECT_EQ(ReadFile(repro_ + "/candidate.spv"), candidate);
  EXPECT_EQ(daemon_.Run({"verify", repro_ + "/reference.spv", repro_ + "/candidate.spv"}).status,
            1);
}

TEST_F(ExplainTest, AFaultInAnImageComesWithAPicture) {
  const std::string input = WriteFile(folder_ / "in.spv", Glsl("frag", R"(
    layout(location = 0) out vec4 colour;
    void main() {
      uint n = uint(gl_FragCoord.x) + 32u * uint(gl_FragCoord.y);
      uint band = n / 48u;
      colour = vec4(float(-band & 7u) / 7.0);
    })"));
  ASSERT_EQ(Compile(input)["verdict"], "fallback");
  ASSERT_EQ(daemon_.Run({"explain", input, "--repro", repro_}).status, 0);
  EXPECT_THAT(ReadFile(repro_ + "/comparison.png"), ::testing::StartsWith("\x89PNG"));
}

TEST_F(ExplainTest, ASoundEntryHasNothingToReproduce) {
  Compile(ExamplePath("blur.frag"));
  const Exit exit = daemon_.Run({"explain", ExamplePath("blur.frag"), "--repro", repro_});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("no fault"));
}

TEST_F(ExplainTest, ReverifyUpgradesAndWithdrawsWithoutOptimisingAgain) {
  daemon_.Stop(SIGTERM);
  daemon_.Start({"--device", "none"});
  const std::string examples = BUILD_DIR "/examples";
  daemon_.Run({"compile", examples, "-o", folder_ / "out", "--verify", "off"});
  EXPECT_THAT(daemon_.Run({"reverify"}).err, HasSubstr("no Vulkan device"));
  daemon_.Stop(SIGTERM);
  daemon_.Start();
  EXPECT_EQ(daemon_.Run({"reverify", "--wait"}).out,
            "done: 3 verified, 1 withdrawn, 0 left open, 0 failed\n");
  EXPECT_EQ(daemon_.Stats().compiles(), 0);
  EXPECT_EQ(Compile(ExamplePath("blur.frag"), "off")["verdict"], "verified");
  const nlohmann::json withdrawn = Compile(ExamplePath("record_scan.comp"), "off");
  EXPECT_EQ(withdrawn["cache"], "hit");
  EXPECT_EQ(withdrawn["culprit"], "ssa-rewrite");
  EXPECT_THAT(daemon_.Run({"reverify", "--wait"}).out, HasSubstr("0 verified, 0 withdrawn"));
}

}  // namespace
}  // namespace shadercache::testing
