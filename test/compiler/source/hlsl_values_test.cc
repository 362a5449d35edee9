// What HLSL computes on a device. The expected values are those of DXC's SPIR-V.

#include <cmath>

#include <absl/strings/str_cat.h>

#include "compiler/pipeline/reference.h"
#include "test/compiler/source/hlsl_test.h"
#include "test/support/shader_runner.h"

namespace shadercache::testing {
namespace {

class HlslValuesTest : public HlslTest {
 protected:
  struct Case {
    std::string expression;
    float value;
  };

  // `minus`, `two`, `half_way` and `nan` are floats that the compiler cannot know; `negative`,
  // `pair` and `wide` are such integers.
  void ExpectValues(const std::vector<Case>& cases, const std::string& statements = "",
                    const std::string& globals = "") {
    std::string text = absl::StrCat(globals, R"(
      RWStructuredBuffer<float> data;
      [numthreads(1, 1, 1)] void main() {
        float minus = data[0], two = data[1], half_way = data[2], nan = data[3];
        int negative = minus * two, pair = two, wide = two * 16.5;)",
                                    statements);
    for (size_t i = 0; i < cases.size(); ++i)
      absl::StrAppend(&text, "data[", i + kInputs.size(), "] = (", cases[i].expression, ");\n");
    const absl::StatusOr<Reference> reference =
        MakeReference(*toolchain_, Spirv(Only("comp", text + "}")), {});
    ASSERT_THAT(reference, IsOk());
    ShaderRunner runner(gpu_, reference->module);
    runner.trial().invocations = 1;
    const std::span<float> data = runner.Regions<float>("(data)").back();
    ASSERT_GE(data.size(), kInputs.size() + cases.size());
    std::ranges::copy(kInputs, data.begin());
    runner.Run(runner.Load(reference->module));
    for (size_t i = 0; i < cases.size(); ++i)
      EXPECT_FLOAT_EQ(data[i + kInputs.size()], cases[i].value) << cases[i].expression;
  }

