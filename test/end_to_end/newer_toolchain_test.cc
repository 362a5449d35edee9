#include <csignal>

#include "test/support/checks.h"
#include "test/support/cluster_test.h"
#include "test/support/engine.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using nlohmann::json;

// The newer tools, calling themselves another release.
std::string Release(const fs::path& folder, const std::string& version) {
  return WrapNewerTools(folder, "spirv-opt",
                        "[[ $1 != --version ]] || { echo SPIRV-Tools " + version + "; exit; }");
}

std::string TooNew() { return CasePath("float-controls2"); }

class NewerToolchainTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
    newer_ = *NewerTools();
  }

  void Restart(const Words& toolchains) {
    Words flags = flags_;
    flags.insert(flags.end(), {"--toolchain", "linked"});
    for (const std::string& each : toolchains) flags.insert(flags.end(), {"--toolchain", each});
    daemon_.Stop(SIGTERM);
    daemon_.Start(flags);
  }

  json Compile(const std::string& path, Words flags = {}) const {
    flags.insert(flags.begin(), {"compile", path, "-o", folder_ / "out.spv"});
    return daemon_.Json(flags);
  }
  std::string Refusal(Words flags = {}) const {
    return Compile(TooNew(), std::move(flags)).value("error", "");
  }

  TempDir folder_;
  const Words flags_ = {"--listen", "unix:" + folder_ / "socket", "--workers", "1", "--device",
                        "none"};
  Daemon daemon_{flags_};
  std::string newer_;
};

TEST_F(NewerToolchainTest, TakesOnlyWhatTheDefaultCannotRead) {
  const json plain = Compile(ExamplePath("tone_map.frag"));
  EXPECT_THAT(Refusal(), HasSubstr("newer than the toolchain"));

  Restart({Release(folder_ / "between", "v2024.1"), newer_});
  const json again = Compile(ExamplePath("tone_map.frag"));
  EXPECT_EQ(again["cache"], "hit");
  EXPECT_EQ(again["key"], plain["key"]);
  const json first = Compile(TooNew());
  EXPECT_EQ(first["cache"], "miss");
  const json named = Compile(TooNew(), {"--toolchain", newer_});
  EXPECT_EQ(named["cache"], "hit");
  EXPECT_EQ(named["key"], first["key"]);
  for (const std::string& name : Words{"linked", daemon_.Stats().toolchains(0).fingerprint()})
    EXPECT_THAT(Refusal({"--toolchain", name}), HasSubstr("newer than the toolchain"));
}

TEST_F(NewerToolchainTest, AHitIsOneLookupByDigest) {
  Restart({newer_});
  const json first = Compile(TooNew());
  const json explained = daemon_.Json({"explain", TooNew()});
  EXPECT_EQ(explained["key"], first["key"]);
  EXPECT_EQ(explained["miss"]["cause"], "new_shader");

  Restart({newer_});
  EXPECT_EQ(Compile(TooNew())["cache"], "hit");
  const v1::Stats stats = daemon_.Stats();
  EXPECT_EQ(stats.hits(), 1);
  EXPECT_EQ(stats.misses() + stats.errors() + stats.compiles(), 0);
}

TEST_F(NewerToolchainTest, AnswersFollowItWhenItIsAddedChangedOrRemoved) {
  const std::string local = folder_ / "local";
  const auto get = [&] {
    shc_client_desc desc = ClientDesc(daemon_.address(), local.c_str());
    const shc::Client engine(desc);
    shc_client_sync(engine.get(), kAmple);
    const std::vector<std::string> codes = {ReadFile(TooNew())};
    return GetAll(engine, codes, ProfileWith({}))[0]->status;
  };
  EXPECT_EQ(get(), SHC_UNSUPPORTED);
  Restart({newer_});
  EXPECT_EQ(get(), SHC_OK);
  const json first = Compile(TooNew());

  Restart({Release(folder_ / "later", "v2099.1")});
  EXPECT_EQ(get(), SHC_OK);
  EXPECT_EQ(daemon_.Stats().compiles(), 1);
  EXPECT_NE(Compile(TooNew())["key"], first["key"]);

  Restart({Release(folder_ / "older", "v2019.1")});
  EXPECT_EQ(get(), SHC_UNSUPPORTED);
}

