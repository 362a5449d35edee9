// The command-line contract.

#include <csignal>
#include <set>

#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class CommandTest : public ::testing::Test {
 protected:
  nlohmann::json Compile(const std::string& input, const Words& flags = {}) {
    Words arguments = {"compile", input, "-o", out_, "--json"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return daemon_.Run(arguments).Line();
  }

  TempDir folder_;
  const std::string out_ = folder_ / "out";
  Daemon daemon_;
};

TEST_F(CommandTest, MissesTurnIntoHits) {
  const Words compile = {"compile", BUILD_DIR "/examples", "-o", out_};
  const Exit cold = daemon_.Run(compile);
  EXPECT_EQ(cold.status, 0) << cold.err;
  EXPECT_THAT(cold.out, HasSubstr("0 hits, 4 misses, 0 failed"));
  EXPECT_THAT(cold.out, HasSubstr("3 verified, 1 fallback"));
  EXPECT_THAT(cold.out, HasSubstr("proofs    4 proved\n  smoke     4 pending\n"));
  EXPECT_THAT(cold.out, HasSubstr("blur.frag.spv: legalized, verified"));
  const std::string first = ReadFile(out_ + "/blur.frag.spv");
  fs::remove_all(out_);
  EXPECT_THAT(daemon_.Run(compile).out, HasSubstr("4 hits, 0 misses"));
  EXPECT_EQ(ReadFile(out_ + "/blur.frag.spv"), first);

  const nlohmann::json stats = daemon_.Run({"stats", "--json"}).Line();
  for (const char* count : {"hits", "misses", "compiles", "entries"})
    EXPECT_EQ(stats[count], 4) << count;
  EXPECT_GT(stats["disk_bytes"], 0);
  EXPECT_THAT(daemon_.Run({"stats"}).out, HasSubstr("50.0%"));
}

TEST_F(CommandTest, AProjectIsKeptWholeOrRefused) {
  const std::string input = ExamplePath("tone_map.frag");
  const std::string longest(1024, 'p');
  EXPECT_EQ(Compile(input, {"--project", longest})["cache"], "miss");
  EXPECT_THAT(daemon_.Run({"stats", "--json"}).out, HasSubstr(longest));
  EXPECT_THAT(Compile(input, {"--project", longest + "p"}).dump(), HasSubstr("at most 1024 bytes"));
}

TEST_F(CommandTest, TheKeyFollowsContentAndOptionsAlone) {
  const std::string input = ExamplePath("tone_map.frag");
  const nlohmann::json plain = Compile(input);
  EXPECT_EQ(plain["input"], input);
  EXPECT_EQ(plain["output"], out_);
  EXPECT_EQ(plain["cache"], "miss");
  const nlohmann::json copy = Compile(WriteFile(folder_ / "ñame with\n\xff.spv", ReadFile(input)),
                                      {"-O", "--verify", "off", "--project", "other"});
  EXPECT_EQ(copy["key"], plain["key"]);
  EXPECT_EQ(copy["cache"], "hit");
  std::set<std::string> keys = {plain["key"]};
  for (const Words& flags : std::vector<Words>{{"-Os"},
                                               {"-O0"},
                                               {"--strip"},
                                               {"--target-env", "vulkan1.2"},
                                               {"--block-layout", "scalar"},
                                               {"--drop-unused-bindings"},
                                               {"--skip-pass", "ccp,merge-return"},
                                               {"--passes=ccp"}}) {
    const nlohmann::json line = Compile(input, flags);
    EXPECT_EQ(line["verdict"], "verified") << line;
    EXPECT_TRUE(keys.insert(line["key"]).second) << flags[0];
  }
}

TEST_F(CommandTest, DetailsGiveTheReflectionAndTheReport) {
  const nlohmann::json line = Compile(ExamplePath("blur.frag"), {"--details"});
  EXPECT_EQ(line["reflection"]["bindings"][2]["block"]["members"][1]["name"], "radius");
  EXPECT_EQ(line["report"]["optimised_bytes"], fs::file_size(out_));
  EXPECT_EQ(line["input_can_stand_in"], false);
  EXPECT_EQ(Compile(ExamplePath("tone_map.frag"), {"-O0"})["unchanged"], true);
}

TEST_F(CommandTest, AProofNeedsNoDeviceAndRequiredDoes) {
  daemon_.Stop(SIGTERM);
  daemon_.Start({"--device", "none"});
  const std::string input = ExamplePath("tone_map.frag");
  const nlohmann::json line = Compile(input);
  EXPECT_EQ(line["verdict"], "verified");
  EXPECT_EQ(line["evidence"]["smoke_test"], "no_device");
  EXPECT_THAT(Compile(input, {"--verify", "required"})["error"], HasSubstr("no Vulkan device"));
  const Exit proved = daemon_.Run({"verify", input, out_});
  EXPECT_EQ(proved.status, 0);
  EXPECT_THAT(proved.out, HasSubstr("verified: proved in "));
  const Exit open =
      daemon_.Run({"verify", CasePath("negate-udiv"), CasePath("negate-udiv", "wrong")});
  EXPECT_EQ(open.status, 3);
  EXPECT_THAT(open.out, HasSubstr("no run could compare them: the daemon has no Vulkan device"));
}

TEST_F(CommandTest, RunsThatAgreeDoNotMakeVerifyPass) {
  const auto kernel = [&](const std::string& rare) {
    return WriteFile(
        folder_ / rare,
        Kernel("dst[id] = src[id] * 2654435761u + src[id + 1u] * 40503u == 123456789u ? " + rare +
               " : src[id];"));
  };
  const Words verify = {"verify", kernel("1u"), kernel("2u")};
  const Exit exit = daemon_.Run(verify);
  EXPECT_EQ(exit.status, 3);
  EXPECT_THAT(exit.out,
              ::testing::ContainsRegex("^inconclusive: not proved: .+\n  the runs agreed"));
  const nlohmann::json evidence = daemon_.Json(verify)["evidence"];
  EXPECT_EQ(evidence["proof"], "not_proved");
  EXPECT_EQ(evidence["side_by_side"], "agreed");
}