 private:
  static constexpr std::array kInputs = {-3.5F, 2.0F, 2.5F, NAN};
  Gpu gpu_{/*validation_layer=*/false};
  std::unique_ptr<Toolchain> toolchain_ = MakeLibraryToolchain();
};

TEST_F(HlslValuesTest, ARemainderHasTheSignOfTheDividend) {
  ExpectValues({{"fmod(minus, two)", -1.5},
                {"fmod(-minus.xx, -two).y", 1.5},
                {"minus % two", -1.5},
                {"negative % pair", -1},
                {"fmod(-3.5, 2)", -1.5},
                {"-3.5 % 2.0", -1.5},
                {"kSeven % 2", 1.5}},
               "", "static const float kSeven = 7.5;");
}

TEST_F(HlslValuesTest, HalvesRoundToEven) {
  ExpectValues({{"round(half_way)", 2}, {"round(2.5)", 2}, {"round(3.5)", 4}, {"round(3)", 3}});
}

TEST_F(HlslValuesTest, AShiftTakesTheLowBitsOfItsCount) {
  ExpectValues({{"pair << wide", 4}, {"(negative.xx >> wide).y", -4}, {"pair << 33", 4}});
  EXPECT_THAT(
      Disassemble(Spirv(Only("frag", "int main(int a : A) : SV_Target { return 1 << a; }"))),
      ::testing::ContainsRegex("OpBitwiseAnd %int %[0-9]+ %int_31"));
}

TEST_F(HlslValuesTest, NansGoAsInDxc) {
  ExpectValues({{"min(nan, two)", 2}, {"max(two, nan)", 2}, {"nan != two", 0}});
  // A driver may give the same for FMin, so the instructions are looked at too.
  EXPECT_THAT(Disassemble(Spirv(Only(
                  "frag", "float main(float a : A) : SV_Target { return min(max(a, 0), 1); }"))),
              ::testing::AllOf(HasSubstr(" NMin "), HasSubstr(" NMax ")));
}

TEST_F(HlslValuesTest, IntrinsicsHaveDxcsTypes) {
  ExpectValues({{"sign(minus) / 2", 0},
                {"sign(asuint(negative))", 1},
                {"abs(asuint(negative)) > 100", 1},
                {"countbits(pair) - 3 > 0", 1},
                {"mad(negative, pair, wide)", 19},
                {"dot(negative.xx, pair.xx)", -28},
                {"dot(int2(1, 2), int2(3, 4))", 11},
                {"any(int2(0, 2))", 1},
                {"sqrt(int2(pair, 9)).y", 3},
                {"ldexp(minus, two)", -14}});
}

TEST_F(HlslValuesTest, APrefixLeavesOutItsOwnLane) {
  const std::string text = Disassemble(Spirv(
      Only("frag",
           "float main(float a : A) : SV_Target { return WavePrefixSum(WavePrefixProduct(a)); }")));
  EXPECT_THAT(text, ::testing::AllOf(HasSubstr("ExclusiveScan"), Not(HasSubstr("InclusiveScan"))));
}

TEST_F(HlslValuesTest, ACompoundAssignmentComputesInTheWiderType) {
  ExpectValues({{"count", 16}, {"cells[1].n", 17}, {"minus", -7}},
               R"(int count = wide; count *= 0.5;
                  Cell cells[2]; cells[1].n = 7; cells[pair - 1].n *= half_way;
                  minus *= pair;)",
               "struct Cell { uint n; };");
}

TEST_F(HlslValuesTest, LiteralsAndConstantsKeepTheirValues) {
  ExpectValues({{"two / 0xffffffff * 0x80000000", 1},
                {"negative & 0xffffff00", -256},
                {"'a' + 1", 98},
                {"((float2x2)3)[0][1]", 3},
                {"any(float2(1, 2) == float2(1, 3))", 1}});
}

TEST_F(HlslValuesTest, AByteAddressBufferComparesAnIntWithItsSign) {
  ExpectValues({{"asint(raw.Load(0))", -7}}, "raw.Store(0, 5u); raw.InterlockedMin(0, negative);",
               "RWByteAddressBuffer raw;");
}

TEST_F(HlslValuesTest, AGatherComparesWithItsThirdArgument) {
  const std::string spirv = Spirv(Only("frag", R"(Texture2D<float> t; SamplerComparisonState s;
    float4 main(float2 uv : UV) : SV_Target { return t.GatherCmp(s, uv, 0.25); })"));
  EXPECT_THAT(Disassemble(spirv),
              ::testing::AllOf(HasSubstr("%float_0_25 None\n"), Not(HasSubstr("Bias"))));
}

TEST_F(HlslValuesTest, StaticVariablesStartAsZero) {
  EXPECT_THAT(Disassemble(Spirv(
                  Only("frag", "static float sum; float main() : SV_Target { return sum; }"))),
              ::testing::ContainsRegex(
                  "OpConstantNull %float\n *%sum = OpVariable %_ptr_Private_float Private %"));
}

TEST_F(HlslValuesTest, AShadersOwnFunctionIsNotTakenForAnIntrinsic) {
  ExpectValues({{"sign(minus, two)", -7}}, "", "float sign(float a, float b) { return a * b; }");
}

TEST_F(HlslValuesTest, DxcsMacrosAreDefined) {
  ExpectValues({{"__spirv__", 1},
                {"__HLSL_VERSION", 2021},
                {"__SHADER_TARGET_STAGE == __SHADER_STAGE_COMPUTE", 1}});
}

TEST_F(HlslValuesTest, PreciseReachesThroughCalls) {
  const std::string text = R"(
    float Place(float a, float b) { return a * b + b; }
    float main(float a : A, float b : B) : SV_Target { precise float c = Place(a, b); return c; })";
  const auto decorations = [&](const std::string& hlsl) {
    return std::ranges::count_if(ModuleOf(Spirv(Only("frag", hlsl))).globals, [](const auto& each) {
      return each.op == spv::OpDecorate && each[1] == spv::DecorationNoContraction;
    });
  };
  EXPECT_EQ(decorations(text), 2);
  EXPECT_EQ(decorations(Replaced(text, "precise", "")), 0);
}

}  // namespace
}  // namespace shadercache::testing
