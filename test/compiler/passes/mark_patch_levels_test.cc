#include "compiler/passes/mark_patch_levels.h"

#include "test/support/device_test.h"

namespace shadercache::testing {
namespace {

using MarkPatchLevelsTest = DeviceTest;

TEST_F(MarkPatchLevelsTest, MarksTheLevelsThatLackItAndNothingElse) {
  const std::string marked = Disassemble(Glsl("tesc", R"(
    layout(vertices = 3) out;
    void main() { gl_TessLevelOuter[0] = gl_PrimitiveID; gl_TessLevelInner[1] = 2; })"));
  const std::string lacking = Assemble(Replaced(marked, "OpDecorate %gl_TessLevelInner Patch", ""));
  spirv::Module module = ModuleOf(lacking);
  EXPECT_TRUE(passes::MarkPatchLevels(module));
  EXPECT_THAT(Disassemble(Serialize(module)), HasSubstr("OpDecorate %gl_TessLevelInner Patch"));
  EXPECT_EQ(module.globals.size(), ModuleOf(lacking).globals.size() + 1);
  EXPECT_FALSE(passes::MarkPatchLevels(module));
  ExpectOutcome(Compare(Assemble(marked), Serialize(module)), v1::OUTCOME_VERIFIED);
}

}  // namespace
}  // namespace shadercache::testing
