// A client with several addresses.

#include <thread>

#include <absl/strings/str_cat.h>

#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

class FailoverTest : public EngineTest {
 protected:
  Daemon spare_{{"--device", "none"}};
  const std::string nobody_ = UnusedAddress(folder_ / "nobody");
  const std::string addresses_ = absl::StrCat(nobody_, ", ", address_, ",", spare_.address());
};

TEST_F(FailoverTest, ItMovesOnFromADeadDaemonAndGoesBack) {
  const shc::Client client(ClientDesc(addresses_));
  EXPECT_EQ(client.Get({}, request_, kAmple)->status, SHC_OK);
  EXPECT_EQ(spare_.Stats().misses(), 0);
  daemon_.Stop(SIGKILL);
  EXPECT_EQ(client.Get({}, request_, kAmple)->status, SHC_OK);
  EXPECT_EQ(spare_.Stats().misses(), 1);
  daemon_.Start(Flags());
  Await("its return", [&] {
    return client.Get({}, request_, kAmple)->status == SHC_OK && daemon_.Stats().hits() > 0;
  });
}

TEST_F(FailoverTest, ADaemonThatNeverAnswersIsPassedOver) {
  Signal(SIGSTOP);
  for (const Words& command :
       {Words{"compile", ExamplePath("blur.frag"), "-o", folder_ / "out.spv"},
        Words{"prewarm", ExamplePath("blur.frag")}}) {
    Words words = {kCommand, "--server", addresses_};
    words.insert(words.end(), command.begin(), command.end());
    EXPECT_EQ(Execute(words).status, 0);
  }
  EXPECT_EQ(spare_.Stats().compiles(), 1);
}

TEST_F(FailoverTest, AJobIsNamedWithItsDaemon) {
  const std::string both = absl::StrCat(address_, ",", spare_.address());
  spare_.Run({"prewarm", ExamplePath("blur.frag")});
  EXPECT_EQ(Execute({kCommand, "--server", both, "jobs", "--json"}).Line()["server"],
            spare_.address());
  EXPECT_EQ(Execute({kCommand, "--server", both, "jobs", "1", "--cancel"}).status, 2);
}

TEST_F(FailoverTest, CommandsAboutOneDaemonsStateNeverGoToASpare) {
  const std::string shader = ExamplePath("blur.frag");
  ASSERT_EQ(spare_.Run({"pin", "1.0", shader}).status, 0);
  std::vector<std::unique_ptr<Process>> commands;
  for (Words words : std::vector<Words>{{"purge", "--all", "--force"},
                                        {"backup", folder_ / "backup"},
                                        {"pin", "1.0", "--remove"},
                                        {"pin", "2.0", shader},
                                        {"pin", "--list"},
                                        {"reverify"},
                                        {"stop"}}) {
    if (words[0] != "stop") words.insert(words.end(), {"--timeout", "1"});
    words.insert(words.begin(), {kCommand, "--server", nobody_ + "," + spare_.address()});
    commands.push_back(std::make_unique<Process>(words));
  }
  for (const auto& command : commands) {
    const Exit exit = command->Wait();
    EXPECT_EQ(exit.status, 1);
    EXPECT_THAT(exit.err, HasSubstr("only to the first address, " + nobody_ + ";"));
  }
  EXPECT_FALSE(fs::exists(folder_ / "backup"));
  EXPECT_EQ(spare_.Run({"pin", "--list", "--json"}).Line()["name"], "1.0");
  EXPECT_EQ(spare_.CountCached(shader), 1);

  const std::string both = absl::StrCat(spare_.address(), ",", address_);
  EXPECT_THAT(Execute({kCommand, "--server", both, "prewarm", shader}).out,
              HasSubstr("on " + spare_.address() + " is done"));
  EXPECT_EQ(Execute({kCommand, "--server", both, "purge", "--all", "--force"}).status, 0);
  EXPECT_EQ(spare_.CountCached(shader), 0);
}

TEST_F(FailoverTest, ACompileInProgressIsAskedOfTheNext) {
  daemon_.Stop(SIGKILL);
  daemon_.Start(Flags({"--device", "none", "--workers", "1"}));
  daemon_.SignalWorker(SIGSTOP);
  Process client({kCommand, "--server", addresses_, "compile", ExamplePath("blur.frag"), "-o",
                  folder_ / "out.spv"});
  Await("the compile", [&] { return daemon_.Stats().running() == 1; });
  daemon_.Stop(SIGKILL);
  EXPECT_EQ(client.Wait().status, 0);
}

TEST_F(FailoverTest, ACompileInProgressOutlastsAnOutageOfSomeSeconds) {
  daemon_.Stop(SIGKILL);
  daemon_.Start(Flags({"--device", "none", "--workers", "1"}));
  daemon_.SignalWorker(SIGSTOP);
  Process client(daemon_.Command({"compile", ExamplePath("blur.frag"), "-o", folder_ / "out.spv"}));
  Await("the compile", [&] { return daemon_.Stats().running() == 1; });
  daemon_.Stop(SIGKILL);
  std::this_thread::sleep_for(CallLimits().retry_timeout + std::chrono::seconds(1));
  daemon_.Start(Flags());
  EXPECT_EQ(client.Wait().status, 0);
}

TEST(HostNameTest, IsResolvedAndABadAddressIsNamed) {
  const Daemon daemon({"--device", "none"});
  EXPECT_EQ(
      Execute({kCommand, "--server", Replaced(daemon.address(), "127.0.0.1", "localhost"), "stats"})
          .status,
      0);
  for (const char* address : {"localhost", "localhost:", "localhost:99999", "http://localhost:1"}) {
    for (const Words& words :
         {Words{kCommand, "--server", address, "stats"},
          Words{"env", std::string("SHADERCACHE_SERVER=") + address, kCommand, "stats"}}) {
      const Exit exit = Execute(words);
      EXPECT_EQ(exit.status, 2);
      EXPECT_THAT(exit.err, HasSubstr(std::string(address) + " will not do: it is not HOST:PORT"));
    }
  }
}

TEST(HostNameTest, AMalformedAddressMakesNoClient) {
  const auto create = [](const std::string& server) {
    const shc_client_desc desc = ClientDesc(server);
    shc_client* client = nullptr;
    const shc_status status = shc_client_create(&desc, &client);
    shc_client_destroy(client);
    return status;
  };
  for (const char* address :
       {"http://127.0.0.1:1", "127.0.0.1:1x", "127.0.0.1:+1", "127.0.0.1:1/", ":1", "[::1]",
        "[::1:1", "\"localhost:1\"", "local host:1", "localhost:1;localhost:2",
        "localhost:1,localhost", "grpcs://", "unix:", ","})
    EXPECT_EQ(create(address), SHC_INVALID_ARGUMENT) << address;
  // A client with no local cache connects only when it is asked for something.
  for (const char* address : {"localhost:1", "grpcs://build_7.local-host:1", "[::1]:1",
                              "[::1%lo]:1", "127.0.0.1:1, grpc://localhost:2"})
    EXPECT_EQ(create(address), SHC_OK) << address;
}

}  // namespace
}  // namespace shadercache::testing
