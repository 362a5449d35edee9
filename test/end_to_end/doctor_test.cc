#include <csignal>

#include "test/support/access_test.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

TEST(DoctorTest, FindsAWellDaemonWellAndStoresNothing) {
  const Daemon daemon;
  const Exit exit = daemon.Run({"doctor"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.out, ContainsRegex("ok +trial +a small shader was built, validated and proved"));
  EXPECT_EQ(daemon.Stats().entries() + daemon.Stats().misses(), 0);
  EXPECT_THAT(daemon.Run({"doctor", "--toolchain", "nonesuch"}).out,
              ContainsRegex("problem +toolchain"));
  EXPECT_THAT(Execute({kCommand, "--server", "grpcs://" + daemon.address(), "doctor"}).out,
              HasSubstr("the daemon does not"));
  EXPECT_THAT(Execute({kCommand, "--server", daemon.http_address(), "doctor"}).out,
              HasSubstr("not its HTTP one"));
}

TEST(DoctorTest, NamesABrokenToolchainAndAMissingDevice) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const TempDir tools;
  for (const char* name : {"spirv-opt", "spirv-val"})
    fs::create_symlink(*NewerTools() / name, tools / name);
  const Daemon daemon({"--toolchain", tools.path(), "--device", "none"});
  fs::remove(tools / "spirv-val");
  const Exit exit = daemon.Run({"doctor"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.out, AllOf(ContainsRegex("warning +device +shaders are proved, but not smoke"),
                              ContainsRegex("problem +trial .*spirv-val")));
}

TEST_F(AccessTest, TheDoctorNamesEachWayOfFailingToGetIn) {
  const std::string& address = daemon_->address();
  EXPECT_THAT(daemon_->Run({"doctor"}).out,
              HasSubstr("the daemon speaks TLS, and this client does not"));
  EXPECT_THAT(Execute({kCommand, "--server", "grpcs://" + address, "doctor"}).out,
              HasSubstr("give --tls-ca"));
  EXPECT_THAT(Execute({kCommand, "--server", Replaced(address, "127.0.0.1", "localhost"),
                       "--tls-ca", tls_.Cert("ca"), "doctor"})
                  .out,
              HasSubstr("does not list localhost"));
  EXPECT_THAT(daemon_->Run({"doctor", "--token-file", folder_ / "absent"}).out,
              ContainsRegex("problem +access .*absent"));
  EXPECT_THAT(RunAs("stranger", {"doctor"}).out, HasSubstr("does not know that token"));
  EXPECT_THAT(RunAs("read", {"doctor"}).out, HasSubstr("a miss fails without the role compile"));
  EXPECT_THAT(RunAs("game", {"doctor", "--project", "other"}).out,
              HasSubstr("a token that covers other"));
  EXPECT_EQ(RunAs("game", {"doctor"}).status, 0);
  daemon_->Stop(SIGKILL);
  EXPECT_THAT(daemon_->Run({"doctor"}).out, HasSubstr("Connection refused"));
}

}  // namespace
}  // namespace shadercache::testing