TEST_F(CommandTest, VerifyExitsByItsFinding) {
  const auto verify = [&](const std::string& reference, const std::string& candidate) {
    const Exit exit = daemon_.Run({"verify", reference, candidate, "--json"});
    return std::to_string(exit.status) + " " +
           exit.Line().value("verdict", exit.Line().value("error", ""));
  };
  const std::string idle = WriteFile(folder_ / "idle.spv", Kernel(""));
  EXPECT_EQ(verify(CasePath("negate-udiv"), CasePath("negate-udiv")), "0 verified");
  EXPECT_EQ(verify(CasePath("negate-udiv"), CasePath("negate-udiv", "wrong")), "1 different");
  EXPECT_EQ(verify(CasePath("phi-nested-if"), CasePath("phi-nested-if", "broken")), "1 different");
  EXPECT_EQ(verify(idle, ExamplePath("blur.frag")), "1 different");
  EXPECT_EQ(verify(idle, idle), "0 verified");
  EXPECT_THAT(verify(idle, WriteFile(folder_ / "empty.spv", "")),
              HasSubstr("2 " + folder_ / "empty.spv: the input is empty"));
}

TEST_F(CommandTest, VerifyCountsTheInterfaceUnlessToldNotTo) {
  Words verify = {"verify", CasePath("allowed-dropped-interface"),
                  CasePath("allowed-dropped-interface", "optimised")};
  EXPECT_THAT(daemon_.Run(verify).out,
              HasSubstr("different: the outputs agree, but the interface differs"));
  verify.emplace_back("--ignore-interface");
  EXPECT_EQ(daemon_.Run(verify).status, 0);
}

TEST_F(CommandTest, ShowsProgressOnATerminalOnly) {
  const std::string command = "'" + kCommand + "' --server " + daemon_.address() +
                              " compile '" BUILD_DIR "/examples' -o '" + out_ + "'";
  EXPECT_THAT(Execute({"script", "-qec", command, "/dev/null"}).out, HasSubstr("] 0/4"));
  EXPECT_EQ(Execute({"sh", "-c", command}).err, "");
}

TEST(UsageTest, WrongUsageExitsWithTwo) {
  for (const Words& command : std::vector<Words>{
           {kCommand},
           {kCommand, "frobnicate"},
           {kCommand, "compile", "a.spv"},
           {kCommand, "compile", "a.spv", "-o", "b", "-O3"},
           {kCommand, "compile", "a.spv", "-o", "b", "--verify", "maybe"},
           {kCommand, "compile", "a.spv", "-o", "b", "--target-env", "vulkan9"},
           {kCommand, "compile", "a.spv", "-o", "b", "--passes", "print-all"},
           {kCommand, "verify", "a.spv"},
           {kCommand, "compile", "a.spv", "-o", ""},
           {kCommand, "compile", "a.spv", "-o", "b", "--passes", "legalize-hlsl"},
           {kDaemon, "--time-limit", "nan"},
           {kCommand, "stats", "--jsno"},
           {kDaemon, "--workers", "0"},
           {kDaemon, "--max-size", "lots"},
           {kCommand, "compile", "a.spv", "-o", "-", "--json"},
           {kCommand, "stats", "--timeout", "5y"},
           {kDaemon, "--check-config", "--insecure", "--listen", "grpc://127.0.0.1:0"},
           {kDaemon, "--listen", "nowhere"}}) {
    const Exit exit = Execute(command);
    EXPECT_EQ(exit.status, 2) << command.back();
    EXPECT_NE(exit.err, "");
  }
}

TEST(UsageTest, AMisspeltCommandIsNamed) {
  EXPECT_THAT(Execute({kCommand, "compil", "a.spv"}).err, HasSubstr("compil is no command"));
}

TEST(UsageTest, DurationsTakeUnits) {
  const Daemon daemon({"--device", "none", "--idle-timeout", "15m"});
  EXPECT_EQ(daemon.Run({"stats", "--timeout", "0.5h"}).status, 0);
  // 53 seconds would do, and 53 weeks are over the limit of a year.
  EXPECT_EQ(Execute({kDaemon, "--check-config", "--idle-timeout", "53w"}).status, 2);
}

TEST(LocalDaemonTest, StartsOnceForAParallelBuildAndStopsOnRequest) {
  const TempDir home;
  const auto command = [&](const Words& arguments) {
    Words words = {"env",
                   "-u",
                   "SHADERCACHE_SERVER",
                   "XDG_CACHE_HOME=" + home.path(),
                   "XDG_CONFIG_HOME=" + home.path(),
                   kCommand};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
  };
  WriteFile(home / "shadercache/local.toml", "workers = 5\n");
  std::vector<std::unique_ptr<Process>> builds(4);
  for (auto& build : builds) {
    build = std::make_unique<Process>(
        command({"compile", ExamplePath("skinning.vert"), "-o", home / "out.spv"}));
  }
  for (const auto& build : builds) EXPECT_EQ(build->Wait().status, 0);
  const nlohmann::json stats = Execute(command({"stats", "--json"})).Line();
  EXPECT_EQ(stats["compiles"], 1);
  EXPECT_EQ(stats["workers"], 5);
  EXPECT_EQ(Execute(command({"stop"})).status, 0);
  EXPECT_TRUE(ReadFile(home / "shadercache/local.log").ends_with("stopped\n"));
}

}  // namespace
}  // namespace shadercache::testing
