#include "compiler/passes/hoist_samples.h"

#include <absl/strings/str_cat.h>

#include "test/support/device_test.h"
#include "test/support/passes.h"

namespace shadercache::testing {
namespace {

using passes::HoistSamples;

spirv::Module Sampling(const std::string& statements) {
  return InSsaForm(Glsl("frag", R"(
    #extension GL_EXT_demote_to_helper_invocation : require
    layout(binding = 0) uniform sampler2D image;
    layout(binding = 1) buffer Data { vec2 place; uint marks[]; };
    layout(binding = 2, rgba32f) uniform image2D target;
    layout(binding = 3) readonly buffer Material { vec2 scale; };
    layout(location = 0) in vec2 uv;
    layout(location = 1) flat in uint mode;
    layout(location = 0) out vec4 colour;
    void Mark() { marks[0] = 1; }
    void main() { vec4 sum = texture(image, uv); uint x = mode;)" +
                                    statements + "colour = sum; }"));
}

size_t Moved(const std::string& statements) {
  spirv::Module module = Sampling(statements);
  const size_t moved = HoistSamples(module);
  EXPECT_EQ(Complaint(module), "") << statements;
  return moved;
}

TEST(HoistSamplesTest, BringsASampleAndItsArithmeticUpPastAConstruct) {
  spirv::Module module = Sampling("if (x == 0) sum = -sum; sum *= texture(image, uv * 2);");
  EXPECT_EQ(HoistSamples(module), 1);
  EXPECT_EQ(CodeOf(module), Tidied(R"(
    %main = OpFunction %void None %1
    %2 = OpLabel
    %3 = OpLoad %4 %image
    %5 = OpLoad %v2float %uv
    %6 = OpImageSampleImplicitLod %v4float %3 %5
    %7 = OpLoad %4 %image
    %8 = OpLoad %v2float %uv
    %9 = OpVectorTimesScalar %v2float %8 %float_2
    %10 = OpImageSampleImplicitLod %v4float %7 %9
    %11 = OpLoad %uint %mode
    %12 = OpIEqual %bool %11 %uint_0
    OpSelectionMerge %13 None
    OpBranchConditional %12 %14 %13
    %14 = OpLabel
    %15 = OpFNegate %v4float %6
    OpBranch %13
    %13 = OpLabel
    %16 = OpPhi %v4float %6 %2 %15 %14
    %17 = OpFMul %v4float %16 %10
    OpStore %colour %17
    OpReturn
    OpFunctionEnd)"));
  EXPECT_EQ(HoistSamples(module), 0);
}

TEST(HoistSamplesTest, BringsTheSampleAfterASwitchIntoTheEntryBlock) {
  spirv::Module module = InSsaForm(ReadFile(CasePath("hoist-past-switch")));
  EXPECT_EQ(HoistSamples(module), 1);
  EXPECT_EQ(std::ranges::count(module.functions[0].blocks[0].body, spv::OpImageSampleExplicitLod,
                               &spirv::Instruction::op),
            2);
}

TEST(HoistSamplesTest, PassesLoopsAndWritesOfTheInvocationsOwn) {
  for (const std::string between :
       {"for (uint i = 0; i < x; ++i) { sum *= 2; if (sum.x > 9) break; }", "colour = sum * 3;",
        "if (x == 0) sum += texture(image, sum.xy);"}) {
    EXPECT_EQ(Moved(between + "sum += texelFetch(image, ivec2(uv * scale), 1);"), 1) << between;
  }
}

TEST(HoistSamplesTest, StopsAtWhatItMustNotPass) {
  for (const std::string between : {"if (sum.x < 0) discard;", "if (sum.x < 0) demote;",
                                    "if (x == 0) { colour = sum; return; }", "marks[x] = 1;",
                                    "if (x == 0) imageStore(target, ivec2(0), sum);",
                                    "atomicAdd(marks[0], 1);", "memoryBarrier();", "Mark();"}) {
    EXPECT_EQ(Moved("sum *= 3;" + between + "sum += texture(image, uv * 2);"), 0) << between;
  }
}

TEST(HoistSamplesTest, LeavesWhatDoesNotAlwaysRunOrIsNotIndependent) {
  for (const char* statements :
       {"if (x == 0) sum += texture(image, uv * 2);",
        "for (uint i = 0; i < x; ++i) sum += texture(image, uv * 2);",
        "sum *= 3; sum += texture(image, sum.xy);", "sum *= 3; sum += texture(image, place);",
        "vec2 at = uv; if (x == 0) at *= 2; sum += texture(image, at);",
        R"(for (uint i = 0; i < x; ++i) {
             sum += texture(image, sum.xy);
             if (sum.x > 1) continue;
             sum += texture(image, uv);
           })"}) {
    EXPECT_EQ(Moved(statements), 0) << statements;
  }
}

TEST(HoistSamplesTest, CapsTheValuesKeptLive) {
  std::string statements = "if (x == 0) sum = -sum;";
  for (int i = 2; i < 12; ++i) absl::StrAppend(&statements, "sum += texture(image, uv * ", i, ");");
  spirv::Module module = Sampling(statements);
  HoistSamples(module);
  EXPECT_EQ(std::ranges::count(module.functions[0].blocks[0].body, spv::OpImageSampleImplicitLod,
                               &spirv::Instruction::op),
            1 + passes::kMaxHoistedWords / 4);
}

using HoistSamplesDeviceTest = DeviceTest;

TEST_F(HoistSamplesDeviceTest, AnyNestingStaysValidAndTheSame) {
  const char* const leaves[] = {"sum += textureLod(image, uv * 3, 1);",
                                "sum -= textureLod(image, sum.zw, 0);",
                                "sum *= texelFetch(image, ivec2(x & 7u), 0);",
                                "sum += textureGather(image, uv + x);",
                                "x += uint(abs(sum.x) < 1);",
                                "if (sum.y < 0.05) discard;",
                                "imageStore(target, ivec2(gl_FragCoord), sum);"};
  size_t moved = 0;
  int compared = 0;
  ExpectProperty(120, [&] {
    const auto leaf = [&] {
      const std::string first = leaves[Below(std::size(leaves))];
      return first + leaves[Below(4)];
    };
    const spirv::Module before = Sampling(NestedStatements(2, leaf));
    spirv::Module after = before;
    const size_t count = HoistSamples(after);
    moved += count;
    RC_ASSERT(Complaint(after) == "");
    // The device takes longer than all of the rest.
    if (count > 1 && ++compared <= 12)
      RC_ASSERT(Compare(Serialize(before), Serialize(after)).outcome() == v1::OUTCOME_VERIFIED);
  });
  EXPECT_GT(moved, 100);
}

}  // namespace
}  // namespace shadercache::testing
