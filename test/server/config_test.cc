#include "server/config/config.h"

#include <deque>

#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/scoped_variable.h"

namespace shadercache::testing {
namespace {

class ConfigTest : public ::testing::Test {
 protected:
  using Flags = std::vector<std::string>;

  ConfigTest() {
    Set("HOME", folder_ / "home");
    for (const char* name : {"XDG_CACHE_HOME", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                             "AWS_SHARED_CREDENTIALS_FILE", "AWS_PROFILE"})
      Set(name, "");
  }
  ~ConfigTest() override {
    while (!variables_.empty()) variables_.pop_back();
  }

  void Set(const std::string& name, const std::string& value) {
    variables_.emplace_back(name, value);
  }
  Flags File(const std::string& text) {
    return {"--config", WriteFile(folder_ / "etc/d.toml", text)};
  }

  static Config Read(const Flags& flags = {}) { return std::get<Config>(Run(flags)); }

  // The message for settings that must be refused.
  static std::string ErrorOf(const Flags& flags = {}) {
    ::testing::internal::CaptureStderr();
    const std::variant<Config, int> result = Run(flags);
    std::string message = ::testing::internal::GetCapturedStderr();
    EXPECT_THAT(result, ::testing::VariantWith<int>(2));
    return message;
  }

  static std::variant<Config, int> Run(Flags flags) {
    flags.insert(flags.begin(), "shadercached");
    std::vector<char*> argv;
    for (std::string& flag : flags) argv.push_back(flag.data());
    return ReadConfig(argv.size(), argv.data());
  }

