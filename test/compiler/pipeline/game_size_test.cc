#include "compiler/pipeline/rules.h"
#include "test/support/shaders.h"
#include "test/support/toolchain_test.h"

namespace shadercache::testing {
namespace {

class GameSizeTest : public ToolchainTest {};
ON_BOTH_TOOLCHAINS(GameSizeTest);

TEST_P(GameSizeTest, ExactFloatsAndFewerCleanupsCostUnderThreePerCent) {
  if (!GameSizeModules()) GTEST_SKIP() << "needs SHADERCACHE_GAME_SIZE";
  size_t ours = 0;
  size_t stock = 0;
  for (const fs::path& path : ModulesIn(*GameSizeModules())) {
    SCOPED_TRACE(path);
    const std::string input = ReadFile(path);
    ours += Optimised(input).candidate().size();
    stock += toolchain_->Optimise(input, LowestEnv(ModuleOf(input).version), {"O"}).value().size();
  }
  EXPECT_LT(ours * 100, stock * 103);
}

}  // namespace
}  // namespace shadercache::testing
