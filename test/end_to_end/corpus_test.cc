#include <csignal>
#include <set>

#include "compiler/toolchain/toolchain.h"
#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

class CorpusTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!Corpus()) GTEST_SKIP() << "needs SHADERCACHE_CORPUS";
  }

  std::vector<nlohmann::json> Served(const Daemon& daemon, const std::string& verify,
                                     const Words& more = {}) {
    Words command = {"compile", "-o", folder_.path(), "--verify", verify, "--json", "--details"};
    for (const fs::path& module : ModulesIn(*Corpus())) command.push_back(module);
    command.insert(command.end(), more.begin(), more.end());
    std::vector<nlohmann::json> lines = daemon.Run(command).Lines();
    EXPECT_EQ(lines.size(), ModulesIn(*Corpus()).size());
    std::erase_if(lines, [](const nlohmann::json& line) {
      if (!line.contains("error")) return false;
      EXPECT_THAT(line["error"], ::testing::AnyOf(HasSubstr("invalid SPIR-V: "),
                                                  HasSubstr("newer than the toolchain")));
      return true;
    });
    return lines;
  }

  TempDir folder_;
};

TEST_F(CorpusTest, NearlyAllAreServedValidAndHitAfterAKill) {
  Daemon daemon({"--device", "none"});
  const auto toolchain = MakeLibraryToolchain();
  std::map<std::string, std::string> artifacts;
  for (const nlohmann::json& line : Served(daemon, "off")) {
    const std::string& artifact = artifacts[line["input"]] = ReadFile(line["output"]);
    EXPECT_THAT(toolchain->Validate(artifact, {TargetEnv::kVulkan13, BlockLayout::kScalar}), IsOk())
        << line["input"];
  }
  EXPECT_GE(artifacts.size(), 0.98 * ModulesIn(*Corpus()).size());

  daemon.Stop(SIGKILL);
  daemon.Start({"--device", "none"});
  for (const nlohmann::json& line : Served(daemon, "off")) {
    EXPECT_EQ(line["cache"], "hit");
    EXPECT_TRUE(ReadFile(line["output"]) == artifacts[line["input"]]) << line["input"];
  }
  EXPECT_EQ(daemon.Stats().compiles(), 0);
}

TEST_F(CorpusTest, NearlyAllAreServedByTheNewerToolsTooWithOurOwnPasses) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const Daemon daemon({"--device", "none", "--toolchain", *NewerTools()});
  const std::vector<nlohmann::json> served =
      Served(daemon, "off", {"--hoist-samples", "--clamp-fetch"});
  EXPECT_GE(served.size(), 0.975 * ModulesIn(*Corpus()).size());
  for (const nlohmann::json& line : served)
    EXPECT_NE(line.value("culprit", ""), "hoist-samples") << line["input"];
}

TEST_F(CorpusTest, EveryTableOfTexturesCanBeGuarded) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  const Daemon daemon({"--validation-layer"});
  std::set<std::pair<std::string, std::string>> tables;
  for (const nlohmann::json& line : Served(daemon, "off")) {
    for (const nlohmann::json& binding : line["reflection"]["bindings"]) {
      const std::string kind = binding["kind"];
      if (binding["count"] == 1 ||
          !(kind.ends_with("SAMPLED_IMAGE") || kind.ends_with("IMAGE_SAMPLER")))
        continue;
      tables.emplace(line["input"], binding["set"].dump() + ":" + binding["binding"].dump());
    }
  }
  EXPECT_GT(tables.size(), 10);
  for (const auto& [input, table] : tables) {
    const nlohmann::json line = daemon
                                    .Run({"compile", input, "-o", folder_ / "one.spv", "--json",
                                          "--guard-bindless", table + "=30:0"})
                                    .Line();
    EXPECT_THAT(line.value("verdict", ""), ::testing::AnyOf("verified", "inconclusive")) << line;
  }
  daemon.AwaitChecks();
  EXPECT_EQ(daemon.Stats().failed_audits(), 0) << daemon.process().err();
  EXPECT_FALSE(daemon.Stats().smoke_tests().contains("failed")) << daemon.process().err();
  EXPECT_EQ(daemon.Stats().validation_messages(), 0) << daemon.process().err();
}

TEST_F(CorpusTest, NearlyAllAreProvedAndPassOnTheDeviceWithNoMessageFromTheLayer) {
  const Daemon daemon({"--validation-layer"});
  std::map<std::string, size_t> verdicts;
  const std::vector<nlohmann::json> served = Served(daemon, "best-effort");
  for (const nlohmann::json& line : served) ++verdicts[line["verdict"]];
  EXPECT_GE(verdicts["verified"], 0.97 * served.size());
  EXPECT_LE(verdicts["fallback"], 0.02 * served.size());
  daemon.AwaitChecks();
  EXPECT_EQ(daemon.Stats().failed_audits(), 0) << daemon.process().err();
  EXPECT_FALSE(daemon.Stats().smoke_tests().contains("failed")) << daemon.process().err();
  EXPECT_EQ(daemon.Stats().validation_messages(), 0) << daemon.process().err();
}

}  // namespace
}  // namespace shadercache::testing
