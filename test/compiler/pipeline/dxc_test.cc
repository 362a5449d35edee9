#include "client/library/stand_in.h"
#include "compiler/pipeline/rules.h"
#include "compiler/spirv/legality.h"
#include "test/support/speculation.h"
#include "test/support/toolchain_test.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;

// It takes the removal of dead code to make this legal.
constexpr char kTextureInLocal[] = R"(
  Texture2D image; SamplerState filter;
  float4 Read(Texture2D from, float2 uv) { return from.SampleLevel(filter, uv, 0); }
  float4 main(float2 uv : TEXCOORD) : SV_Target { Texture2D local = image; return Read(local, uv); })";

std::string Renamed(spirv::Module module, const std::string& from, const std::string& to) {
  std::erase_if(module.globals, [&](const spirv::Instruction& global) {
    return global.op == spv::OpExtension && global.StringAt(0) == from;
  });
  spirv::Builder(module).RequireExtension(to);
  return Serialize(module);
}

class DxcTest : public ToolchainTest {
 protected:
  // Whichever toolchain made them, the newer one is the judge.
  void ExpectFinished(const fs::path& path) {
    SCOPED_TRACE(path);
    const std::string input = ReadFile(path);
    const absl::StatusOr<internal::Compiled> compiled = Try(input);
    ASSERT_THAT(compiled, IsOk());
    EXPECT_EQ(compiled->entry().fault().reason(), "");
    EXPECT_FALSE(compiled->entry().has_unproved_legalization());
    EXPECT_FALSE(compiled->entry().input_can_stand_in());
    EXPECT_FALSE(library::MayStandIn(input, {}));
    if (!NewerTools()) return;
    if (judge_ == nullptr) judge_ = OpenProgramToolchain(*NewerTools(), limits_).value();
    const v1::Report& report = compiled->entry().report();
    const Rules rules{static_cast<TargetEnv>(report.target_env()),
                      static_cast<BlockLayout>(report.block_layout())};
    for (const std::string& output : {compiled->reference(), compiled->candidate()}) {
      EXPECT_THAT(judge_->Validate(output, rules), IsOk());
      const std::string trimmed =
          judge_->Optimise(output, rules.env, {"trim-capabilities"}).value();
      EXPECT_THAT(Declarations(ModuleOf(output)), IsSubsetOf(Declarations(ModuleOf(trimmed))));
    }
  }

  std::unique_ptr<Toolchain> judge_;
};
ON_BOTH_TOOLCHAINS(DxcTest);

TEST_P(DxcTest, OurOwnCasesAreLegalizedAndTrimmed) {
  for (const char* name : {"dxc-buffer-alias", "dxc-material-struct", "dxc-unrolled-choice"}) {
    ExpectFinished(CasePath(name));
    const internal::Compiled compiled =
        Optimised(ReadFile(CasePath(name)), {.level = Level::kNone});
    const spirv::Module module = ModuleOf(compiled.candidate());
    EXPECT_THAT(Declarations(module), IsEmpty());
    EXPECT_EQ(FindIllegality(spirv::Index(module)), std::nullopt);
  }
}

TEST_P(DxcTest, AllOfTheSetIsValidAndTrimmed) {
  if (!DxcOutput()) GTEST_SKIP() << "needs SHADERCACHE_DXC";
  const std::vector<fs::path> paths = ModulesIn(*DxcOutput());
  ASSERT_THAT(paths, Not(IsEmpty()));
  for (const fs::path& path : paths) ExpectFinished(path);
}

TEST_P(DxcTest, AModuleThatUsesANewerExtensionIsLegalized) {
  for (const char* extension : {"SPV_KHR_fragment_shading_rate", "SPV_KHR_physical_storage_buffer",
                                "SPV_EXT_shader_atomic_float_add"}) {
    spirv::Module module = WithDxcDeclarations(Hlsl(kTextureInLocal));
    spirv::Builder(module).RequireExtension(extension);
    EXPECT_THAT(Declarations(ModuleOf(Optimised(Serialize(module)).candidate())),
                ElementsAre(extension));
  }
}

