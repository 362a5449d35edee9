#include "compiler/pipeline/compile.h"

#include <algorithm>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/legality.h"
#include "compiler/spirv/reflect.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"
#include "test/support/toolchain_test.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;
using ::testing::Contains;

// Declares one of everything that it does not use.
constexpr char kIdle[] = R"(
  layout(constant_id = 1) const float unusedConstant = 2;
  layout(binding = 0) uniform Used { float unusedMember; vec4 tint; };
  layout(binding = 1) uniform sampler2D unusedTexture;
  layout(push_constant) uniform Push { float unusedPush; };
  layout(location = 0) in vec2 unusedInput;
  layout(location = 0) out vec4 colour;
  layout(location = 1) out vec4 unusedOutput;
  vec4 Twice(vec4 x) { if (x.a < 0) return x; return x + x; }
  void main() { colour = Twice(tint); }
)";

class CompileTest : public ToolchainTest {
 protected:
  static std::string InterfaceOf(const std::string& bytes) {
    const spirv::Module module = ModuleOf(bytes);
    return Reflect(spirv::Index(module))->DebugString();
  }
};
ON_BOTH_TOOLCHAINS(CompileTest);

TEST_P(CompileTest, KeepsTheWholeInterfaceAtEveryVersionAndLevel) {
  constexpr v1::TargetEnv kLowest[] = {
      v1::TARGET_ENV_VULKAN_1_0, v1::TARGET_ENV_VULKAN_1_1,           v1::TARGET_ENV_VULKAN_1_1,
      v1::TARGET_ENV_VULKAN_1_1, v1::TARGET_ENV_VULKAN_1_1_SPIRV_1_4, v1::TARGET_ENV_VULKAN_1_2,
      v1::TARGET_ENV_VULKAN_1_3};
  for (uint32_t minor = 0; minor <= 6; ++minor) {
    const std::string input = Glsl("frag", kIdle, spirv::Version(1, minor));
    for (const Level level : {Level::kPerformance, Level::kSize}) {
      const internal::Compiled compiled = Optimised(input, {.level = level});
      EXPECT_EQ(InterfaceOf(compiled.candidate()), InterfaceOf(input));
      EXPECT_THAT(Disassemble(compiled.candidate()), Not(HasSubstr("OpFunctionCall")));
      EXPECT_EQ(compiled.entry().report().target_env(), kLowest[minor]);
      EXPECT_TRUE(compiled.entry().input_can_stand_in());
    }
  }
}

TEST_P(CompileTest, LevelNoneChangesNothing) {
  const internal::Compiled compiled = Optimised(Glsl("frag", kIdle), {.level = Level::kNone});
  EXPECT_EQ(compiled.candidate(), Glsl("frag", kIdle));
  EXPECT_TRUE(compiled.entry().report().unchanged());
}

TEST_P(CompileTest, EitherByteOrderGivesTheSameArtifact) {
  std::string swapped = NumberedShader(1);
  for (auto word = swapped.begin(); word != swapped.end(); word += 4) std::reverse(word, word + 4);
  EXPECT_EQ(Optimised(swapped).candidate(), Optimised(NumberedShader(1)).candidate());
  EXPECT_FALSE(Optimised(swapped).entry().input_can_stand_in());
}

TEST_P(CompileTest, RunsAStudiosOwnListAndLeavesPassesOut) {
  const std::string input = Glsl("frag", kIdle);
  const internal::Compiled own =
      Optimised(input, {.level = Level::kNone, .passes = {"merge-return"}});
  EXPECT_THAT(own.entry().report().passes(), ElementsAre("merge-return"));
  EXPECT_THAT(Disassemble(own.candidate()), HasSubstr("OpFunctionCall"));
  EXPECT_NE(own.candidate(), input);

  const internal::Compiled without =
      Optimised(input, {.skip_passes = {"inline-entry-points-exhaustive"}});
  EXPECT_THAT(Disassemble(without.candidate()), HasSubstr("OpFunctionCall"));
  EXPECT_THAT(without.entry().report().passes(), Contains("ccp"));
}

TEST_P(CompileTest, RefusesUnknownPasses) {
  const std::string input = NumberedShader(0);
  EXPECT_THAT(Try(input, {.level = Level::kNone, .passes = {"merge-blokcs"}}),
              FailsWith(StatusCode::kInvalidArgument, "no pass named merge-blokcs"));
  EXPECT_THAT(Try(input, {.skip_passes = {"merge-blokcs"}}),
              FailsWith(StatusCode::kInvalidArgument, "merge-blokcs"));
  EXPECT_THAT(Try(input, {.level = Level::kNone, .passes = {"scalar-replacement=x"}}),
              FailsWith(StatusCode::kInvalidArgument, "scalar-replacement"));
}

TEST_P(CompileTest, APassThatChangesTheInterfaceIsAFault) {
  const internal::Compiled compiled =
      Try(Glsl("frag", kIdle), {.level = Level::kNone, .passes = {"eliminate-dead-members"}})
          .value();
  EXPECT_FALSE(compiled.entry().has_candidate());
  EXPECT_EQ(compiled.entry().fault().culprit(), "eliminate-dead-members");
  EXPECT_THAT(compiled.entry().fault().reason(), HasSubstr("binding 0:0"));
}

TEST_P(CompileTest, StripsTheReferenceTooAndKeepsNamesInTheReflection) {
  const internal::Compiled compiled = Optimised(Glsl("frag", kIdle), {.strip = true});
  EXPECT_THAT(Disassemble(compiled.reference()), Not(HasSubstr("OpName")));
  EXPECT_THAT(Disassemble(compiled.candidate()), Not(HasSubstr("OpSource")));
  EXPECT_EQ(compiled.entry().reference().reflection().bindings(1).name(), "unusedTexture");
}

