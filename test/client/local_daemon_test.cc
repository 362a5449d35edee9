// The per-user daemon across an upgrade.

#include <fcntl.h>

#include "base/unix_socket.h"
#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class LocalDaemonUpgradeTest : public ::testing::Test {
 protected:
  LocalDaemonUpgradeTest() {
    WriteFile(home_ / "shadercache/local.toml", "workers = 1\ndevice = \"none\"\n");
    for (const char* copy : {"one", "two"}) {
      fs::create_directory(home_ / copy);
      for (const std::string program :
           {"shadercache", "shadercached", "shadercache-worker", "shadercache-optimiser",
            "shadercache-front-end", "shadercache-pipeline-builder"}) {
        fs::copy(BUILD_DIR "/bin/" + program, home_ / copy);
      }
    }
  }
  ~LocalDaemonUpgradeTest() override { Execute(Command("two", {"stop"})); }

  Words Command(const std::string& copy, Words arguments) const {
    arguments.insert(arguments.begin(),
                     {"env", "-u", "SHADERCACHE_SERVER", "XDG_CACHE_HOME=" + home_.path(),
                      "XDG_CONFIG_HOME=" + home_.path(), home_ / (copy + "/shadercache")});
    return arguments;
  }

  Words Compile(const std::string& copy, int number) const {
    const std::string input =
        WriteFile(home_ / (std::to_string(number) + ".spv"), NumberedShader(number));
    return Command(copy, {"compile", input, "-o", input + ".out"});
  }

  // Each daemon counts from 0, so this tells whether the daemon has been replaced.
  int Requests(const std::string& copy) const {
    const nlohmann::json stats = Execute(Command(copy, {"stats", "--json"})).Line();
    return stats["hits"].get<int>() + stats["misses"].get<int>();
  }

  // Replaces a program as a package manager does, by one of the same version and size that differs
  // in its build id.
  void Upgrade(const std::string& program) const {
    std::string bytes = ReadFile(home_ / program);
    const std::string note_type_and_name("\3\0\0\0GNU\0", 8);
    bytes.at(bytes.find(note_type_and_name) + note_type_and_name.size()) ^= 1;
    fs::permissions(WriteFile(home_ / "new", bytes), fs::perms::owner_all);
    fs::rename(home_ / "new", home_ / program);
  }

  TempDir home_;
};

TEST_F(LocalDaemonUpgradeTest, ManyCommandsAtOnceReplaceAnotherBuildOnce) {
  ASSERT_EQ(Execute(Compile("one", 0)).status, 0);
  for (const char* program : {"one/shadercached", "one/shadercache-worker"}) {
    Upgrade(program);
    std::vector<std::unique_ptr<Process>> builds(6);
    for (size_t i = 0; i < builds.size(); ++i)
      builds[i] = std::make_unique<Process>(Compile("one", i));
    for (const auto& build : builds) {
      const Exit exit = build->Wait();
      EXPECT_EQ(exit.status, 0) << exit.err;
    }
    EXPECT_EQ(Requests("one"), 6) << program;
  }
}

TEST_F(LocalDaemonUpgradeTest, ACopyOfTheSameBuildSharesTheDaemonWhileItsProgramsAreThere) {
  ASSERT_EQ(Execute(Compile("one", 0)).status, 0);
  EXPECT_EQ(Requests("two"), 1);
  fs::remove_all(home_ / "one");
  EXPECT_EQ(Requests("two"), 0);
  EXPECT_THAT(Execute(Compile("two", 0)).out, HasSubstr("1 hit"));
}

TEST_F(LocalDaemonUpgradeTest, ADaemonOfUnknownBuildIsReplaced) {
  const std::string address = Execute(Command("one", {"doctor", "--json"})).Lines().at(0)["server"];
  Execute(Command("one", {"stop"}));
  Await("the daemon to go", [&] { return !IsListening(address.substr(address.find('/'))); });
  Daemon unknown({"--listen", address, "--device", "none"});
  EXPECT_EQ(Requests("one"), 0);
  EXPECT_FALSE(unknown.process().running());
}

TEST_F(LocalDaemonUpgradeTest, ACommandThatIsRunningKeepsItsDaemonToTheEnd) {
  Upgrade("two/shadercached");
  ASSERT_EQ(Requests("one"), 0);
  const std::string pipe = home_ / "pipe.spv";
  ASSERT_EQ(Execute({"mkfifo", pipe}).status, 0);
  Process old_command(Command("one", {"compile", pipe, "-o", home_ / "out.spv"}));
  // Opening returns once the command has found its daemon, and waits for its input.
  UniqueFd input(open(pipe.c_str(), O_WRONLY | O_CLOEXEC));
  Process new_command(Command("two", {"stats", "--json"}));
  EXPECT_EQ(Requests("one"), 0);
  const std::string shader = NumberedShader(0);
  ASSERT_EQ(write(input.get(), shader.data(), shader.size()), std::ssize(shader));
  input = UniqueFd();
  EXPECT_EQ(old_command.Wait().status, 0);
  const nlohmann::json stats = new_command.Wait().Line();
  EXPECT_EQ(stats["entries"], 1);
  EXPECT_EQ(stats["misses"], 0);
}

}  // namespace
}  // namespace shadercache::testing
