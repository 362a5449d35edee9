#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

TEST(StandardOutputTest, EveryCommandFailsIfItCannotPrint) {
  const TempDir folder;
  const Daemon daemon({"--device", "none", "--workers", "1"});
  const std::string shader = ExamplePath("tone_map.frag");
  const auto expect_failure = [&](const std::string& redirection, const Words& arguments,
                                  int status) {
    Words command = daemon.Command(arguments);
    command.insert(command.begin(), {"sh", "-c", R"(exec "$0" "$@" )" + redirection});
    const Exit exit = Execute(command);
    EXPECT_EQ(exit.status, status) << arguments[0] << redirection;
    EXPECT_THAT(exit.err, HasSubstr("cannot write")) << arguments[0] << redirection;
  };
  for (const Words& arguments :
       std::vector<Words>{{"--version"},
                          {"--help"},
                          {"compile", shader, "-o", folder / "out.spv", "--json"},
                          {"compile", shader, "-o", "-"},
                          {"pack", shader, "-o", folder / "out.pack"},
                          {"prewarm", shader, "--json"},
                          {"jobs"},
                          {"pin", "--list"},
                          {"purge", "--all", "--dry-run"},
                          {"explain", shader},
                          {"stats"},
                          {"doctor"},
                          {"backup", folder / "backup"}}) {
    expect_failure(">/dev/full", arguments, 1);
  }
  expect_failure(">/dev/full", {"verify", shader, shader}, 2);
  expect_failure(">/dev/full", {"pack", "--check", folder / "out.pack"}, 2);
  expect_failure(">&-", {"stats", "--json"}, 1);
  expect_failure(">&-", {"compile", shader, "-o", "-"}, 1);
}

}  // namespace
}  // namespace shadercache::testing
