#include <absl/strings/str_cat.h>

#include "compiler/prover/prover.h"
#include "test/support/checks.h"
#include "test/support/long_shaders.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using prover::Outcome;

// Steps count memory as well as time.
TEST(ProverBudgetTest, StepsGrowAboutAsTheShaderDoes) {
  for (const Stanza& stanza : Stanzas()) {
    const auto steps = [&](int times) {
      const LongShader shader = Repeat(stanza, times);
      const prover::Result result = prover::Prove(shader.reference, shader.candidate);
      EXPECT_EQ(result.outcome, Outcome::kProved) << stanza.name << ": " << result.reason;
      return result.steps;
    };
    EXPECT_LT(steps(250), 7 * steps(50)) << stanza.name;
  }
}

TEST(ProverBudgetTest, ASwitchWhoseCasesBranchIsNotExponential) {
  std::string cases;
  for (int i = 0; i < 64; ++i)
    absl::StrAppend(&cases, "case ", i, "u: if (src[", i, "] > id) x = src[", 64 + i, "]; break;");
  const spirv::Module module =
      ModuleOf(Kernel("uint x = 0u; switch (src[id]) {" + cases + "} dst[id] = x;"));
  const prover::Result result = prover::Prove(module, module);
  EXPECT_EQ(result.outcome, Outcome::kProved);
  EXPECT_LT(result.steps, 500'000);
}

// Each function calls the one before twice, so there are 2^30 calls in all.
TEST(ProverBudgetTest, ItGivesUpAtTheSameStepEachTime) {
  std::string source =
      "layout(binding = 0) buffer B { uint o; }; uint F0(uint x) { return x / 3u; }";
  for (int i = 1; i <= 30; ++i)
    absl::StrAppend(&source, "uint F", i, "(uint x) { return F", i - 1, "(F", i - 1, "(x)); }");
  const spirv::Module module = ModuleOf(Glsl("comp", source + "void main() { o = F30(o); }"));
  const prover::Result result = prover::Prove(module, module);
  EXPECT_EQ(result.outcome, Outcome::kOverBudget);
  EXPECT_THAT(result.reason, HasSubstr("more than its budget of"));
  EXPECT_LT(result.steps, 2'200'000);
  EXPECT_EQ(prover::Prove(module, module).steps, result.steps);
}

TEST(ProverBudgetTest, LoopsThatAskInVainToBeUnrolledAreProvedAsLoops) {
  const spirv::Module module = ModuleOf(Glsl("comp", R"(
    #extension GL_EXT_control_flow_attributes : require
    layout(binding = 0) buffer B { uint o; };
    void main() {
      [[unroll]] for (uint i = 0u; i < 4000u; ++i)
        [[unroll]] for (uint j = 0u; j < 4000u; ++j) o = o / 3u + i * j;
    })"));
  EXPECT_EQ(prover::Prove(module, module).outcome, Outcome::kProved);
}

}  // namespace
}  // namespace shadercache::testing
