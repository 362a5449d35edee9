// Guards, repairs and hoisting, as a user asks for them.

#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using ::testing::Contains;

class OwnPassesTest : public ::testing::Test {
 protected:
  Exit Run(const std::string& input, const Words& flags = {}) {
    Words command = {"compile", input, "-o", out_, "--json", "--details"};
    command.insert(command.end(), flags.begin(), flags.end());
    return daemon_.Run(command);
  }
  nlohmann::json Compile(const std::string& input, const Words& flags = {}) {
    return Run(input, flags).Line();
  }
  void TearDown() override {
    daemon_.AwaitChecks();
    EXPECT_EQ(daemon_.Stats().validation_messages(), 0) << daemon_.process().err();
  }

  TempDir folder_;
  const std::string out_ = folder_ / "out.spv";
  Daemon daemon_{{"--validation-layer"}};
};

TEST_F(OwnPassesTest, AGuardIsInTheKeyTheReportAndTheReflection) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer lavapipe";
  const std::string input = CasePath("bindless-table");
  const nlohmann::json guarded = Compile(input, {"--guard-bindless", "0:0=1:3"});
  EXPECT_EQ(guarded["verdict"], "verified");
  EXPECT_EQ(guarded["input_can_stand_in"], false);
  EXPECT_THAT(guarded["report"]["reference_passes"], Contains("guard-bindless=0:0"));
  EXPECT_THAT(guarded["reflection"]["bindless_guards"][0]["default_types"], ElementsAre(4, 5, 12));
  EXPECT_EQ(guarded["reflection"]["bindings"].back()["block"]["members"][1]["name"], "type_ids");
  EXPECT_THAT(Disassemble(ReadFile(out_)), HasSubstr("OpImageQueryLevels"));

  const nlohmann::json listed =
      Compile(input, {"--default-types", "12,1,5,4", "--guard-bindless", "0:0=1:3"});
  EXPECT_THAT(listed["reflection"]["bindless_guards"][0]["default_types"],
              ElementsAre(12, 1, 5, 4));
  EXPECT_NE(listed["key"], guarded["key"]);
  EXPECT_NE(Compile(input)["key"], guarded["key"]);
}

TEST_F(OwnPassesTest, NoFallbackDropsAGuard) {
  const std::string input = WriteFile(folder_ / "in.spv", Glsl("frag", R"(
    layout(constant_id = 0) const int kSlot = 1;
    layout(binding = 0) uniform sampler2D table[4];
    layout(location = 0) out vec4 colour;
    vec4 Tap(sampler2D all[4]) { return texture(all[kSlot], vec2(0)); }
    void main() { colour = Tap(table) * float(-(uint(gl_FragCoord.x) / 48u)); })"));
  // The linked optimiser gets the negated quotient wrong.
  const nlohmann::json line =
      Compile(input, {"--guard-bindless", "0:0=0:1", "--passes", "simplify-instructions"});
  EXPECT_EQ(line["verdict"], "fallback") << line;
  EXPECT_THAT(Disassemble(ReadFile(out_)), HasSubstr("OpFunctionCall %uint %bindless_slot_4"));
}

TEST_F(OwnPassesTest, AGuardThatCannotHoldIsAnError) {
  const std::string input = CasePath("bindless-table");
  EXPECT_THAT(Compile(input, {"--guard-bindless", "0:0=0:1"})["error"],
              HasSubstr("cannot guard the table at 0:0: the module already uses binding 0:1"));
  for (const Words& flags : {Words{"--guard-bindless", "0:0"},
                             {"--guard-bindless", "0:0=0:0"},
                             {"--guard-bindless", "0:0=-1:2"},
                             {"--default-types", "4"},
                             {"--guard-bindless", "0:0=0:2", "--default-types", "99"}}) {
    EXPECT_EQ(Run(input, flags).status, 2) << flags.back();
  }
}

TEST_F(OwnPassesTest, AGuardThatMatchesNothingIsWarnedOf) {
  const Exit exit = Run(ExamplePath("skinning.vert"), {"--guard-bindless", "5:0=5:1"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.err, HasSubstr("no shader has a table at 5:0"));
}

TEST_F(OwnPassesTest, AGuardedShaderWithDebugInformationIsStillOptimised) {
  const std::string source = WriteFile(folder_ / "in.frag", R"(#version 460
    layout(binding = 0) uniform sampler2D table[4];
    layout(location = 0) out vec4 colour;
    void main() { colour = texture(table[1], vec2(0)); })");
  ASSERT_EQ(Execute({"glslangValidator", "-V", "-gVS", source, "-o", folder_ / "in.spv"}).status,
            0);
  EXPECT_EQ(
      Compile(folder_ / "in.spv", {"--guard-bindless", "0:0=0:1", "--verify", "off"})["verdict"],
      "skipped");
}

TEST_F(OwnPassesTest, ABrokenPhiIsRepairedWithAWarningButPassesForNoCandidate) {
  const std::string broken = CasePath("phi-nested-if", "broken");
  const nlohmann::json line = Compile(broken);
  EXPECT_EQ(line["verdict"], "verified");
  EXPECT_EQ(line["input_can_stand_in"], false);
  EXPECT_THAT(line["warnings"][0],
              HasSubstr("OpPhi %48 named %38 for a branch that comes from %41"));
  EXPECT_EQ(daemon_.Run({"verify", CasePath("phi-nested-if"), out_}).status, 0);
  EXPECT_EQ(daemon_.Run({"verify", CasePath("phi-nested-if"), broken}).status, 1);

  const std::string hopeless =
      Assemble(Replaced(Disassemble(ReadFile(broken)), "%46 %38", "%46 %42"));
  EXPECT_THAT(Compile(WriteFile(folder_ / "in.spv", hopeless))["error"],
              HasSubstr("in function %main, OpPhi"));
}

TEST_F(OwnPassesTest, AVersionIsRaisedOnlyAsFarAsTheTargetAllows) {
  spirv::Module module = ModuleOf(Glsl("comp", R"(
    #extension GL_KHR_shader_subgroup_basic : require
    layout(binding = 0) buffer Data { uint size; };
    void main() { size = gl_SubgroupSize; })"));
  module.version = spirv::Version(1, 0);
  const std::string input = WriteFile(folder_ / "in.spv", Serialize(module));
  EXPECT_THAT(Compile(input)["warnings"][0],
              HasSubstr("says SPIR-V 1.0, and GroupNonUniform needs 1.3"));
  EXPECT_EQ(ModuleOf(ReadFile(out_)).version, spirv::Version(1, 3));
  EXPECT_THAT(Compile(input, {"--target-env", "vulkan1.0"})["error"],
              HasSubstr("target vulkan1.1 or later"));
}

TEST_F(OwnPassesTest, HoistingComesLastAndOnlyOnRequest) {
  const std::string input = CasePath("hoist-past-switch");
  const auto samples_before_switch = [&] {
    const std::string text = Disassemble(ReadFile(out_));
    return text.rfind("OpImageSample") < text.find("OpSwitch");
  };
  const nlohmann::json hoisted = Compile(input, {"--hoist-samples"});
  EXPECT_EQ(hoisted["verdict"], "verified");
  EXPECT_EQ(hoisted["report"]["passes"].back(), "hoist-samples");
  EXPECT_TRUE(samples_before_switch());
  EXPECT_NE(Compile(input)["key"], hoisted["key"]);
  EXPECT_FALSE(samples_before_switch());
}

}  // namespace
}  // namespace shadercache::testing
