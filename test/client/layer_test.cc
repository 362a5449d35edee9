#include <csignal>
#include <set>

#include "client/library/profile.h"
#include "client/library/result.h"
#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/screen.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

const std::string kFindable = "XDG_DATA_DIRS=" BUILD_DIR "/share:/usr/share";
const std::string kValidated = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation";
const std::string kProbe = BUILD_DIR "/bin/layer-probe";

class LayerTest : public ::testing::Test {
 protected:
  // `words` start with more variables.
  Exit RunUnderLayer(const Words& words) {
    Words command = {"env",
                     kFindable,
                     "SHADERCACHE_LAYER=1",
                     "SHADERCACHE_LOG=1",
                     "SHADERCACHE_SWAP=1",
                     "SHADERCACHE_EXIT_WAIT_MS=120000",
                     "SHADERCACHE_SERVER=" + daemon_.address(),
                     "SHADERCACHE_LOCAL_CACHE=" + folder_ / "local"};
    command.insert(command.end(), words.begin(), words.end());
    Exit exit = Execute(command);
    EXPECT_EQ(exit.status, 0) << exit.err;
    EXPECT_THAT(exit.out + exit.err, Not(HasSubstr("Validation ")));
    return exit;
  }

  // Makes the local cache answer the first shader with the second, to show which a driver got.
  void Plant(const std::string& asked, const std::string& given) {
    const local::Key key{Digest::Of(asked), library::Profile::Default().digest};
    local::Cache cache(folder_ / ("local/" + Digest::Of(daemon_.address()).hex().substr(0, 16)),
                       1 << 20);
    ASSERT_TRUE(cache.Put({key}, library::Result::OfBytes(given, SHC_ORIGIN_DAEMON).Encode(), {}));
    // It would say that the cache is of another store.
    daemon_.Stop(SIGKILL);
  }

  TempDir folder_;
  Daemon daemon_{{"--max-driver-cache", "1MiB"}};
  const std::string shader_ = WriteFile(folder_ / "one.spv", WordWriter(1));
};

TEST_F(LayerTest, VkcubeHitsInItsSecondRunFindsItsPipelinesInItsThirdAndLooksTheSame) {
  const auto draw = [&](const std::string& setting, std::string& log) {
    const Screen screen;
    log =
        RunUnderLayer({kValidated, "DISPLAY=" + screen.name(), setting, "vkcube", "--c", "5"}).err;
    return screen.Pixels();
  };
  std::string log;
  const std::string picture = draw("SHADERCACHE_LAYER=0", log);
  EXPECT_THAT(log, Not(HasSubstr("shadercache")));
  EXPECT_GT(std::set(picture.begin(), picture.end()).size(), 100) << "it shows no cube";

  EXPECT_TRUE(draw("SHADERCACHE_PUBLISH=1", log) == picture);
  EXPECT_THAT(log, ::testing::ContainsRegex("0 swapped, 2 missed; .*none fetched.*, published"));
  EXPECT_TRUE(draw("SHADERCACHE_PUBLISH=1", log) == picture);
  EXPECT_THAT(log, HasSubstr("2 swapped, 0 missed"));
  EXPECT_TRUE(draw("SHADERCACHE_PUBLISH=1", log) == picture);
  EXPECT_THAT(
      log, ::testing::ContainsRegex("2 swapped, 0 missed; .* fetched [0-9]+ bytes, nothing new"));

  const v1::Stats stats = daemon_.Stats();
  EXPECT_THAT(stats.verdicts(), ElementsAre(::testing::Pair("verified", 2)));
  EXPECT_EQ(stats.misses(), 2);
  EXPECT_EQ(stats.driver_caches(), 1);
}

TEST_F(LayerTest, TheDriverGetsTheCachedCodeHoweverItIsGiven) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  Plant(ReadFile(shader_), WordWriter(2));
  EXPECT_EQ(RunUnderLayer({"SHADERCACHE_LAYER_DISABLE=1", kProbe, "module", shader_}).out, "1\n");
  for (const char* way : {"module", "inline", "saved-cache"})
    EXPECT_EQ(RunUnderLayer({kValidated, "SHADERCACHE_PUBLISH=1", kProbe, way, shader_}).out, "2\n")
        << way;
  // Debian's validation layer is older than these.
  for (const char* way : {"behind-a-link", "shader-object"})
    EXPECT_EQ(RunUnderLayer({kProbe, way, shader_}).out, "2\n") << way;
}

TEST_F(LayerTest, WaitsForAShaderOnlyIfToldToAndPublishesNothingUnasked) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  const Exit exit = RunUnderLayer({"SHADERCACHE_WAIT_MS=120000", kProbe, "module", shader_});
  EXPECT_EQ(exit.out, "1\n");
  EXPECT_THAT(exit.err, HasSubstr("1 swapped, 0 missed"));
  EXPECT_EQ(daemon_.Stats().driver_caches(), 0);
}

TEST_F(LayerTest, AGameRunsAsItIsWithoutADaemonOrWithABadSetting) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  const Exit misspelt = RunUnderLayer({"SHADERCACHE_VERIFY=requierd", kProbe, "module", shader_});
  EXPECT_EQ(misspelt.out, "1\n");
  EXPECT_THAT(misspelt.err, HasSubstr("SHADERCACHE_VERIFY must be best-effort, required or off"));
  EXPECT_EQ(daemon_.Stats().misses(), 0);

  daemon_.Stop(SIGKILL);
  const Exit alone = RunUnderLayer({kValidated, kProbe, "module", shader_});
  EXPECT_EQ(alone.out, "1\n");
  EXPECT_THAT(alone.err, HasSubstr("1 missed; pipeline cache: none fetched (cannot reach"));
}

TEST(LayerInTheDaemonTest, LeavesTheVerifierAlone) {
  const TempDir folder;
  Process daemon({"env", kFindable, "SHADERCACHE_LAYER=1",
                  "SHADERCACHE_SERVER=unix:" + folder / "socket", "SHADERCACHE_LOCAL_CACHE=none",
                  kDaemon, "--data", folder / "data", "--listen", "unix:" + folder / "socket"});
  Await("the daemon", [&] { return !daemon.out().empty() || !daemon.running(); });
  const AdminClient admin("unix:" + folder / "socket");
  ASSERT_THAT(admin.Verify(NumberedShader(1), NumberedShader(2), false), IsOk());
  for (const pid_t worker : ChildrenOf(daemon.pid()))
    EXPECT_THAT(ReadFile("/proc/" + std::to_string(worker) + "/maps"),
                Not(HasSubstr("VkLayer_shadercache")));
}

}  // namespace
}  // namespace shadercache::testing
