// That the daemon acts on its settings. The tests in test/server cover how it reads and judges
// them.

#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

Exit CheckConfig(Words flags) {
  flags.insert(flags.begin(), {kDaemon, "--check-config", "--device", "none"});
  return Execute(flags);
}

MATCHER_P2(ExitsWith, status, text, "") {
  *result_listener << arg.status << ": " << arg.out << arg.err;
  return arg.status == status && (arg.out + arg.err).find(text) != std::string::npos;
}

TEST(SettingsTest, TheDaemonRunsWithTheSettingsOfItsFile) {
  const TempDir folder;
  const std::string file =
      WriteFile(folder / "d.toml", "workers = 3\nmax-size = \"1.5GiB\"\ndevice = \"none\"");
  const v1::Stats stats = Daemon({"--config", file}).Stats();
  EXPECT_EQ(stats.workers(), 3);
  EXPECT_EQ(stats.max_disk_bytes(), uint64_t{3} << 29);
}

// Only --check-config is given these addresses, so nothing listens on them.
TEST(SettingsTest, ACheckReportsTheSettingsAndCreatesNothing) {
  const TempDir folder;
  EXPECT_THAT(CheckConfig({"--data", folder / "store", "--listen", "0.0.0.0:5", "--insecure"}),
              ExitsWith(0, "grpc=0.0.0.0:5 http=127.0.0.1:0"));
  EXPECT_FALSE(fs::exists(folder / "store"));
}

TEST(SettingsTest, WrongSettingsExitWith2AndUnusableResourcesWith1) {
  const TempDir folder;
  const std::string file = WriteFile(folder / "file", "[");
  EXPECT_THAT(CheckConfig({"--workers", "many"}), ExitsWith(2, "--workers"));
  EXPECT_THAT(CheckConfig({"--tls-cert", file, "--tls-key", file}), ExitsWith(2, "as PEM"));
  EXPECT_THAT(CheckConfig({"--access", file}), ExitsWith(2, "file:1"));
  EXPECT_THAT(CheckConfig({"--http", "0.0.0.0:0"}), ExitsWith(2, "is beyond loopback"));
  EXPECT_THAT(CheckConfig({"--data", file}), ExitsWith(1, "Not a directory"));
  EXPECT_THAT(CheckConfig({"--listen", "unix:" + folder / "absent/socket"}),
              ExitsWith(1, "a folder that exists"));
  EXPECT_THAT(CheckConfig({"--toolchain", folder.path()}), ExitsWith(1, "spirv-opt"));
}

}  // namespace
}  // namespace shadercache::testing
