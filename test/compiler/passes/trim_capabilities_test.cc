#include "compiler/passes/trim_capabilities.h"

#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/passes.h"
#include "test/support/speculation.h"

namespace shadercache::testing {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;

void Undeclare(spirv::Module& module, spv::Capability capability) {
  std::erase_if(module.globals, [&](const spirv::Instruction& global) {
    return global.op == spv::OpCapability && global[0] == capability;
  });
}

std::set<std::string> Trimmed(spirv::Module module) {
  passes::TrimCapabilities(module);
  return Declarations(module);
}

// glslang declares what a shader uses, and no more.
TEST(TrimCapabilitiesTest, LeavesExactlyWhatTheShaderUses) {
  const std::string pixel = R"(
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform sampler2D image;
    layout(binding = 1) uniform sampler2DShadow shadow;)";
  const std::string clamping = "#extension GL_ARB_sparse_texture_clamp : require\n" + pixel;
  const std::string interlock = "#extension GL_ARB_fragment_shader_interlock : require\n";
  const std::string locked =
      "void main() { beginInvocationInterlockARB(); endInvocationInterlockARB(); }";
  const std::string formatless = "#extension GL_EXT_shader_image_load_formatted : require\n" +
                                 pixel + "layout(binding = 2) uniform image2D any;";
  const std::string waves = R"(#extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_clustered : require
    #extension GL_NV_shader_subgroup_partitioned : require
    layout(binding = 0) buffer B { uvec4 v; };)";
  const std::string derivatives = R"(#extension GL_NV_compute_shader_derivatives : require
    layout(local_size_x = 2, local_size_y = 2) in;
    layout(binding = 0) buffer B { float v; };
    void main() { v = dFdx(v); })";
  const std::string scene = "layout(binding = 0) uniform accelerationStructureEXT scene;";
  const std::string queries = "#extension GL_EXT_ray_query : require\n";
  const std::string tracing = "#extension GL_EXT_ray_tracing : require\n";
  const std::string query =
      "rayQueryEXT q; rayQueryInitializeEXT(q, scene, 0, 1, vec3(0), 0, vec3(1), 1);";
  const std::pair<const char*, std::string> shaders[] = {
      {"vert", "void main() { gl_Position = vec4(1); }"},
      {"frag", pixel + "void main() { colour = textureOffset(image, uv, ivec2(1), 2); }"},
      {"frag", clamping + "void main() { colour = textureClampARB(image, uv, 1); }"},
      {"frag", clamping + "void main() { colour.x = textureClampARB(shadow, uv.xyy, 1); }"},
      {"frag", clamping + "void main() { colour = textureGradClampARB(image, uv, uv, uv, 1); }"},
      {"frag", clamping + "void main() { sparseTextureClampARB(image, uv, 1, colour); }"},
      {"frag", pixel + "void main() { colour.xy = interpolateAtCentroid(uv); }"},
      {"frag", pixel + "void main() { colour.xy = interpolateAtOffset(uv, uv); }"},
      {"frag", formatless + "void main() { colour = imageLoad(any, ivec2(0)); }"},
      {"frag", formatless + "void main() { imageStore(any, ivec2(0), colour); }"},
      {"frag", pixel + R"(layout(binding = 2, rgba8) uniform image2D known;
         void main() { imageStore(known, ivec2(0), imageLoad(known, ivec2(1))); })"},
      {"frag", pixel + R"(layout(binding = 2, input_attachment_index = 0) uniform subpassInput last;
         void main() { colour = subpassLoad(last); })"},
      {"frag", interlock + "layout(pixel_interlock_ordered) in;" + locked},
      {"frag", interlock + "layout(sample_interlock_unordered) in;" + locked},
      {"frag", interlock + "#extension GL_NV_shading_rate_image : require\n" +
                   "layout(shading_rate_interlock_ordered) in;" + locked},
      {"comp", waves + "void main() { v = subgroupAdd(v); }"},
      {"comp", waves + "void main() { v = subgroupPartitionNV(v.x); }"},
      {"comp", waves + "void main() { v = subgroupPartitionedExclusiveAddNV(v, v); }"},
      {"comp", waves + "void main() { v = subgroupClusteredAdd(v, 2); }"},
      {"comp", derivatives + "layout(derivative_group_quadsNV) in;"},
      {"comp", derivatives + "layout(derivative_group_linearNV) in;"},
      {"comp", "layout(binding = 0) buffer B { double v; }; void main() { v += v; }"},
      {"comp", queries + scene + "void main() {" + query + "}"},
      {"comp", queries + scene + "void main() {}"},
      {"rgen", tracing + scene + R"(layout(location = 0) rayPayloadEXT vec4 p;
         void main() { traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 1, 0); })"},
      {"rgen", tracing + queries + scene + "void main() {" + query + "}"},
      {"rmiss", tracing + "void main() {}"}};
  for (const auto& [stage, source] : shaders) {
    const std::string exact = Glsl(stage, source, spirv::Version(1, 5));
    spirv::Module module = WithDxcDeclarations(exact);
    spirv::Builder(module).Require(spv::CapabilityInt64);
    ASSERT_TRUE(passes::DeclaresOnSpeculation(module));
    EXPECT_TRUE(passes::TrimCapabilities(module));
    std::set<std::string> left = Declarations(module);
    // Either name provides the capabilities, so both stay.
    if (left.contains("SPV_NV_compute_shader_derivatives"))
      left.erase("SPV_KHR_compute_shader_derivatives");
    EXPECT_EQ(left, Declarations(ModuleOf(exact))) << source;
    EXPECT_EQ(Complaint(module), "") << source;
    EXPECT_FALSE(passes::DeclaresOnSpeculation(module));
    EXPECT_FALSE(passes::TrimCapabilities(module));
  }
}

