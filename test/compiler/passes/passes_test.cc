#include "compiler/passes/drop_unused_bindings.h"
#include "compiler/passes/hide_source_language.h"
#include "compiler/passes/shield_plain_variables.h"
#include "compiler/toolchain/toolchain.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

TEST(DropUnusedBindingsTest, DropsAVariableWithAllThatSpeaksOfIt) {
  spirv::Module module = ModuleOf(Glsl("frag", R"(
    layout(binding = 0) uniform sampler2D kept;
    layout(binding = 1) uniform sampler2D unused;
    layout(location = 0) out vec4 colour;
    void main() { colour = texture(kept, vec2(0)); })",
                                       spirv::Version(1, 5)));
  ASSERT_THAT(Disassemble(Serialize(module)), HasSubstr("\"main\" %colour %kept %unused"));
  EXPECT_TRUE(passes::DropUnusedBindings(module));
  EXPECT_THAT(Disassemble(Serialize(module)), HasSubstr("OpDecorate %kept Binding 0"));
  EXPECT_THAT(Disassemble(Serialize(module)), Not(HasSubstr("unused")));
  EXPECT_THAT(MakeLibraryToolchain()->Validate(Serialize(module), {TargetEnv::kVulkan12}), IsOk());
  EXPECT_FALSE(passes::DropUnusedBindings(module));
}

TEST(HideSourceLanguageTest, HidesOnlyLanguagesThatOldToolsReject) {
  constexpr uint32_t kSlang = 11;
  spirv::Module module = ModuleOf(NumberedShader(0));
  EXPECT_FALSE(passes::HideSourceLanguage(module));
  std::ranges::find(module.globals, spv::OpSource, &spirv::Instruction::op)->operands[0] = kSlang;
  EXPECT_TRUE(passes::HideSourceLanguage(module));
  EXPECT_EQ(Disassemble(Serialize(module)),
            Replaced(Disassemble(NumberedShader(0)), "OpSource GLSL", "OpSource Unknown"));
}

TEST(ShieldPlainVariablesTest, KeepsSsaRewriteOffThem) {
  const auto rewritten = [](const spirv::Module& module) {
    return Disassemble(MakeLibraryToolchain()
                           ->Optimise(Serialize(module), TargetEnv::kVulkan11, {"ssa-rewrite"})
                           .value());
  };
  spirv::Module module = ModuleOf(ReadFile(CasePath("ssa-lost-update")));
  EXPECT_THAT(rewritten(module), HasSubstr("OpPhi"));
  passes::ShieldPlainVariables(module);
  EXPECT_THAT(rewritten(module), Not(HasSubstr("OpPhi")));
}

}  // namespace
}  // namespace shadercache::testing
