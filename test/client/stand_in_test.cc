#include "client/library/stand_in.h"

#include "compiler/spirv/legality.h"
#include "compiler/spirv/parse.h"
#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

using library::MayStandIn;

TEST(StandInTest, SaysNoToWhatADriverCannotTakeOrAGuardMustChange) {
  const std::string legal = ReadFile(ExamplePath("tone_map.frag"));
  EXPECT_TRUE(MayStandIn(legal, {.strip = true}));
  EXPECT_FALSE(MayStandIn(legal, {.guard_bindless = {{}}}));
  EXPECT_FALSE(MayStandIn(legal, {.passes = {"merge-blocks", "switch-descriptorset=0:3"}}));
  EXPECT_FALSE(MayStandIn(ReadFile(ExamplePath("blur.frag")), {}));
  EXPECT_FALSE(MayStandIn(legal.substr(0, legal.size() - 4), {}));
  EXPECT_FALSE(MayStandIn(std::string(400, 'x'), {}));
}

TEST(StandInTest, AgreesWithTheCompilersOwnCheckOnDamagedModules) {
  const std::array inputs = {ReadFile(ExamplePath("tone_map.frag")),
                             ReadFile(ExamplePath("blur.frag"))};
  ExpectProperty(500, [&] {
    std::string input = inputs[Below(2)];
    input[Below(input.size())] ^= static_cast<char>(1 << Below(8));
    const bool may = MayStandIn(input, {});
    const absl::StatusOr<spirv::Module> module = spirv::Parse(input);
    if (may && module.ok()) RC_ASSERT(!FindIllegality(spirv::Index(*module)));
  });
}

TEST(StandInTest, AgreesWithTheDaemonOnAllOfTheCorpusThatItServes) {
  if (!Corpus()) GTEST_SKIP() << "needs SHADERCACHE_CORPUS";
  const std::vector<fs::path> paths = ModulesIn(*Corpus());
  std::vector<std::string> codes(paths.size());
  std::ranges::transform(paths, codes.begin(), ReadFile);
  const Daemon daemon({"--device", "none"});
  const auto results = GetAll(shc::Client(ClientDesc(daemon.address())), codes,
                              ProfileWith({.level = SHC_LEVEL_NONE}));
  size_t compared = 0;
  for (size_t i = 0; i < codes.size(); ++i) {
    // Only a validator can tell that a module needs a repair.
    if (results[i]->status != SHC_OK || std::string(results[i]->warnings).starts_with("repaired"))
      continue;
    ++compared;
    EXPECT_EQ(MayStandIn(codes[i], {}), results[i]->stand_in == SHC_STAND_IN_YES) << paths[i];
  }
  EXPECT_GT(compared, codes.size() * 9 / 10);
}

}  // namespace
}  // namespace shadercache::testing