TEST(TrimCapabilitiesTest, UndoesDxcsDeclarationsOnAllOfTheCorpus) {
  if (!Corpus()) GTEST_SKIP() << "needs SHADERCACHE_CORPUS";
  for (const fs::path& path : ModulesIn(*Corpus())) {
    const spirv::Module original = ModuleOf(ReadFile(path));
    spirv::Module module = WithDxcDeclarations(ReadFile(path));
    passes::TrimCapabilities(module);
    EXPECT_THAT(Declarations(module), IsSubsetOf(Declarations(original))) << path;
    if (Complaint(original).empty()) {
      EXPECT_EQ(Complaint(module), "") << path;
    }
  }
}

TEST(TrimCapabilitiesTest, DeclaresShaderIfOnlyWhatItDropsImpliedIt) {
  spirv::Module module = WithDxcDeclarations(NumberedShader(0));
  Undeclare(module, spv::CapabilityShader);
  passes::TrimCapabilities(module);
  EXPECT_EQ(Serialize(module), NumberedShader(0));
}

TEST(TrimCapabilitiesTest, KeepsWhatAloneAllowsAnInstruction) {
  spirv::Module module = WithDxcDeclarations(Glsl("comp", R"(
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(binding = 0) buffer B { uint v; };
    void main() { v = subgroupAdd(v); })"));
  Undeclare(module, spv::CapabilityGroupNonUniformArithmetic);
  EXPECT_THAT(Trimmed(module), Contains("SPV_NV_shader_subgroup_partitioned"));
}

TEST(TrimCapabilitiesTest, KeepsABaseForWhatAddsToRayTracing) {
  spirv::Module module = WithDxcDeclarations(NumberedShader(0));
  spirv::Builder(module).Require(spv::CapabilityRayTraversalPrimitiveCullingKHR);
  EXPECT_THAT(Trimmed(module), Contains("SPV_KHR_ray_query"));
  module = WithDxcDeclarations(NumberedShader(0));
  spirv::Builder(module).RequireExtension("SPV_KHR_ray_tracing_position_fetch");
  EXPECT_THAT(Trimmed(module), Contains("SPV_KHR_ray_query"));
}

TEST(TrimCapabilitiesTest, KnowsUsesThatAreNewerThanItsHeaders) {
  const spirv::Module plain = WithDxcDeclarations(NumberedShader(0));
  EXPECT_THAT(Trimmed(plain), IsEmpty());
  const auto with = [&](spirv::Instruction added) {
    spirv::Module module = plain;
    std::vector<spirv::Instruction>& body = module.functions[0].blocks[0].body;
    body.insert(body.end() - 1, std::move(added));
    return Trimmed(module);
  };
  const std::set<std::string> quads = {"5087", "SPV_KHR_quad_control"};
  EXPECT_EQ(with({.op = static_cast<spv::Op>(5111), .operands = {1, 2, 3}}), quads);
  // The image comes from an instruction that it cannot read.
  EXPECT_THAT(with({.op = spv::OpImageWrite, .operands = {plain.bound, 1, 1}}), ElementsAre("56"));

  spirv::Module module = plain;
  constexpr uint32_t kRequireFullQuads = 5089;
  spirv::Builder(module).Insert(
      {.op = spv::OpExecutionMode, .operands = {module.functions[0].id(), kRequireFullQuads}});
  EXPECT_EQ(Trimmed(module), quads);
}

}  // namespace
}  // namespace shadercache::testing
