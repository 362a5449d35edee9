#include "test/compiler/source/hlsl_test.h"

namespace shadercache::testing {
namespace {

class InvertYTest : public HlslTest {
 protected:
  static source::Bundle GlslOf(const std::string& stage, const std::string& text) {
    source::Bundle bundle = Only(stage, "#version 460\n" + text);
    bundle.language = source::Language::kGlsl;
    return bundle;
  }
  // A letter for each negation, vertex and return.
  std::string Steps(const source::Bundle& bundle) {
    const spirv::Module module = ModuleOf(Spirv(bundle, {.flags = {SourceFlag::kInvertY}}));
    std::string steps;
    ForEachInBlocks(module, [&](const spirv::Instruction& each) {
      if (each.op == spv::OpFNegate) steps += 'N';
      if (each.op == spv::OpEmitVertex) steps += 'V';
      if (each.op == spv::OpReturn) steps += 'R';
    });
    return steps;
  }
};

TEST_F(InvertYTest, YIsNegatedOnceOnEachWayOut) {
  const source::Bundle bundle = GlslOf("vert", R"(
    void Place() { gl_Position.y = 0.75; }
    void main() { Place(); if (gl_VertexIndex == 0) return; gl_Position *= 2; })");
  EXPECT_EQ(Steps(bundle), "NRNRR");
  EXPECT_THAT(Disassemble(Spirv(bundle, {.flags = {SourceFlag::kInvertY}})),
              ::testing::ContainsRegex("%uint_0 %uint_1\n.*OpLoad.*\n.*OpFNegate"));
  EXPECT_THAT(Disassemble(Spirv(bundle)), Not(HasSubstr("OpFNegate")));
  EXPECT_EQ(Steps(Only("vert", "float4 main() : SV_Position { return 1; }")), "NR");
}

TEST_F(InvertYTest, AGeometryShaderNegatesEachVertex) {
  EXPECT_EQ(Steps(GlslOf("geom", R"(
    layout(points) in; layout(points, max_vertices = 2) out;
    void main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); EmitVertex(); })")),
            "NVNNVNR");
}

TEST_F(InvertYTest, OtherStagesAreLeftAloneOrRefused) {
  EXPECT_EQ(Steps(GlslOf("tesc", R"(
    layout(vertices = 1) out; void main() { gl_out[gl_InvocationID].gl_Position = vec4(1); })")),
            "R");
  EXPECT_THAT(Compile(GlslOf("mesh", R"(#extension GL_EXT_mesh_shader : require
    layout(points, max_vertices = 1, max_primitives = 1) out;
    void main() { gl_MeshVerticesEXT[0].gl_Position = vec4(1); })"),
                      {.flags = {SourceFlag::kInvertY}}),
              FailsWith(absl::StatusCode::kInvalidArgument, "-finvert-y"));
}

}  // namespace
}  // namespace shadercache::testing