TEST_P(CompileTest, LetsUnusedBindingsGoOnRequest) {
  for (const uint32_t minor : {0, 5}) {
    const internal::Compiled compiled =
        Optimised(Glsl("frag", kIdle, spirv::Version(1, minor)), {.drop_unused_bindings = true});
    EXPECT_EQ(compiled.entry().candidate().reflection().bindings_size(), 1);
    EXPECT_EQ(compiled.entry().candidate().reflection().DebugString(),
              InterfaceOf(compiled.candidate()));
  }
}

TEST_P(CompileTest, FindsTheStrictestLayoutThatFits) {
  const auto block = [](const std::string& declaration) {
    return Glsl("comp", "#extension GL_EXT_scalar_block_layout : require\n" + declaration +
                            " void main() {}");
  };
  const std::string scalar = block("layout(binding = 0, scalar) buffer B { vec3 a[2]; vec3 b; };");
  const auto layout_of = [&](const std::string& input) {
    return Optimised(input).entry().report().block_layout();
  };
  EXPECT_EQ(layout_of(block("layout(binding = 0) uniform B { float a[2]; };")),
            v1::BLOCK_LAYOUT_STANDARD);
  EXPECT_EQ(layout_of(block("layout(binding = 0, std430) uniform B { float a[2]; };")),
            v1::BLOCK_LAYOUT_STD430);
  EXPECT_EQ(layout_of(scalar), v1::BLOCK_LAYOUT_SCALAR);
  EXPECT_THAT(Try(scalar, {.block_layout = BlockLayout::kStandard}),
              FailsWith(StatusCode::kInvalidArgument, "standard block layout"));
}

TEST_P(CompileTest, HoldsTheModuleToItsTarget) {
  EXPECT_THAT(Try(NumberedShader(0), {.target_env = TargetEnv::kVulkan10}),
              FailsWith(StatusCode::kInvalidArgument, "target vulkan1.1 or later"));
  const absl::Status newest = Try(NumberedShader(0), {.target_env = TargetEnv::kVulkan14}).status();
  const bool known = toolchain_->description().newest_env() == v1::TARGET_ENV_VULKAN_1_4;
  EXPECT_EQ(newest.code(), known ? StatusCode::kOk : StatusCode::kUnimplemented) << newest;
}

// A validator names only the first fault, and only a newer one minds the second.
TEST_P(CompileTest, RepairsAFaultThatAnotherHid) {
  spirv::Module module =
      ModuleOf(Glsl("tesc", "layout(vertices = 3) out; void main() { gl_TessLevelOuter[0] = 1; }",
                    spirv::Version(1, 4)));
  spirv::Builder(module).Require(spv::CapabilityShaderLayer);
  std::erase_if(module.globals, [](const spirv::Instruction& mark) {
    return mark.op == spv::OpDecorate && mark[1] == spv::DecorationPatch;
  });
  const absl::StatusOr<internal::Compiled> compiled = Try(Serialize(module), {});
  ASSERT_THAT(compiled, IsOk());
  EXPECT_THAT(compiled->entry().report().reference_passes(), Contains("raise-version"));
}

TEST_P(CompileTest, LegalizesWithTheFewestPasses) {
  const internal::Compiled compiled = Optimised(ReadFile(ExamplePath("blur.frag")));
  const spirv::Module reference = ModuleOf(compiled.reference());
  EXPECT_EQ(FindIllegality(spirv::Index(reference)), std::nullopt);
  EXPECT_TRUE(compiled.entry().report().legalized());
  EXPECT_FALSE(compiled.entry().input_can_stand_in());
  EXPECT_EQ(compiled.entry().report().reference_passes_size(), 5);
  EXPECT_THAT(compiled.entry().report().reference_passes(), Not(Contains("ssa-rewrite")));
}

constexpr char kTwoTextures[] = R"(
  Texture2D a : register(t0); Texture2D b : register(t1); SamplerState s : register(s2);
  float4 main(float2 uv : TEXCOORD0) : SV_Target {
    Texture2D t = a;
    float4 sum = 0;
    if (uv.x > 0) sum = t.SampleLevel(s, uv, 0);
    t = b;
    for (int i = 0; i < uv.x; ++i) sum += t.SampleLevel(s, uv * i, 0);
    return sum;
  }
)";

TEST_P(CompileTest, UsesSsaRewriteOnHandlesAlone) {
  const internal::Compiled compiled = Optimised(Hlsl(kTwoTextures));
  EXPECT_THAT(compiled.entry().report().reference_passes(), Contains("shield-plain-variables"));
  EXPECT_THAT(Disassemble(compiled.reference()), Not(HasSubstr("OpPhi")));
}

TEST_P(CompileTest, LegalizesAnArrayOfTexturesInAnUnrolledLoop) {
  const internal::Compiled compiled = Optimised(Hlsl(R"(
    Texture2D a : register(t0); Texture2D b : register(t1); SamplerState s : register(s2);
    float4 main(float2 uv : TEXCOORD0) : SV_Target {
      Texture2D both[2]; both[0] = a; both[1] = b;
      float4 sum = 0;
      [unroll] for (int i = 0; i < 2; ++i) sum += both[i].Sample(s, uv);
      return sum;
    })"));
  EXPECT_TRUE(compiled.entry().report().legalized());
}

TEST_P(CompileTest, WhatCannotBeLegalizedIsAnError) {
  EXPECT_THAT(Try(Hlsl(Replaced(kTwoTextures, "t = b;", "if (uv.y > 0) t = b;"))),
              FailsWith(StatusCode::kInvalidArgument, "cannot be made legal"));
}

}  // namespace
}  // namespace shadercache::testing
