// Commands that do not reach a daemon at their first attempt.

#include <poll.h>

#include <set>

#include "base/unix_socket.h"
#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

UniqueFd ListenAt(const std::string& path) {
  const sockaddr_un address = UnixAddress(path);
  UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener.get(), 1) != 0)
    throw std::runtime_error("cannot listen at " + path);
  return listener;
}

class FirstContactTest : public ::testing::Test {
 protected:
  // Runs a command against `servers`, among which `door_` drops one connection and then leads to
  // the daemon.
  Exit RunThroughDoor(const std::string& servers, Words words) const {
    fs::remove(door_);
    const UniqueFd listener = ListenAt(door_);
    words.insert(words.begin(), {kCommand, "--server", servers});
    Process command(words);
    {
      const UniqueFd dropped(accept(listener.get(), nullptr, nullptr));
      fs::remove(door_);
      fs::create_symlink(folder_ / "real", door_);
    }
    return command.Wait();
  }

  const TempDir folder_;
  const std::string door_ = folder_ / "door";
  const std::string nobody_ = "unix:" + folder_ / "nobody";
  const std::string shader_ = ExamplePath("blur.frag");
  const Daemon daemon_{{"--device", "none", "--listen", "unix:" + folder_ / "real"}};
};

TEST_F(FirstContactTest, ADroppedConnectionFailsNoCommand) {
  for (const std::string& servers : {"unix:" + door_, "unix:" + door_ + "," + nobody_}) {
    for (const Words& words : {Words{"stats"}, Words{"purge", "--all"}, Words{"prewarm", shader_},
                               Words{"compile", shader_, "-o", folder_ / "out"},
                               Words{"pack", shader_, "-o", folder_ / "pack"}}) {
      const Exit exit = RunThroughDoor(servers, words);
      EXPECT_EQ(exit.status, 0) << words.front() << " at " << servers << ": " << exit.err;
    }
  }
  EXPECT_EQ(RunThroughDoor("unix:" + door_, {"jobs"}).status, 0);
}

TEST_F(FirstContactTest, ADaemonThatIsDownLeavesTheOthersTimeToListTheirJobs) {
  ASSERT_EQ(daemon_.Run({"prewarm", shader_}).status, 0);
  // Less than a command would wait for the first.
  const Exit exit = Execute({kCommand, "--server", nobody_ + "," + daemon_.address(), "jobs",
                             "--json", "--timeout", "2.9"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("cannot reach a daemon at " + nobody_));
  EXPECT_EQ(exit.Lines().size(), 1) << exit.err;
}

TEST_F(FirstContactTest, TheDoctorBlamesNoDaemonForAnothersSilence) {
  const UniqueFd silent = ListenAt(door_);
  const Exit exit = Execute({kCommand, "--server", "unix:" + door_ + "," + daemon_.address(),
                             "doctor", "--json", "--timeout", "6"});
  EXPECT_EQ(exit.status, 1);
  std::set<std::string> examined;
  for (const nlohmann::json& finding : exit.Lines()) {
    if (finding.at("server") == daemon_.address()) examined.insert(finding.at("subject"));
  }
  EXPECT_THAT(examined, ::testing::Contains("toolchain")) << exit.out;
}

TEST_F(FirstContactTest, ALargeCompileWaitsOnceForAnAbsentDaemonAndAccountsForEveryFile) {
  const std::string code = ReadFile(shader_);
  for (int i = 0; i < 600; ++i) WriteFile(folder_ / ("in/" + std::to_string(i) + ".spv"), code);
  Words words = {"env",          "XDG_CACHE_HOME=" + folder_ / "cache",
                 kCommand,       "--server",
                 nobody_,        "compile",
                 folder_ / "in", "-o",
                 folder_ / "out"};
  Process plain(words);
  words.emplace_back("--json");
  const Exit json = Execute(words);
  EXPECT_EQ(json.status, 1);
  ASSERT_EQ(json.Lines().size(), 600);
  EXPECT_THAT(json.Lines().back().value("error", ""), HasSubstr("not tried"));

  const Exit exit = plain.Wait();
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("more shaders were not tried, since no daemon answers at"));
  EXPECT_THAT(exit.out, HasSubstr("600 failed"));
}

TEST_F(FirstContactTest, OnlyABuildsFirstCommandWaitsForADaemonThatIsDown) {
  const Words compile = {"env",           "XDG_CACHE_HOME=" + folder_ / "cache",
                         kCommand,        "--server",
                         "unix:" + door_, "compile",
                         shader_,         "-o",
                         folder_ / "out"};
  ASSERT_EQ(Execute(compile).status, 1);
  {
    // Without the first one's note it would connect again and again.
    const UniqueFd listener = ListenAt(door_);
    Process second(compile);
    int attempts = 0;
    for (pollfd waiting{listener.get(), POLLIN}; second.running();) {
      if (poll(&waiting, 1, 10) > 0)
        attempts += UniqueFd(accept(listener.get(), nullptr, nullptr)).valid() ? 1 : 0;
    }
    EXPECT_THAT(second.Wait().err, HasSubstr("cannot reach a daemon"));
    EXPECT_LE(attempts, 2);
  }
  fs::remove(door_);
  fs::create_symlink(folder_ / "real", door_);
  EXPECT_EQ(Execute(compile).status, 0);
  EXPECT_FALSE(fs::exists(folder_ / "cache/shadercache/unreachable"));
}

}  // namespace
}  // namespace shadercache::testing
