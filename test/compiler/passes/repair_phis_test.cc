#include "compiler/passes/repair_phis.h"

#include "compiler/spirv/control_flow.h"
#include "test/support/device_test.h"
#include "test/support/passes.h"

namespace shadercache::testing {
namespace {

using passes::RepairPhis;
using spirv::Id;

spirv::Module WithBlocks(const std::string& blocks) {
  return ModuleOf(Assemble(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpName %main "main"
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %c = OpUndef %bool
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
    %main = OpFunction %void None %signature
    %entry = OpLabel)" + blocks +
                           "\nOpReturn\nOpFunctionEnd"));
}

// `blocks` has `right` in a phi. With `wrong` there it is invalid, and the repair puts it back.
void ExpectRepair(const std::string& blocks, const std::string& right, const std::string& wrong) {
  spirv::Module good = WithBlocks(blocks);
  spirv::Module module = WithBlocks(Replaced(blocks, right, wrong));
  ASSERT_EQ(Complaint(good), "");
  ASSERT_THAT(Complaint(module), HasSubstr("OpPhi"));
  ASSERT_THAT(RepairPhis(module), IsOk());
  EXPECT_EQ(CodeOf(module), CodeOf(good));
  EXPECT_THAT(*RepairPhis(good), ::testing::IsEmpty());
}

TEST(RepairPhisTest, MendsAnIfInAnIf) {
  spirv::Module module = ModuleOf(ReadFile(CasePath("phi-nested-if", "broken")));
  EXPECT_THAT(
      *RepairPhis(module),
      ElementsAre("in function %main, OpPhi %48 named %38 for a branch that comes from %41"));
  EXPECT_EQ(CodeOf(module), CodeOf(ModuleOf(ReadFile(CasePath("phi-nested-if")))));
}

// A loop with an if as its condition, and one as its continue construct. Both end in an exit.
constexpr char kLoop[] = R"(
  OpBranch %header
  %header = OpLabel
  %i = OpPhi %uint %one %entry %two %latch
  OpLoopMerge %after %continue None
  OpBranch %test
  %test = OpLabel
  OpSelectionMerge %tested None
  OpBranchConditional %c %more %tested
  %more = OpLabel
  OpBranch %tested
  %tested = OpLabel
  OpBranchConditional %c %continue %after
  %continue = OpLabel
  %j = OpPhi %uint %i %tested
  OpSelectionMerge %latch None
  OpBranchConditional %c %step %latch
  %step = OpLabel
  OpBranch %latch
  %latch = OpLabel
  OpBranchConditional %c %header %after
  %after = OpLabel
  %k = OpPhi %uint %one %tested %j %latch)";

TEST(RepairPhisTest, MendsLoopHeadersContinueBlocksAndMergeBlocks) {
  ExpectRepair(kLoop, "%two %latch", "%two %continue");
  ExpectRepair(kLoop, "%two %latch", "%two %header");
  ExpectRepair(kLoop, "%i %tested", "%i %test");
  ExpectRepair(kLoop, "%i %tested", "%i %header");
  // Only one of the two exits has %j.
  ExpectRepair(kLoop, "%one %tested %j %latch", "%one %header %j %header");
}

TEST(RepairPhisTest, MendsABreakFromInsideAnIf) {
  ExpectRepair(R"(
    OpBranch %header
    %header = OpLabel
    OpLoopMerge %after %continue None
    OpBranchConditional %c %body %after
    %body = OpLabel
    OpSelectionMerge %on None
    OpBranchConditional %c %break %on
    %break = OpLabel
    OpBranch %after
    %on = OpLabel
    OpBranch %continue
    %continue = OpLabel
    OpBranch %header
    %after = OpLabel
    %k = OpPhi %uint %one %header %two %break)",
               "%two %break", "%two %body");
}

TEST(RepairPhisTest, RefusesUnlessTheAnswerIsUnique) {
  for (const char* wrong : {"%one %header %two %header", "%one %tested", "%one %more %j %latch",
                            "%one %tested %j %one"}) {
    spirv::Module module = WithBlocks(Replaced(kLoop, "%one %tested %j %latch", wrong));
    EXPECT_THAT(std::string(RepairPhis(module).status().message()),
                ::testing::ContainsRegex(
                    "in function %main, OpPhi %[0-9]+ names .* is reached from %[0-9]+, %[0-9]+,"))
        << wrong;
  }
}

// As a front end errs: in place of a block where a construct ends, each phi names the one where it
// opened, or where any number of constructs before that did.
size_t Forget(spirv::Module& module) {
  std::map<Id, Id> openers;
  for (const spirv::Block& block : module.functions.front().blocks) {
    if (const spirv::Instruction* merge = MergeOf(block)) openers[(*merge)[0]] = block.label;
  }
  size_t broken = 0;
  ForEachInBlocks(module, [&](spirv::Instruction& phi) {
    for (size_t i = 1; phi.op == spv::OpPhi && i < phi.operands.size(); i += 2) {
      broken += openers.count(phi[i]);
      for (bool further = true; further && openers.contains(phi[i]); further = Below(2) == 0)
        phi.operands[i] = openers[phi[i]];
    }
  });
  return broken;
}

TEST(RepairPhisTest, RestoresAnyNesting) {
  size_t broken = 0;
  ExpectProperty(150, [&] {
    const std::string code =
        NestedStatements(3, [] { return "x = x * 3u + " + std::to_string(Below(100)) + "u;"; });
    const spirv::Module good = InSsaForm(Kernel("uint x = src[id];" + code + "dst[id] = x;"));
    spirv::Module module = good;
    const size_t count = Forget(module);
    broken += count;
    RC_ASSERT(RepairPhis(module).value().size() == count);
    RC_ASSERT(Serialize(module) == Serialize(good));
  });
  EXPECT_GT(broken, 500);
}

using RepairPhisDeviceTest = DeviceTest;

TEST_F(RepairPhisDeviceTest, TheRepairedShaderComputesWhatItsSourceSays) {
  spirv::Module module = ModuleOf(ReadFile(CasePath("phi-nested-if", "broken")));
  ASSERT_THAT(RepairPhis(module), IsOk());
  const std::string source =
      Kernel("uint w = src[id]; dst[id] = (w & 1u) == 0u ? w ^ 7u : w > 8u ? w * 3u : w + 5u;");
  ExpectOutcome(Compare(source, Serialize(module)), v1::OUTCOME_VERIFIED);
}

}  // namespace
}  // namespace shadercache::testing
