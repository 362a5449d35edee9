#include "compiler/passes/clamp_fetches.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "test/support/device_test.h"
#include "test/support/passes.h"

namespace shadercache::testing {
namespace {

using passes::ClampFetches;

TEST(ClampFetchesTest, ClampsTheLevelAndThenTheCoordinatesWithTheirOffset) {
  spirv::Module module = ModuleOf(Glsl("frag", R"(
    #extension GL_EXT_samplerless_texture_functions : require
    layout(binding = 0) uniform texture1D image;
    layout(location = 0) out vec4 colour;
    void main() { colour = texelFetchOffset(image, 70, 9, 2); })"));
  EXPECT_FALSE(ClampFetches(module, [](spirv::Id) { return false; }));
  EXPECT_TRUE(ClampFetches(module));
  EXPECT_EQ(Complaint(module), "");
  EXPECT_EQ(CodeOf(module), Tidied(R"(
    %main = OpFunction %void None %1
    %2 = OpLabel
    %3 = OpLoad %4 %image
    %5 = OpImageQueryLevels %int %3
    %6 = OpISub %int %5 %int_1
    %7 = OpExtInst %int %8 SMin %int_9 %6
    %9 = OpExtInst %int %8 SMax %7 %int_0
    %10 = OpImageQuerySizeLod %int %3 %9
    %11 = OpIAdd %int %int_70 %int_2
    %12 = OpISub %int %10 %int_1
    %13 = OpExtInst %int %8 SMin %11 %12
    %14 = OpExtInst %int %8 SMax %13 %int_0
    %15 = OpImageFetch %v4float %3 %14 Lod %9
    OpStore %colour %15
    OpReturn
    OpFunctionEnd)"));
}

// A fetch from `p`, a vector of any integers, and the same clamped by hand.
struct Fetch {
  const char* type;
  const char* plain;
  const char* clamped;
};

constexpr Fetch kFetches[] = {
    {"sampler1D", "texelFetch(T, p.x, p.w)",
     "texelFetch(T, FIT(p.x, textureSize(T, LEVEL(T))), LEVEL(T))"},
    {"sampler1DArray", "texelFetchOffset(T, p.xy, p.w, 3)",
     "texelFetch(T, FIT(p.xy + ivec2(3, 0), textureSize(T, LEVEL(T))), LEVEL(T))"},
    {"isampler2D", "texelFetchOffset(T, p.xy, p.w, ivec2(-2, 1))",
     "texelFetch(T, FIT(p.xy + ivec2(-2, 1), textureSize(T, LEVEL(T))), LEVEL(T))"},
    {"sampler2DArray", "texelFetch(T, p.xyz, p.w)",
     "texelFetch(T, FIT(p.xyz, textureSize(T, LEVEL(T))), LEVEL(T))"},
    {"usampler3D", "texelFetch(T, p.xyz, p.w)",
     "texelFetch(T, FIT(p.xyz, textureSize(T, LEVEL(T))), LEVEL(T))"},
    {"sampler2DMS", "texelFetch(T, p.xy, p.w)",
     "texelFetch(T, FIT(p.xy, textureSize(T)), FIT(p.w, textureSamples(T)))"},
    {"sampler2DMSArray", "texelFetch(T, p.xyz, p.w)",
     "texelFetch(T, FIT(p.xyz, textureSize(T)), FIT(p.w, textureSamples(T)))"},
    {"samplerBuffer", "texelFetch(T, p.x)", "texelFetch(T, FIT(p.x, textureSize(T)))"}};

// `statements` adds up READ_0 to READ_7.
std::string Reading(const std::string& statements, const char* Fetch::* form) {
  std::string source = R"(
    #define FIT(value, count) max(min(value, count - 1), 0)
    #define LEVEL(image) FIT(p.w, textureQueryLevels(image))
    layout(location = 0) flat in ivec4 given;
    layout(location = 0) out vec4 sum;
  )";
  for (size_t i = 0; i < std::size(kFetches); ++i) {
    const std::string name = absl::StrCat("image", i);
    absl::StrAppend(&source, "layout(binding = ", i, ") uniform ", kFetches[i].type, " ", name,
                    ";\n#define READ_", i, " vec4(",
                    absl::StrReplaceAll(kFetches[i].*form, {{"(T", "(" + name}}), ")\n");
  }
  return Glsl("frag", source +
                          "void main() { ivec4 p = given - 2; uint x = given.x; sum = vec4(0);" +
                          statements + "}");
}

class ClampFetchesDeviceTest : public DeviceTest {
 protected:
  v1::Outcome ClampedAgainstByHand(const std::string& statements) {
    spirv::Module module = ModuleOf(Reading(statements, &Fetch::plain));
    ClampFetches(module);
    EXPECT_EQ(Complaint(module), "");
    return Compare(Reading(statements, &Fetch::clamped), Serialize(module)).outcome();
  }
};

TEST_F(ClampFetchesDeviceTest, EveryKindOfImageIsReadAsIfClampedByHand) {
  for (size_t i = 0; i < std::size(kFetches); ++i) {
    SCOPED_TRACE(kFetches[i].type);
    const std::string read = absl::StrCat("sum = READ_", i, ";");
    EXPECT_EQ(ClampedAgainstByHand(read), v1::OUTCOME_VERIFIED);
    ExpectOutcome(Compare(Reading(read, &Fetch::clamped), Reading(read, &Fetch::plain)),
                  v1::OUTCOME_DIFFERENT);
  }
}

TEST_F(ClampFetchesDeviceTest, AndSoInAnyNesting) {
  ExpectProperty(6, [&] {
    const auto leaf = [] {
      return absl::StrCat("sum += READ_", Below(std::size(kFetches)), "; p = p.yzwx;");
    };
    RC_ASSERT(ClampedAgainstByHand(NestedStatements(2, leaf)) == v1::OUTCOME_VERIFIED);
  });
}

}  // namespace
}  // namespace shadercache::testing
