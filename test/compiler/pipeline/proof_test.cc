#include "compiler/pipeline/legalize.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/index.h"
#include "compiler/spirv/legality.h"
#include "test/support/shaders.h"
#include "test/support/toolchain_test.h"

namespace shadercache::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

// Turns additions of floats into subtractions, whenever it runs the pass at fault.
class FaultyToolchain final : public Toolchain {
 public:
  FaultyToolchain(Toolchain& real, std::string culprit)
      : real_(real), culprit_(std::move(culprit)) {}

  const internal::ToolchainDescription& description() const override { return real_.description(); }
  absl::Status Validate(const std::string& module, const Rules& rules) override {
    return real_.Validate(module, rules);
  }
  absl::StatusOr<std::string> Optimise(const std::string& module, TargetEnv env,
                                       const Passes& passes) override {
    absl::StatusOr<std::string> output = real_.Optimise(module, env, passes);
    if (!output.ok() || std::ranges::count(passes, culprit_) == 0) return output;
    spirv::Module wrong = ModuleOf(*output);
    ForEachInBlocks(wrong, [](spirv::Instruction& each) {
      if (each.op == spv::OpFAdd) each.op = spv::OpFSub;
    });
    return Serialize(wrong);
  }

 private:
  Toolchain& real_;
  const std::string culprit_;
};

constexpr char kTextureInHelper[] = R"(
  Texture2D image : register(t0); SamplerState s : register(s1);
  float4 Fetch(Texture2D from, float2 uv) { return from.Sample(s, uv + 0.5); }
  float4 main(float2 uv : TEXCOORD) : SV_Target { return Fetch(image, uv); })";

constexpr char kSpecialized[] = R"(
  layout(constant_id = 0) const float kScale = 2;
  layout(binding = 0) buffer B { float x; };
  float Twice(float y) { return y + y; }
  void main() { if (kScale > 1) x = Twice(x) * kScale; })";

class ProofTest : public ToolchainTest {
 protected:
  internal::Compiled Proved(Toolchain& toolchain, const std::string& input,
                            const Options& options = {}) {
    internal::Compiled compiled = Compile(toolchain, input, options, limits_).value();
    EXPECT_THAT(ProveEntry(toolchain, options, compiled), IsOk());
    return compiled;
  }

  // Of the modules that the optimiser changes, the share that is proved with no pass left out.
  double ShareProved(const fs::path& folder) {
    int changed = 0;
    int proved = 0;
    for (const fs::path& path : ModulesIn(folder)) {
      absl::StatusOr<internal::Compiled> compiled = Try(ReadFile(path));
      if (!compiled.ok() || compiled->entry().report().unchanged()) continue;
      ++changed;
      EXPECT_FALSE(compiled->entry().has_unproved_legalization()) << path;
      if (compiled->entry().has_fault()) continue;
      EXPECT_THAT(ProveEntry(*toolchain_, {}, *compiled), IsOk());
      const internal::Entry& entry = compiled->entry();
      proved += !entry.has_fault() && entry.report().proof().outcome() == v1::PROOF_OUTCOME_PROVED;
    }
    return static_cast<double>(proved) / changed;
  }
};
ON_BOTH_TOOLCHAINS(ProofTest);

TEST_P(ProofTest, APassThatIsNotProvedIsLeftOutAndTheRestIsProved) {
  FaultyToolchain faulty(*toolchain_, "merge-blocks");
  const internal::Compiled compiled = Proved(faulty, Glsl("comp", kSpecialized));
  const internal::Entry& entry = compiled.entry();
  EXPECT_TRUE(entry.fault().not_proved());
  EXPECT_EQ(entry.fault().culprit(), "merge-blocks");
  EXPECT_THAT(entry.fault().reason(), HasSubstr("OpFSub"));
  EXPECT_EQ(entry.report().proof().outcome(), v1::PROOF_OUTCOME_PROVED);
  EXPECT_THAT(entry.report().passes(), Not(Contains("merge-blocks")));
  EXPECT_THAT(Disassemble(compiled.candidate()),
              AllOf(HasSubstr("OpFAdd"), Not(HasSubstr("OpFunctionCall"))));
}

TEST_P(ProofTest, LegalizingDoesWithoutAPassThatIsNotProved) {
  FaultyToolchain faulty(*toolchain_, "eliminate-local-single-block");
  const Legalized legal = Legalize(faulty, ModuleOf(Hlsl(kTextureInHelper)), {}).value();
  EXPECT_EQ(legal.proof.outcome(), v1::PROOF_OUTCOME_PROVED);
  EXPECT_THAT(legal.passes, Not(Contains("eliminate-local-single-block")));
  EXPECT_EQ(FindIllegality(spirv::Index(legal.module)), std::nullopt);
  EXPECT_THAT(Disassemble(Serialize(legal.module)), HasSubstr("OpFAdd"));
}

TEST_P(ProofTest, ALegalizationThatNoRecipeProvesIsAnError) {
  FaultyToolchain faulty(*toolchain_, "inline-entry-points-exhaustive");
  const internal::Compiled compiled = Compile(faulty, Hlsl(kTextureInHelper), {}, limits_).value();
  EXPECT_THAT(compiled.entry().unproved_legalization().message(),
              AllOf(HasSubstr("legalizing the module could not be proved"), HasSubstr("OpFSub"),
                    HasSubstr("--verify off")));
}

TEST_P(ProofTest, APassThatChangesMeaningOnPurposeBelongsToTheReference) {
  const Options options{
      .level = Level::kNone,
      .passes = {"inline-entry-points-exhaustive", "set-spec-const-default-value=0:3.5",
                 "freeze-spec-const", "eliminate-dead-functions"}};
  const internal::Entry entry = Proved(*toolchain_, Glsl("comp", kSpecialized), options).entry();
  EXPECT_EQ(entry.fault().reason(), "");
  EXPECT_EQ(entry.report().proof().outcome(), v1::PROOF_OUTCOME_PROVED);
  EXPECT_THAT(entry.report().reference_passes(),
              ElementsAre(options.passes[0], options.passes[1], options.passes[2]));
  EXPECT_THAT(entry.report().passes(), ElementsAre("eliminate-dead-functions"));
  EXPECT_EQ(entry.reference().reflection().specialization_constants_size(), 0);
  EXPECT_FALSE(entry.input_can_stand_in());
}

TEST_P(ProofTest, AnOrdinaryPassBeforeADeliberateOneIsProvedOrLeftOut) {
  FaultyToolchain faulty(*toolchain_, "merge-blocks");
  const internal::Compiled compiled =
      Proved(faulty, Glsl("comp", kSpecialized),
             {.level = Level::kNone, .passes = {"merge-blocks", "freeze-spec-const"}});
  EXPECT_THAT(compiled.entry().report().warnings(),
              ElementsAre(HasSubstr("left out merge-blocks")));
  EXPECT_THAT(Disassemble(compiled.reference()),
              AllOf(HasSubstr("OpFAdd"), Not(HasSubstr("OpSpecConstant"))));
}

TEST_P(ProofTest, NearlyAllRealShadersAreProvedWithNoPassLeftOut) {
  if (!Corpus() || !GameSizeModules() || !DxcOutput()) GTEST_SKIP() << "needs the shared shaders";
  EXPECT_GE(ShareProved(*Corpus()), 0.98);
  EXPECT_GE(ShareProved(*GameSizeModules()), 0.95);
  EXPECT_EQ(ShareProved(*DxcOutput()), 1);
}

}  // namespace
}  // namespace shadercache::testing
