#include <cstdlib>

#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

TEST(SelfTestTest, EveryWayOfSamplingIsRightBeforeAndAfterOptimisation) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  const Daemon daemon({"--validation-layer"});
  const Exit exit = daemon.Run({"selftest"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.out,
              ::testing::ContainsRegex("\nbias, min LOD, compare +ok +ok +ok +ok +- +ok +ok +-\n"));
  EXPECT_THAT(exit.out, HasSubstr("\n358 right before and after"));
  EXPECT_THAT(daemon.process().err(), Not(HasSubstr("validation layer")));
}

TEST(SelfTestTest, ADeviceThatSamplesWronglyIsNotTrusted) {
  // Has Debian's lavapipe ignore the levels of every texture.
  setenv("LP_PERF", "no_mipmap", /*overwrite=*/1);
  const Daemon daemon({"--device", "Mesa 22"});
  unsetenv("LP_PERF");
  EXPECT_THAT(daemon.process().err(), HasSubstr("failed the self-test (bias, offset"));
  EXPECT_THAT(daemon.Run({"stats"}).out, HasSubstr("failed the self-test"));

  const TempDir folder;
  Words compile = {"compile", ExamplePath("tone_map.frag"), "-o", folder / "out.spv", "--json"};
  EXPECT_EQ(daemon.Run(compile).Line()["evidence"]["smoke_test"], "no_device");
  compile.insert(compile.end(), {"--verify", "required"});
  EXPECT_THAT(daemon.Run(compile).Line()["error"], HasSubstr("failed the self-test"));

  // Its table can still be had, and running that does not make the workers trust it.
  const Process selftest(daemon.Command({"selftest", "--json"}));
  Await("a cell", [&] { return selftest.out().find('\n') != std::string::npos; });
  EXPECT_THAT(selftest.out(), HasSubstr(R"("form":"plain","image":"1D","before":"different")"));
  EXPECT_EQ(
      daemon.Run({"verify", CasePath("negate-udiv"), CasePath("negate-udiv", "wrong")}).status, 3);
}

TEST(SelfTestTest, NeedsADevice) {
  const Exit exit = Daemon({"--device", "none"}).Run({"selftest"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("started with --device none"));
}

}  // namespace
}  // namespace shadercache::testing
