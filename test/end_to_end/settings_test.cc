#include "test/support/certificates.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

using ::testing::AllOf;

Exit Check(Words variables, const Words& flags) {
  variables.insert(variables.begin(), "env");
  variables.insert(variables.end(), {kDaemon, "--check-config", "--device", "none"});
  variables.insert(variables.end(), flags.begin(), flags.end());
  return Execute(variables);
}

MATCHER_P(IsRefusedWith, text, "") {
  *result_listener << arg.status << ": " << arg.out << arg.err;
  return arg.status == 2 && arg.err.find(text) != std::string::npos;
}

TEST(SettingsTest, FlagsWinOverVariablesAndThoseOverTheFile) {
  const TempDir folder;
  const std::string file = WriteFile(
      folder / "d.toml", "listen = \"127.0.0.1:1\"\nhttp = \"127.0.0.1:2\"\ndata = \"store\"");
  const Words variables = {"SHADERCACHED_CONFIG=" + file, "SHADERCACHED_LISTEN=127.0.0.1:3",
                           "SHADERCACHED_HTTP=127.0.0.1:4", "SHADERCACHED_DATA="};
  EXPECT_THAT(Check(variables, {"--listen", "127.0.0.1:5"}).out,
              AllOf(HasSubstr("grpc=127.0.0.1:5 http=127.0.0.1:4"), HasSubstr(folder / "store")));
  EXPECT_FALSE(fs::exists(folder / "store"));
}

TEST(SettingsTest, TheVariablesOfAKubernetesServiceAreNoSettings) {
  const std::string port = "SHADERCACHED_PORT=tcp://127.0.0.1:7470";
  EXPECT_EQ(Check({port, "SHADERCACHED_SERVICE_HOST=127.0.0.1"}, {}).status, 0);
  EXPECT_THAT(Check({port}, {}), IsRefusedWith("there is no setting"));
}

TEST(SettingsTest, WhatIsWrongIsRefusedByName) {
  const TempDir folder;
  const Certificates tls;
  EXPECT_THAT(Check({"SHADERCACHED_MAX_SIEZ=1GB"}, {}),
              IsRefusedWith("SHADERCACHED_MAX_SIEZ: there is no setting"));
  EXPECT_THAT(Check({"SHADERCACHED_WORKERS=many"}, {}), IsRefusedWith("SHADERCACHED_WORKERS: "));
  EXPECT_THAT(Check({"SHADERCACHED_INSECURE=perhaps"}, {}),
              IsRefusedWith("SHADERCACHED_INSECURE: "));
  EXPECT_THAT(Check({}, {"--config", WriteFile(folder / "d.toml", "\nlog-format = \"xml\"")}),
              IsRefusedWith("d.toml:2: --log-format"));
  EXPECT_THAT(Check({}, {"--tls-cert", tls.Cert("daemon")}), IsRefusedWith("it needs --tls-key"));
  EXPECT_THAT(Check({}, {"--tls-cert", tls.Cert("daemon"), "--tls-key", tls.Key("ca")}),
              IsRefusedWith("that certificate's key"));
  EXPECT_THAT(Check({}, {"--access", folder / "absent"}), IsRefusedWith("No such file"));
  for (const auto& [text, complaint] :
       {std::pair("access = \"\"", "must not be empty"),
        {"access = []", "takes one value"},
        {"data = true", "is a path"},
        {"max-size = 99999\nmax_size = 99999", "is set twice"},
        {"listen = \"127.0.0.1:7471\"\nhttp = \"127.0.0.1:7471\"", "a port of its own"}})
    EXPECT_THAT(Check({}, {"--config", WriteFile(folder / "d.toml", text)}),
                IsRefusedWith(complaint));
  EXPECT_THAT(Check({}, {"--access", folder / "absent", "token", "a", "--role", "read"}),
              IsRefusedWith("excludes"));
  EXPECT_THAT(Check({}, {"--data", folder / "d.toml"}).err, HasSubstr("Not a directory"));
  EXPECT_THAT(Check({}, {"--listen", "unix:" + folder / "absent/socket"}).err,
              HasSubstr("a folder that exists"));
  EXPECT_THAT(Check({}, {"--listen", "unix:" + folder / "socket"}).out, HasSubstr("http=none"));
  const std::string start = "[[token]]\nname = \"a\"\nsha256 = \"" + std::string(64, '0') + "\"\n";
  for (const auto& [rest, complaint] :
       {std::pair("roles = [\"root\"]", ":4: roles are"),
        {"roles = \"read\"\nproject = \"a\"", ":5: there is no key named project"},
        {"roles = \"read\"\nprojects = []", ":5: projects must list"},
        {"", ":1: this needs roles"}})
    EXPECT_THAT(Check({}, {"--access", WriteFile(folder / "a.toml", start + rest)}),
                IsRefusedWith(complaint));
  EXPECT_THAT(Check({}, {"--toolchain", folder.path()}).err, HasSubstr("spirv-opt"));
}

// Only --check-config is given these addresses, so nothing listens on them.
TEST(SettingsTest, BeyondLoopbackItNeedsTlsAndAccessControlOrToBeTold) {
  const TempDir folder;
  const Certificates tls;
  const Words with_tls = {"SHADERCACHED_TLS_CERT=" + tls.Cert("daemon"),
                          "SHADERCACHED_TLS_KEY=" + tls.Key("daemon")};
  const std::string access = WriteFile(folder / "access.toml", "");
  for (const char* option : {"--listen", "--http"}) {
    for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
      EXPECT_THAT(Check({"SHADERCACHED_INSECURE=false"}, {option, address}),
                  IsRefusedWith("is beyond loopback"));
    }
    EXPECT_THAT(Check(with_tls, {option, "0.0.0.0:0"}), IsRefusedWith("it needs tokens"));
    EXPECT_THAT(Check({}, {option, "0.0.0.0:0", "--access", access}),
                IsRefusedWith("it needs TLS"));
    EXPECT_EQ(Check(with_tls, {option, "0.0.0.0:0", "--access", access}).status, 0);
    EXPECT_EQ(Check({}, {option, "0.0.0.0:0", "--insecure"}).status, 0);
    EXPECT_EQ(Check({}, {option, "[::1]:0"}).status, 0);
  }
}

}  // namespace
}  // namespace shadercache::testing
