#include "compiler/passes/drop_unused_bindings.h"

#include "compiler/toolchain/toolchain.h"
#include "test/support/checks.h"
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

}  // namespace
}  // namespace shadercache::testing
