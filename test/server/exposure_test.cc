#include "server/config/exposure.h"

#include "base/sandbox.h"
#include "server/config/environment.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/scoped_variable.h"

namespace shadercache::testing {
namespace {

TEST(ExposureTest, OnlyLoopbackAndUnixSocketsAreLocal) {
  for (const char* address : {"127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "localhost:1", "unix:/s"})
    EXPECT_TRUE(IsLocal(address)) << address;
  for (const char* address : {"0.0.0.0:1", "[::]:1", "192.0.2.7:1", "[2001:db8::1]:1"})
    EXPECT_FALSE(IsLocal(address)) << address;
}

TEST(ExposureTest, ALocalDaemonNeedsNoProtection) {
  EXPECT_THAT(CheckExposure({}), IsOk());
  EXPECT_THAT(CheckExposure({.listen = "unix:/s", .http = "none"}), IsOk());
}

TEST(ExposureTest, EitherPortBeyondLoopbackNeedsTlsAndAccessControl) {
  const auto needs = [](const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  };
  for (const Config& exposed : {Config{.listen = "0.0.0.0:1"}, Config{.http = "[::]:1"}}) {
    Config config = exposed;
    EXPECT_THAT(CheckExposure(config), needs("(--tls-cert and --tls-key) and tokens"));
    config.access = "access.toml";
    EXPECT_THAT(CheckExposure(config), needs("it needs TLS"));
    config.tls = {"daemon.crt", "daemon.key"};
    EXPECT_EQ(CheckExposure(config).ok(), SandboxGap().empty());
    config.access = "";
    EXPECT_THAT(CheckExposure(config), needs("it needs tokens"));
  }
}

TEST(ExposureTest, InsecureWaivesBoth) {
  EXPECT_THAT(CheckExposure({.listen = "0.0.0.0:1", .http = "0.0.0.0:2", .insecure = true}),
              IsOk());
}

TEST(ExposureTest, WorkersAreKeptFromTheStoreAndEverySecret) {
  const TempDir home;
  const ScopedVariable home_variable("HOME", home.path());
  const ScopedVariable token_variable("SHADERCACHE_TOKEN_FILE", WriteFile(home / "token", ""));
  WriteFile(home / ".aws/credentials", "");
  Config config{.file = "/d.toml",
                .data = "/store",
                .listen = "unix:/socket",
                .tls = {"/daemon.crt", "/daemon.key"},
                .access = "/access.toml",
                .hide = {"/more"}};
  config.fleet.emplace().bucket.credentials_file = "/s3-keys";
  const std::vector<std::string> hidden = PathsToHide(config);
  EXPECT_THAT(hidden, ::testing::IsSupersetOf(std::vector<std::string>{
                          "/d.toml", "/store", "/socket", "/daemon.key", "/access.toml", "/more",
                          "/s3-keys", home / "token", home / ".aws"}));
  EXPECT_THAT(hidden, Not(::testing::Contains(home / ".ssh")));
  EXPECT_THAT(PathsToHide({}), Not(::testing::Contains("")));
}

TEST(ExposureTest, WorkersInheritNoVariableThatLooksSecret) {
  // In a child process, since this unsets the test's own variables too.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto survives = [](const char* name) {
    setenv(name, "x", 1);
    ForgetSecretVariables();
    return std::getenv(name) != nullptr;
  };
  const auto check = [&] {
    const std::array secret = {"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "db_password",
                               "CREDENTIALS_DIRECTORY", "API_KEY"};
    const std::array harmless = {"VK_DRIVER_FILES", "XKB_KEYMAP"};
    std::_Exit(std::ranges::none_of(secret, survives) && std::ranges::all_of(harmless, survives)
                   ? EXIT_SUCCESS
                   : EXIT_FAILURE);
  };
  EXPECT_EXIT(check(), ::testing::ExitedWithCode(EXIT_SUCCESS), "");
}

}  // namespace
}  // namespace shadercache::testing