  TempDir folder_;
  std::deque<ScopedVariable> variables_;
};

TEST_F(ConfigTest, ByDefaultItServesOnLoopbackFromTheUsersCacheFolder) {
  const Config config = Read();
  EXPECT_EQ(config.task, Config::Task::kServe);
  EXPECT_EQ(config.listen, "127.0.0.1:7470");
  EXPECT_EQ(config.http, "127.0.0.1:7471");
  EXPECT_EQ(config.data, folder_ / "home/.cache/shadercache/daemon");
  EXPECT_EQ(config.max_size, uint64_t{10} << 30);
  EXPECT_FALSE(config.insecure || config.fleet.has_value());
}

TEST_F(ConfigTest, FlagsWinOverVariablesAndVariablesOverTheFile) {
  Set("SHADERCACHED_CONFIG", File("workers = 1\nmax-queue = 1\nmax-projects = 1")[1]);
  Set("SHADERCACHED_WORKERS", "2");
  Set("SHADERCACHED_MAX_QUEUE", "2");
  const Config config = Read({"--workers", "3"});
  EXPECT_EQ(config.workers, 3);
  EXPECT_EQ(config.max_queue, 2);
  EXPECT_EQ(config.max_projects, 1);
}

TEST_F(ConfigTest, AVariableCanSwitchOffWhatTheFileSwitchesOn) {
  const Flags file = File("insecure = true");
  EXPECT_TRUE(Read(file).insecure);
  Set("SHADERCACHED_INSECURE", "false");
  EXPECT_FALSE(Read(file).insecure);
}

TEST_F(ConfigTest, AnEmptyVariableIsUnset) {
  Set("SHADERCACHED_WORKERS", " ");
  EXPECT_EQ(Read(File("workers = 5")).workers, 5);
}

TEST_F(ConfigTest, AListComesWholeFromOneSource) {
  Flags flags = File(R"(hide = ["/file"])");
  Set("SHADERCACHED_HIDE", "/a:/b");
  EXPECT_THAT(Read(flags).hide, ElementsAre("/a", "/b"));
  flags.insert(flags.end(), {"--hide", "/c", "--hide", "/d"});
  EXPECT_THAT(Read(flags).hide, ElementsAre("/c", "/d"));
}

TEST_F(ConfigTest, AnotherGrpcAddressMovesOrRemovesTheHttpPort) {
  EXPECT_EQ(Read({"--listen", "127.0.0.1:9000"}).http, "127.0.0.1:0");
  EXPECT_EQ(Read({"--listen", "unix:/socket"}).http, "none");
  EXPECT_EQ(Read(File("listen = \"unix:/socket\"")).http, "none");
  EXPECT_EQ(Read({"--listen", "unix:/socket", "--http", "[::1]:80"}).http, "[::1]:80");
}

TEST_F(ConfigTest, HttpHostsComeFromFlagsTheFileOrAVariable) {
  EXPECT_THAT(Read({"--http-host", "a", "--http-host", "b.example"}).http_hosts,
              ElementsAre("a", "b.example"));
  EXPECT_THAT(Read(File(R"(http-host = ["a", "b"])")).http_hosts, ElementsAre("a", "b"));
  Set("SHADERCACHED_HTTP_HOST", "daemon1, daemon2,daemon3");
  EXPECT_THAT(Read().http_hosts, ElementsAre("daemon1", "daemon2", "daemon3"));
}

TEST_F(ConfigTest, AnHttpHostThatCouldNeverMatchIsRefused) {
  for (const char* name : {"http://cache", "cache:7471", "*.example"})
    EXPECT_THAT(ErrorOf({"--http-host", name}), HasSubstr("is not a host name")) << name;
}

TEST_F(ConfigTest, SizesHaveDecimalAndBinaryUnits) {
  for (const auto& [text, bytes] : {std::pair<const char*, uint64_t>{"65536", 65'536},
                                    {"500MB", 500'000'000},
                                    {"2g", 2'000'000'000},
                                    {"1.5 GiB", uint64_t{3} << 29},
                                    {"1TiB", uint64_t{1} << 40}})
    EXPECT_EQ(Read({"--max-size", text}).max_size, bytes) << text;
  for (const char* text : {"GB", "10 gigs", "1,5GB", "-1GB", "1iB"})
    EXPECT_THAT(ErrorOf({"--max-size", text}), HasSubstr("--max-size")) << text;
}

TEST_F(ConfigTest, TimesAreSecondsUnlessTheyHaveAUnit) {
  EXPECT_EQ(Read({"--idle-timeout", "1.5"}).idle_timeout, 1.5);
  EXPECT_EQ(Read({"--idle-timeout", "2h"}).idle_timeout, 7200);
  for (const char* text : {"nan", "inf", "soon"})
    EXPECT_THAT(ErrorOf({"--idle-timeout", text}), HasSubstr("--idle-timeout")) << text;
}

TEST_F(ConfigTest, AValueOutOfRangeIsRefusedByName) {
  for (const Flags& flags : {Flags{"--workers", "0"},
                             {"--max-size", "1KB"},
                             {"--max-driver-cache", "65MiB"},
                             {"--time-limit", "0"},
                             {"--listen", "7470"},
                             {"--listen", "127.0.0.1:65536"},
                             {"--listen", "unix:/" + std::string(107, 's')},
                             {"--http", "http://127.0.0.1:80"},
                             {"--log-level", "debug"}})
    EXPECT_THAT(ErrorOf(flags), HasSubstr(flags[0])) << flags[1];
}

TEST_F(ConfigTest, ABadVariableIsRefusedByName) {
  for (const auto& [name, value] : {std::pair("SHADERCACHED_MAX_SIEZ", "1GB"),
                                    {"SHADERCACHED_WORKERS", "many"},
                                    {"SHADERCACHED_INSECURE", "perhaps"},
                                    {"SHADERCACHED_CHECK_CONFIG", "true"}}) {
    const ScopedVariable variable(name, value);
    EXPECT_THAT(ErrorOf(), HasSubstr(name + std::string(": ")));
  }
}

TEST_F(ConfigTest, TheVariablesOfAKubernetesServiceAreNotSettings) {
  Set("SHADERCACHED_PORT", "tcp://127.0.0.1:7470");
  EXPECT_THAT(ErrorOf(), HasSubstr("there is no setting named port"));
  Set("SHADERCACHED_SERVICE_HOST", "127.0.0.1");
  EXPECT_EQ(Read().listen, "127.0.0.1:7470");
}

TEST_F(ConfigTest, TheFileMayBeSavedByAnyEditor) {
  const Config config =
      Read(File("\xEF\xBB\xBFworkers = 3\r\n# The cap.\r\nmax_size = \"1.5 GiB\"  # Ample.\r\n"
                "toolchain = [\r\n]\r\nidle_timeout = 0.25\r\n"));
  EXPECT_EQ(config.workers, 3);
  EXPECT_EQ(config.max_size, uint64_t{3} << 29);
  EXPECT_EQ(config.idle_timeout, 0.25);
  EXPECT_THAT(config.toolchains, ElementsAre());
}

TEST_F(ConfigTest, PathsInTheFileAreRelativeToTheFile) {
  const Config config = Read(File(R"(
    data = "a#b"  # A comment.
    access = "~/access.toml"
    listen = "unix:socket"
    toolchain = ["linked", "/opt/sdk", "tools"]
  )"));
  EXPECT_EQ(config.data, folder_ / "etc/a#b");
  EXPECT_EQ(config.access, folder_ / "home/access.toml");
  EXPECT_EQ(config.listen, "unix:" + folder_ / "etc/socket");
  EXPECT_THAT(config.toolchains, ElementsAre("linked", "/opt/sdk", folder_ / "etc/tools"));
}

TEST_F(ConfigTest, AnErrorInTheFileNamesItsLine) {
  for (const auto& [text, error] :
       {std::pair("wokers = 3", "d.toml:1: there is no setting named wokers"),
        {"\nlog-format = \"xml\"", "d.toml:2: --log-format"},
        {"data = /srv", "it must be TOML"},
        {"data = true", "d.toml:1: data is a path"},
        {"access = \"\"", "must not be empty"},
        {"access = []", "takes one value"},
        {"config = \"other.toml\"", "there is no setting named config"},
        {"max-size = 99999\nmax_size = 99999", "is set twice"}})
    EXPECT_THAT(ErrorOf(File(text)), HasSubstr(error));
}

TEST_F(ConfigTest, ASettingIsRefusedWithoutTheOneThatItNeeds) {
  EXPECT_THAT(ErrorOf({"--tls-cert", "c"}), HasSubstr("it needs --tls-key"));
  EXPECT_THAT(ErrorOf({"--tls-key", "k"}), HasSubstr("it needs --tls-cert"));
  EXPECT_THAT(ErrorOf({"--tls-cert", "c", "--tls-key", "k", "--tls-client-ca", "a"}),
              HasSubstr("--access to list the certificates"));
  EXPECT_THAT(ErrorOf({"--valkey", "127.0.0.1:6379"}), HasSubstr("it needs --s3"));
  EXPECT_THAT(ErrorOf({"--listen", "127.0.0.1:1", "--http", "127.0.0.1:1"}),
              HasSubstr("a port of its own"));
}

TEST_F(ConfigTest, TheSettingThatItNeedsMayComeFromAnotherSource) {
  Set("SHADERCACHED_TLS_KEY", "/k");
  EXPECT_EQ(Read({"--tls-cert", "/c"}).tls.key, "/k");
}

TEST_F(ConfigTest, AFleetTakesItsSecretsFromOutsideTheSettings) {
  const Flags file = File("s3 = \"s3://art/team\"\nvalkey = \"[::1]:6379\"");
  EXPECT_THAT(ErrorOf(file), HasSubstr("AWS_ACCESS_KEY_ID"));
  WriteFile(folder_ / "home/.aws/credentials",
            "[default]\naws_access_key_id = id\naws_secret_access_key = secret\n");
  Set("SHADERCACHE_VALKEY_PASSWORD", "password");
  const FleetSettings fleet = Read(file).fleet.value();
  EXPECT_EQ(fleet.bucket.name, "s3://art/team");
  EXPECT_EQ(fleet.bucket.credentials.secret_key, "secret");
  EXPECT_EQ(fleet.valkey->host, "::1");
  EXPECT_EQ(fleet.valkey->port, 6379);
  EXPECT_EQ(fleet.valkey->password, "password");
}

TEST_F(ConfigTest, TheTokenCommandTakesRolesAndProjects) {
  const Config config = Read({"--access", "a.toml", "token", "ci", "--role", "compile,publish",
                              "--project", "game", "--project", "tools"});
  EXPECT_EQ(config.task, Config::Task::kIssueToken);
  EXPECT_EQ(config.new_token.name, "ci");
  EXPECT_TRUE(config.new_token.Has(Role::kCompile) && config.new_token.Has(Role::kPublish));
  EXPECT_FALSE(config.new_token.Has(Role::kAdmin));
  EXPECT_THAT(config.new_token.projects, ElementsAre("game", "tools"));
  EXPECT_THAT(ErrorOf({"token", "ci", "--role", "read"}), HasSubstr("it needs --access"));
  EXPECT_THAT(ErrorOf({"--access", "a", "token", "ci", "--role", "root"}), HasSubstr("--role"));
}

TEST_F(ConfigTest, ACheckOfTheSettingsNeverRunsACommandToo) {
  EXPECT_EQ(Read({"--check-config"}).task, Config::Task::kCheck);
  EXPECT_EQ(Read({"restore", "folder"}).task, Config::Task::kRestore);
  EXPECT_THAT(ErrorOf({"--check-config", "restore", "folder"}), HasSubstr("excludes"));
}

TEST_F(ConfigTest, ReadsTargetsInEitherFormOfTable) {
  const Config config = Read(File(R"(workers = 3
[[target]]
name = "deck"
env = { AMDGPU_GPU_ID = "vangogh", A = "b, c" }
[[target]]
name = "pc"
device = "RTX"
[target.env]
B = "")"));
  EXPECT_EQ(config.workers, 3);
  ASSERT_EQ(config.targets.size(), 2);
  EXPECT_THAT(
      config.targets[0].variables,
      ElementsAre(::testing::Pair("A", "b, c"), ::testing::Pair("AMDGPU_GPU_ID", "vangogh")));
  EXPECT_EQ(config.targets[1].device, "RTX");
  EXPECT_EQ(config.targets[1].variables.at("B"), "");
}

TEST_F(ConfigTest, AFaultInATargetIsNamedWithItsLine) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"[target]\nname = 'a'", "d.toml:1: each target starts with"},
           {"[[target]]\ndevice = 'a'", "d.toml:1: a target needs a name"},
           {"[[target]]\nname = 'a'\nworkers = 2", "d.toml:3: a target takes"},
           {"[[target]]\nname = 'a'\nenv = { A = 1 }", "d.toml:3: a target's env"},
           {"[[target]]\nname = 'a'\n[[target]]\nname = 'a'",
            "d.toml:3: another target is named a"}})
    EXPECT_THAT(ErrorOf(File(text)), HasSubstr(message));
}

}  // namespace
}  // namespace shadercache::testing