TEST_P(DxcTest, OrderedViewsGetOneCriticalSection) {
  spirv::Module module = WithDxcDeclarations(Hlsl(kTextureInLocal));
  spirv::Builder builder(module);
  builder.Insert(
      {.op = spv::OpExecutionMode,
       .operands = {module.functions[0].id(), spv::ExecutionModePixelInterlockOrderedEXT}});
  RewriteInstructions(builder, [](const spirv::Instruction& each, spirv::Emitter& emitter) {
    if (each.op != spv::OpFunctionCall) return false;
    emitter.Do(spv::OpBeginInvocationInterlockEXT);
    emitter.Do(spv::OpEndInvocationInterlockEXT);
    return false;
  });
  const spirv::Module served = ModuleOf(Optimised(Serialize(module)).candidate());
  EXPECT_THAT(Declarations(served), ElementsAre("5378", "SPV_EXT_fragment_shader_interlock"));
  int begins = 0;
  ForEachInBlocks(served, [&](const spirv::Instruction& each) {
    begins += each.op == spv::OpBeginInvocationInterlockEXT ? 1 : 0;
  });
  EXPECT_EQ(begins, 1);
}

TEST_P(DxcTest, DerivativesInComputeKeepTheirExtensionsName) {
  const std::string input =
      Renamed(WithDxcDeclarations(Glsl("comp", R"(
    #extension GL_NV_compute_shader_derivatives : require
    layout(local_size_x = 2, local_size_y = 2, derivative_group_quadsNV) in;
    layout(binding = 0) buffer B { float v; };
    void main() { float local = v; v = dFdx(local); })")),
              "SPV_NV_compute_shader_derivatives", "SPV_KHR_compute_shader_derivatives");
  const std::string served = Optimised(input).candidate();
  EXPECT_THAT(Declarations(ModuleOf(served)),
              ElementsAre("5288", "SPV_KHR_compute_shader_derivatives"));
  EXPECT_THAT(Disassemble(served), Not(HasSubstr("%local")));
}

TEST_P(DxcTest, LaneIndicesInRayStagesAreVolatile) {
  const spirv::Module module = WithDxcDeclarations(Glsl("rgen", R"(
    #extension GL_EXT_ray_tracing : require
    #extension GL_KHR_shader_subgroup_basic : require
    layout(binding = 0) buffer B { uint v; };
    void main() { v = gl_SubgroupInvocationID; })",
                                                        spirv::Version(1, 5)));
  spirv::Module bare = module;
  std::erase_if(bare.globals, [](const spirv::Instruction& global) {
    return global.op == spv::OpDecorate && global[1] == spv::DecorationVolatile;
  });
  EXPECT_THAT(Disassemble(Optimised(Serialize(bare)).candidate()), HasSubstr("Volatile"));
}

TEST_P(DxcTest, OtherModulesAreTrimmedOnlyWhenOptimised) {
  spirv::Module module = ModuleOf(NumberedShader(0));
  spirv::Builder(module).Require(spv::CapabilityMinLod);
  const internal::Compiled compiled = Optimised(Serialize(module));
  EXPECT_EQ(compiled.reference(), Serialize(module));
  EXPECT_THAT(Declarations(ModuleOf(compiled.candidate())), IsEmpty());
  EXPECT_TRUE(compiled.entry().input_can_stand_in());
}

TEST_P(DxcTest, AnUnusedCapabilityNeverMakesAModuleTooNew) {
  spirv::Module module = ModuleOf(NumberedShader(0));
  spirv::Builder(module).Require(kQuadControl);
  spirv::Builder(module).RequireExtension("SPV_KHR_quad_control");
  EXPECT_THAT(Try(Serialize(module)), IsOk());
}

TEST_P(DxcTest, AnOldCapabilityUnderANewNameIsTooNewAndNotInvalid) {
  // Only an older validator says which extension it misses.
  if (toolchain_->description().is_programs()) return;
  const spirv::Module module = ModuleOf(Glsl("frag", R"(
    #extension GL_NV_shader_sm_builtins : require
    layout(location = 0) out uint id;
    void main() { id = gl_SMIDNV; })"));
  const std::string name = "SPV_NV_shader_sm_builtins";
  EXPECT_THAT(Try(Renamed(module, name, "SPV_KHR_shader_sm_builtins")),
              FailsWith(StatusCode::kUnimplemented, "newer than the toolchain"));
  EXPECT_THAT(Try(Renamed(module, name, "SPV_KHR_multiview")),
              FailsWith(StatusCode::kInvalidArgument, name));
}

}  // namespace
}  // namespace shadercache::testing
