#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>

#include "compiler/pipeline/reproduce.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"
#include "test/support/shaders.h"
#include "test/support/toolchain_test.h"

namespace shadercache::testing {
namespace {

// Conversions, float arithmetic and comparisons by opcode, and extended instructions by number.
std::multiset<std::string> Arithmetic(const spirv::Module& module) {
  static const std::set<spv::Op> counted = {spv::OpConvertFToS,
                                            spv::OpConvertSToF,
                                            spv::OpFNegate,
                                            spv::OpFAdd,
                                            spv::OpFSub,
                                            spv::OpFMul,
                                            spv::OpFDiv,
                                            spv::OpDot,
                                            spv::OpVectorTimesScalar,
                                            spv::OpMatrixTimesVector,
                                            spv::OpVectorTimesMatrix,
                                            spv::OpFOrdLessThan};
  std::multiset<std::string> found;
  ForEachInBlocks(module, [&](const spirv::Instruction& each) {
    if (each.op == spv::OpExtInst) found.insert(absl::StrCat("extended ", each[1]));
    if (counted.contains(each.op)) found.insert(absl::StrCat("opcode ", each.op));
  });
  return found;
}

// glslang folds constants, but not what is in a variable.
std::string Computing(const std::string& expression) {
  return Glsl("frag", R"(
    layout(location = 0) in vec4 v;
    layout(location = 1) in vec4 w;
    layout(location = 0) out float result;
    void main() {
      float x = v.x, y = v.y, z = v.z, zero = 0, one = 1, two = 2, tenth = 0.1;
      int three = 3;
      vec4 unit = vec4(0, 1, 0, 0);
      mat4 m = mat4(0.1);
      result = )" + expression +
                          ";}");
}

size_t Count(const spirv::Module& module, spv::Op op) {
  return std::ranges::count(module.globals, op, &spirv::Instruction::op);
}

class ExactFloatsTest : public ToolchainTest {};
ON_BOTH_TOOLCHAINS(ExactFloatsTest);

TEST_P(ExactFloatsTest, NoRecipeFoldsFusesOrRegroups) {
  const internal::ToolchainDescription& stock = toolchain_->description();
  for (const char* expression : {"x + zero",
                                 "x * zero",
                                 "x * one",
                                 "x / two",
                                 "zero - x",
                                 "-(-x)",
                                 "(x + tenth) + two",
                                 "(x * tenth) * two",
                                 "(x / tenth) / two",
                                 "(x / y) * y",
                                 "x * y + x * z",
                                 "tenth * two",
                                 "mix(x, y, zero)",
                                 "mix(v, w, unit).x",
                                 "mix(v, w, unit).y",
                                 "mix(tenth, two, tenth)",
                                 "clamp(tenth, zero, one)",
                                 "clamp(zero, tenth, x)",
                                 "clamp(two, x, one)",
                                 "clamp(x, zero, one) < two ? y : z",
                                 "min(tenth, two)",
                                 "sin(tenth)",
                                 "pow(two, tenth)",
                                 "dot(v, unit)",
                                 "(unit * tenth).y",
                                 "(m * unit).y",
                                 "(unit * m).y",
                                 "float(three)",
                                 "intBitsToFloat(int(two))"}) {
    const std::string input = Computing(expression);
    for (const auto* recipe : {&stock.performance(), &stock.size(), &stock.legalization()}) {
      const spirv::Module output =
          RunPasses(*toolchain_, ModuleOf(input), {recipe->begin(), recipe->end()}).value();
      EXPECT_EQ(Arithmetic(output), Arithmetic(ModuleOf(input))) << expression;
      EXPECT_LT(Serialize(output).size(), input.size());
      EXPECT_EQ(Count(output, spv::OpCapability), 1);
      EXPECT_EQ(Count(output, spv::OpExtInstImport), 1);
      EXPECT_THAT(toolchain_->Validate(Serialize(output), {TargetEnv::kVulkan11}), IsOk());
    }
  }
}

TEST_P(ExactFloatsTest, UnusedMixesAndClampsStillGo) {
  const std::string input = Computing("x; float unused = mix(x, y, clamp(z, zero, one))");
  EXPECT_THAT(Arithmetic(ModuleOf(Optimised(input).candidate())), ::testing::IsEmpty());
}

TEST_P(ExactFloatsTest, PassesThatChangeNothingGiveTheSameBytes) {
  const std::string input = Computing("mix(x, y, z)");
  EXPECT_EQ(Serialize(RunPasses(*toolchain_, ModuleOf(input), {"wrap-opkill"}).value()), input);
}

TEST_P(ExactFloatsTest, PassesThatTidyDeclarationsDoNotLetLaterOnesFold) {
  const spirv::Module input = ModuleOf(Computing("mix(v, w, unit).x * one"));
  Passes tidying = {"remove-duplicates", "compact-ids"};
  if (toolchain_->description().is_programs()) tidying.emplace_back("trim-capabilities");
  for (const std::string& pass : tidying) {
    const spirv::Module output =
        RunPasses(*toolchain_, input, {"ssa-rewrite", pass, "simplify-instructions", kDeadCode})
            .value();
    EXPECT_EQ(Arithmetic(output), Arithmetic(input)) << pass;
    EXPECT_THAT(toolchain_->Validate(Serialize(output), {TargetEnv::kVulkan11}), IsOk());
  }
}

TEST_P(ExactFloatsTest, IntegerBoundsStillFoldWhereLegalizingNeedsIt) {
  const std::string input = Hlsl(R"(
    Texture2D near : register(t0); Texture2D far : register(t1); SamplerState s : register(s2);
    float4 main(float2 uv : TEXCOORD) : SV_Target {
      Texture2D levels[2];
      levels[0] = near;
      levels[1] = far;
      float4 sum = 0;
      [unroll] for (int i = -1; i < 3; ++i) sum += levels[max(min(i, 1), 0)].Sample(s, uv * i);
      return sum;
    })");
  EXPECT_FALSE(Optimised(input).entry().has_unproved_legalization());
  EXPECT_THAT(Try(input, {.skip_passes = {kFoldExactConstants}}),
              FailsWith(absl::StatusCode::kInvalidArgument, "cannot be made legal"));
}

TEST_P(ExactFloatsTest, AFloatConstantStillChoosesATexture) {
  const std::string input = Hlsl(R"(
    Texture2D near : register(t0); Texture2D far : register(t1); SamplerState s : register(s2);
    float4 Shade(float quality, float2 uv) {
      Texture2D levels[2];
      levels[0] = near;
      levels[1] = far;
      Texture2D chosen = levels[int(quality)];
      if (quality < 0.5) chosen = near;
      return chosen.Sample(s, uv);
    }
    float4 main(float2 uv : TEXCOORD) : SV_Target { return Shade(1.5, uv); })");
  EXPECT_FALSE(Optimised(input).entry().has_unproved_legalization());
}

TEST_P(ExactFloatsTest, AModuleKeepsTheCapabilityThatItDeclares) {
  spirv::Module module = ModuleOf(Glsl("comp", "void main() { int a = 1; }", spirv::Version(1, 4)));
  spirv::Builder(module).Require(spv::CapabilitySignedZeroInfNanPreserve);
  const spirv::Module output = ModuleOf(Optimised(Serialize(module)).candidate());
  EXPECT_EQ(Count(output, spv::OpCapability), 2);
}

TEST_P(ExactFloatsTest, AnInvariantPositionIsComputedAlikeInBothPasses) {
  const auto arithmetic = [&](const std::string& name) {
    const std::string source = ReadFile(SOURCE_DIR "/test/cases/invariant-position/" + name);
    const std::string input = Glsl("vert", Replaced(source, "#version 450", ""));
    const std::multiset<std::string> served = Arithmetic(ModuleOf(Optimised(input).candidate()));
    EXPECT_EQ(served, Arithmetic(ModuleOf(input)));
    return served;
  };
  EXPECT_EQ(arithmetic("depth.vert"), arithmetic("colour.vert"));
}

TEST_P(ExactFloatsTest, FloatControlsAreObeyed) {
  if (!toolchain_->description().is_programs()) return;
  const std::string input = ReadFile(CasePath("float-controls2"));
  EXPECT_EQ(Arithmetic(ModuleOf(Optimised(input).candidate())), Arithmetic(ModuleOf(input)));
}

TEST_P(ExactFloatsTest, AReproducerRunsWhatThePipelineRan) {
  internal::Compiled compiled = Optimised(Computing("x * one"));
  const auto files = Reproduce(*toolchain_, nullptr, compiled).value();
  EXPECT_EQ(files.at("candidate.spv"), compiled.candidate());
  EXPECT_THAT(files.at("command.sh"), HasSubstr(" input.spv -o output.spv"));
  EXPECT_THAT(Disassemble(files.at("input.spv")), HasSubstr("SignedZeroInfNanPreserve"));

  compiled = Optimised(NumberedShader(1));
  EXPECT_THAT(Reproduce(*toolchain_, nullptr, compiled).value().at("command.sh"),
              HasSubstr(" reference.spv -o candidate.spv"));
}

}  // namespace
}  // namespace shadercache::testing
