// Small inputs that ask for a great deal. Each must meet the limit that docs/reference.md states,
// before the daemon's caps on time and memory, which are low here.

#include <absl/strings/str_cat.h>
#include <absl/strings/substitute.h>

#include "compiler/spirv/parse.h"
#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

// `line` for each number from 1, with that as $0 and the one before as $1.
std::string Repeated(int count, const char* line) {
  std::string lines;
  for (int i = 1; i <= count; ++i) absl::StrAppend(&lines, absl::Substitute(line, i, i - 1), "\n");
  return lines;
}

std::string ComputeModule(const std::string& decorations, const std::string& types,
                          const std::string& body = "") {
  return Assemble(absl::StrCat(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    )",
                               decorations, R"(
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %t0 = OpTypeInt 32 0
    %one = OpConstant %t0 1
    )",
                               types, R"(
    %main = OpFunction %void None %function
    %start = OpLabel
    )",
                               body, R"(
    OpReturn
    OpFunctionEnd)"));
}

class LimitsTest : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(daemon_.Stats().worker_restarts(), 0) << daemon_.process().err();
  }

  shc::Result Get(const std::string& code) const {
    return client_.Get({}, RequestFor(code), kAmple);
  }
  void ExpectRefusal(const std::string& code, const std::string& cause) const {
    const shc::Result result = Get(code);
    EXPECT_EQ(result->status, SHC_REFUSED) << cause;
    EXPECT_THAT(result->message, HasSubstr(cause));
  }
  void ExpectNotRun(const std::string& code, const std::string& cause) const {
    const shc::Result result =
        client_.Get(ProfileWith({.verify = SHC_VERIFY_REQUIRED}), RequestFor(code), kAmple);
    EXPECT_EQ(result->smoke_test, SHC_SMOKE_TEST_NOT_RUN) << cause << result->message;
    EXPECT_THAT(result->smoke_test_reason, HasSubstr(cause));
  }

  const Daemon daemon_{{"--workers", "1", "--time-limit", "5", "--verify-time-limit", "10",
                        "--memory-limit", "768MiB"}};
  const shc::Client client_{ClientDesc(daemon_.address())};
};

TEST_F(LimitsTest, TheIdBound) {
  spirv::Module module = ModuleOf(NumberedShader(0));
  module.bound = spirv::kMaxIdBound + 1;
  ExpectRefusal(Serialize(module), "id bound");
}

TEST_F(LimitsTest, TheNestingOfTypes) {
  ExpectRefusal(ComputeModule("", Repeated(100'000, "%t$0 = OpTypeArray %t$1 %one")),
                "1024 levels");
  ExpectRefusal(ComputeModule("", "%a = OpTypeArray %b %one  %b = OpTypeArray %a %one"),
                "contains itself");
  ExpectRefusal(ComputeModule("", Repeated(300, "%t$0 = OpTypeStruct %t$1")), "Nesting Depth");
}

TEST_F(LimitsTest, TypesThatDoubleAtEachLevel) {
  const std::string types = Repeated(40, "%t$0 = OpTypeStruct %t$1 %t$1");
  const std::string layouts =
      Repeated(40, "OpMemberDecorate %t$0 0 Offset 0  OpMemberDecorate %t$0 1 Offset 4");
  for (const std::string& decorations : {std::string(), layouts}) {
    ExpectRefusal(ComputeModule(decorations, types + "%pointer = OpTypePointer Function %t40",
                                "%local = OpVariable %pointer Function  %all = OpLoad %t40 %local"),
                  "members");
  }
}

TEST_F(LimitsTest, DecorationsThatDoubleWithEachGroup) {
  ExpectRefusal(ComputeModule("OpDecorate %group Restrict  %group = OpDecorationGroup\n" +
                                  Repeated(64, "OpGroupDecorate %group %group"),
                              ""),
                "invalid SPIR-V");
}

// Offsets and strides are fixed, while a specialization constant's default may be any length.
TEST_F(LimitsTest, AnArrayThatRunsOverItsNeighbours) {
  const auto lengthened = [](const std::string& members) {
    const std::string text = Disassemble(Glsl("comp", R"(
      layout(constant_id = 0) const uint kLength = 3;
      struct Row { uint head[kLength]; uint last; };
      layout(binding = 0) buffer Out { )" + members + R"( };
      void main() { rows[0].last = 1; })"));
    return Assemble(Replaced(text, "OpSpecConstant %uint 3", "OpSpecConstant %uint 4000000000"));
  };
  ExpectNotRun(lengthened("Row rows[1];"), "8 MiB");
  ExpectNotRun(lengthened("Row rows[];"), "overlap");
}

TEST_F(LimitsTest, WhatAShaderAsksTheVerifierFor) {
  ExpectNotRun(Glsl("comp", R"(
    layout(binding = 0) uniform sampler2D textures[2000000];
    layout(binding = 1) buffer Out { vec4 colour; };
    void main() { colour = textureLod(textures[1999999], vec2(0), 0); })"),
               "descriptors");
  ExpectNotRun(Glsl("comp", R"(
    layout(binding = 0) buffer Out { vec4 values[100000000]; };
    void main() { values[gl_GlobalInvocationID.x] = vec4(1); })"),
               "8 MiB");
  for (const std::string storage : {"shared", ""}) {
    ExpectNotRun(Glsl("comp", storage + R"( uint scratch[200000000];
      layout(binding = 0) buffer Out { uint words[]; };
      void main() {
        scratch[words[0]] = 1;
        words[1] = scratch[words[2]];
      })"),
                 "65536 elements");
  }
}

}  // namespace
}  // namespace shadercache::testing