TEST_F(NewerToolchainTest, JobsPinsPacksAndVerifyGoThereToo) {
  Restart({newer_});
  EXPECT_EQ(daemon_.CountCached(TooNew()), 0);
  EXPECT_EQ(daemon_.Run({"pin", "release", TooNew()}).status, 0);
  EXPECT_EQ(daemon_.CountCached(TooNew()), 1);
  EXPECT_EQ(daemon_.Json({"pin", "--list"})["shaders"], 1);
  EXPECT_NE(daemon_.Run({"prewarm", TooNew(), "--toolchain", "linked"}).status, 0);
  const Exit verify = daemon_.Run({"verify", TooNew(), TooNew()});
  EXPECT_THAT(verify.out + verify.err, Not(HasSubstr("newer than the toolchain")));

  daemon_.Stop(SIGTERM);
  Words small = flags_;
  small.insert(small.end(), {"--toolchain", "linked", "--toolchain", newer_, "--max-size", "128KiB",
                             "--memory-tier", "0"});
  daemon_.Start(small);
  for (int i = 0; i < 8; ++i) Compile(WriteFile(folder_ / "big.spv", PaddedShader(i, 50'000)));
  Await("an eviction", [&] { return daemon_.Stats().evictions() > 2; });
  EXPECT_EQ(Compile(TooNew())["cache"], "hit");

  daemon_.Stop(SIGTERM);
  daemon_.Start({"--toolchain", "linked", "--toolchain", newer_});
  const Exit pack =
      daemon_.Run({"pack", TooNew(), ExamplePath("tone_map.frag"), "-o", folder_ / "a.pack"});
  EXPECT_EQ(pack.status, 0) << pack.out << pack.err;
  EXPECT_EQ(daemon_.Run({"pack", "--check", folder_ / "a.pack"}).status, 0);
}

TEST_F(NewerToolchainTest, TheUsersOwnDaemonFindsTheNewestThatWorks) {
  const std::string broken = WrapNewerTools(folder_ / "broken", "spirv-val", "exit 127");
  const std::string older = Release(folder_ / "older", "v2019.1");
  const std::string on_path = Release(folder_ / "path", "v2098.1");
  const std::string in_sdk = Release(folder_ / "sdk/bin", "v2099.1");
  const auto found = [&](const std::string& sdk, const std::string& path) {
    const auto run = [&](const Words& arguments) {
      Words words = {"env",
                     "-u",
                     "SHADERCACHE_SERVER",
                     "XDG_CACHE_HOME=" + folder_.path(),
                     "XDG_CONFIG_HOME=" + folder_.path(),
                     "SHADERCACHED_DEVICE=none",
                     "VULKAN_SDK=" + sdk,
                     "PATH=" + path + ":/usr/bin:/bin",
                     kCommand};
      words.insert(words.end(), arguments.begin(), arguments.end());
      return Execute(words);
    };
    EXPECT_EQ(run({"compile", TooNew(), "-o", folder_ / "out.spv"}).status, 0);
    const json toolchains = run({"stats", "--json"}).Line()["toolchains"];
    EXPECT_EQ(run({"stop"}).status, 0);
    EXPECT_EQ(toolchains.size(), 2);
    EXPECT_EQ(toolchains[0]["name"], "linked");
    return toolchains.back()["name"].get<std::string>();
  };
  EXPECT_EQ(found(folder_ / "sdk", on_path), fs::canonical(in_sdk));
  EXPECT_EQ(found(broken, older + ":" + on_path), fs::canonical(on_path));
  EXPECT_EQ(found(older, broken), fs::canonical(newer_));
}

using NewerToolchainFleetTest = ClusterTest;

TEST_F(NewerToolchainFleetTest, OnlyDaemonsThatHaveItServeWhatItMade) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  for (int i = 0; i < 2; ++i) {
    Words flags = Flags(daemons_.size());
    flags.insert(flags.end(), {"--toolchain", "linked", "--toolchain", *NewerTools()});
    daemons_.emplace_back(flags);
  }
  EXPECT_TRUE(Compile(AddDaemon(), TooNew()).contains("error"));
  AwaitUploads(daemons_[2]);
  EXPECT_EQ(daemons_[0].Run({"prewarm", TooNew()}).status, 0);
  for (const Daemon& daemon : daemons_) AwaitUploads(daemon);
  EXPECT_EQ(Compile(daemons_[1], TooNew())["cache"], "hit");
  EXPECT_EQ(daemons_[1].Stats().compiles(), 0);
  EXPECT_TRUE(Compile(daemons_[2], TooNew()).contains("error"));
}

}  // namespace
}  // namespace shadercache::testing
