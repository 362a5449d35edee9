#include "compiler/passes/hide_source_language.h"

#include "test/support/checks.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

TEST(HideSourceLanguageTest, HidesOnlyLanguagesThatOldToolsReject) {
  constexpr uint32_t kSlang = 11;
  spirv::Module module = ModuleOf(NumberedShader(0));
  EXPECT_FALSE(passes::HideSourceLanguage(module));
  std::ranges::find(module.globals, spv::OpSource, &spirv::Instruction::op)->operands[0] = kSlang;
  EXPECT_TRUE(passes::HideSourceLanguage(module));
  EXPECT_EQ(Disassemble(Serialize(module)),
            Replaced(Disassemble(NumberedShader(0)), "OpSource GLSL", "OpSource Unknown"));
}

}  // namespace
}  // namespace shadercache::testing
