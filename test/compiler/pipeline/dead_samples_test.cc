// What the whole pipeline makes of samples that are not used, or only in part.

#include "compiler/pipeline/compile.h"
#include "compiler/spirv/builder.h"
#include "compiler/spirv/uses.h"
#include "compiler/verifier/sampling/shader.h"
#include "test/support/device_test.h"
#include "test/support/toolchain_test.h"

namespace shadercache::testing {
namespace {

namespace sampling = verifier::sampling;

constexpr uint32_t kUndefined = 0xffffffff;

// The matrix's shader, writing in place of its result a shuffle of that with a constant vector.
// With two selections, the second shuffles the first's result likewise.
std::string Shuffling(const sampling::Form& form, const sampling::ImageKind& image,
                      const std::vector<spirv::Words>& selections) {
  spirv::Module module = sampling::MakeShader(form, image);
  spirv::Builder builder(module);
  const spirv::Id vec4 = builder.Vector(builder.Float(), 4);
  const spirv::Id ones =
      builder.Declare(spv::OpConstantComposite, vec4, spirv::Words(4, builder.FloatConstant(1)));
  spirv::Id result = 0;
  RewriteInstructions(builder, module.functions.back(),
                      [&](spirv::Instruction& each, spirv::Emitter& code) {
                        if (each.op == spv::OpFunctionCall) result = each.id;
                        if (each.op != spv::OpStore || each[1] != result) return false;
                        for (spirv::Words operands : selections) {
                          operands.insert(operands.begin(), {each[1], ones});
                          each.operands[1] = code.Value(spv::OpVectorShuffle, vec4, operands);
                        }
                        return false;
                      });
  return Serialize(module);
}

int CountWhere(const std::string& bytes, bool (*is_wanted)(spv::Op)) {
  int count = 0;
  const spirv::Module module = ModuleOf(bytes);
  ForEachInBlocks(module,
                  [&](const spirv::Instruction& each) { count += is_wanted(each.op) ? 1 : 0; });
  return count;
}

bool IsAccess(spv::Op op) {
  return spirv::ImageOperandsPosition(op) != 0 || op == spv::OpImageQueryLod;
}

class DeadSamplesTest : public ToolchainTest {
 protected:
  template <typename Check>
  void ForWholeMatrix(const std::vector<spirv::Words>& selections, Check check) {
    for (const sampling::Form& form : sampling::Forms()) {
      for (const sampling::ImageKind& image : sampling::kImageKinds) {
        if (!Allows(form, image)) continue;
        SCOPED_TRACE(form.Name() + " on " + image.name);
        check(Optimised(Shuffling(form, image, selections)).candidate());
        if (HasFailure()) return;
      }
    }
  }

  // Every operand comes from a load.
  static void ExpectGone(const std::string& optimised) {
    EXPECT_EQ(CountWhere(optimised, IsAccess), 0);
    EXPECT_EQ(CountWhere(optimised, [](spv::Op op) { return op == spv::OpLoad; }), 0)
        << Disassemble(optimised);
  }
};
ON_BOTH_TOOLCHAINS(DeadSamplesTest);

TEST_P(DeadSamplesTest, AnUnusedOneGoesWithItsArithmetic) {
  ForWholeMatrix({{4, 5, 6, 7}}, ExpectGone);
}

TEST_P(DeadSamplesTest, SoDoesOneThatOnlyUndefinedComponentsCouldReach) {
  ForWholeMatrix({{0, kUndefined, 4, kUndefined}, {1, 2, 3, 5}}, ExpectGone);
}

TEST_P(DeadSamplesTest, SoDoesOneWhoseShuffleIsUndefinedThroughout) {
  ForWholeMatrix({spirv::Words(4, kUndefined)}, ExpectGone);
}

TEST_P(DeadSamplesTest, APartlyUsedOneStays) {
  ForWholeMatrix({{kUndefined, 0, 4, kUndefined}}, [](const std::string& optimised) {
    EXPECT_EQ(CountWhere(optimised, IsAccess), 1);
  });
}

TEST_P(DeadSamplesTest, APartlyUsedOneKeepsItsValue) {
  const auto verifier = Verifier::Create({.validation_layer = true}).value();
  for (const sampling::Form& form : sampling::Forms()) {
    if (form.min_lod && !NewerTools()) continue;  // Debian's lavapipe has none.
    const std::string shader =
        Shuffling(form, sampling::k2D, {{kUndefined, 0, 4, 1}, {1, 2, 1, 3}});
    const std::string plain = Shuffling(form, sampling::k2D, {{0, 4, 0, 1}});
    const v1::Check check =
        verifier->Compare(*toolchain_, ModuleOf(plain), ModuleOf(Optimised(shader).candidate()))
            .value();
    EXPECT_EQ(check.outcome(), v1::OUTCOME_VERIFIED) << form.Name() << ": " << check.reason();
  }
}

TEST_P(DeadSamplesTest, OneThatIsOverwrittenOrSummedInVainGoesAtEitherLevel) {
  for (const std::string body : {"colour = texture(image, uv); colour = uv.xyxy;",
                                 "vec2 sum = uv; for (int i = 0; i < uv.x; ++i) sum += "
                                 "vec2(texture(image, uv * i).x, 1); colour = sum.yyyy;"}) {
    const std::string input =
        Glsl("frag",
             "layout(binding = 0) uniform sampler2D image; layout(location = 0) in vec2 uv; "
             "layout(location = 0) out vec4 colour; void main() {" +
                 body + "}");
    for (const Level level : {Level::kPerformance, Level::kSize}) {
      EXPECT_EQ(CountWhere(Optimised(input, {.level = level}).candidate(), IsAccess), 0)
          << Name(level) << ": " << body;
    }
  }
}

TEST_P(DeadSamplesTest, OfSixInOneShaderOneIsLeftAndAllBindingsStay) {
  const internal::Compiled compiled = Optimised(ReadFile(CasePath("dead-samples")));
  EXPECT_EQ(CountWhere(compiled.candidate(), IsAccess), 1);
  EXPECT_THAT(Disassemble(compiled.candidate()), HasSubstr("OpDecorate %shadow Binding 2"));
}

}  // namespace
}  // namespace shadercache::testing
