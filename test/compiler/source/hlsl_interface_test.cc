// Layouts, bindings and locations. The expected values are DXC's.

#include <absl/strings/str_cat.h>

#include "compiler/spirv/index.h"
#include "test/compiler/source/hlsl_test.h"

namespace shadercache::testing {
namespace {

using ::testing::AllOf;
using ::testing::UnorderedElementsAre;

class HlslInterfaceTest : public HlslTest {
 protected:
  // "NAME=VALUE" for each variable and member that has the decoration.
  static std::vector<std::string> Decorated(const std::string& bytes, spv::Decoration decoration) {
    const spirv::Module module = ModuleOf(bytes);
    const spirv::Index index(module);
    std::vector<std::string> found;
    for (const spirv::Instruction& each : module.globals) {
      if (each.op == spv::OpMemberDecorate && each[2] == decoration)
        found.push_back(absl::StrCat(index.Name(each[0], each[1]), "=", each[3]));
      if (each.op != spv::OpDecorate || each[1] != decoration) continue;
      const std::string name = index.Name(each[0]);
      found.push_back(
          absl::StrCat(name.empty() ? index.Name(index.Pointee(each[0])) : name, "=", each[2]));
    }
    return found;
  }
  std::string Pixel(const std::string& globals, const std::string& value,
                    FrontEndOptions options = {}) {
    return Spirv(Only("frag", globals + "\nfloat4 main() : SV_Target { return " + value + "; }"),
                 std::move(options));
  }
};

TEST_F(HlslInterfaceTest, APushConstantIsNoDescriptorHoweverItIsDeclared) {
  const std::string members = "{ float a; [[vk::offset(32)]] float4 tint; float b[2]; float c; }";
  for (const auto& [globals, value] : std::vector<std::pair<std::string, std::string>>{
           {"struct Draw " + members + "; [[vk::push_constant]] Draw draw;", "draw.tint"},
           {"struct Draw " + members + "; [[vk::push_constant]] const Draw draw;", "draw.tint"},
           {"[[vk::push_constant]] struct " + members + " draw;", "draw.tint"},
           {"[[vk::push_constant]] cbuffer Draw " + members, "tint"},
           {"struct Draw " + members + "; [[vk::push_constant]] ConstantBuffer<Draw> draw;",
            "draw.tint"},
           {"struct Draw " + members +
                "; [[vk::push_constant]] Draw draw; float4 Tint(Draw d) { return d.tint; }",
            "Tint(draw)"}}) {
    const std::string spirv = Pixel(globals, value);
    EXPECT_THAT(Disassemble(spirv), AllOf(HasSubstr(" PushConstant"), Not(HasSubstr("Binding"))))
        << globals;
    EXPECT_THAT(Decorated(spirv, spv::DecorationOffset),
                ::testing::IsSupersetOf({"a=0", "tint=32", "b=48", "c=56"}))
        << globals;
  }
}

TEST_F(HlslInterfaceTest, AVectorFollowsAScalarUnlessItWouldStraddle) {
  const std::string members = "{ float a; float3 b; float3 c; float2 d; float e[2]; float f; };";
  EXPECT_THAT(Decorated(Pixel("cbuffer C " + members, "a"), spv::DecorationOffset),
              ElementsAre("a=0", "b=4", "c=16", "d=32", "e=48", "f=80"));
  EXPECT_THAT(Decorated(Pixel("struct S " + members + "StructuredBuffer<S> s;", "s[0].a"),
                        spv::DecorationOffset),
              ElementsAre("a=0", "b=4", "c=16", "d=32", "e=40", "f=48", "@data=0"));
}

TEST_F(HlslInterfaceTest, PackOffsetsMayComeInAnyOrder) {
  EXPECT_THAT(
      Decorated(
          Pixel("cbuffer C { float a : packoffset(c2.w); float2 b : packoffset(c0.y); }", "a"),
          spv::DecorationOffset),
      ElementsAre("a=44", "b=4"));
}

TEST_F(HlslInterfaceTest, AMatrixHasTheOrderThatItsDeclarationGives) {
  const std::string spirv = Pixel(R"(
    typedef row_major float2x3 Rows;
    struct S { row_major float2x3 own; float2x3 plain; Rows named;
    #pragma pack_matrix(row_major)
    float2x3 packed; column_major float2x3 against; };
    ConstantBuffer<S> s;)",
                                  "s.own[0][0]");
  EXPECT_THAT(Decorated(spirv, spv::DecorationColMajor),
              ElementsAre("own=0", "named=0", "packed=0"));
  EXPECT_THAT(Decorated(spirv, spv::DecorationOffset),
              ElementsAre("own=0", "plain=32", "named=80", "packed=112", "against=144"));
}

TEST_F(HlslInterfaceTest, WhatHasNoRegisterTakesTheFreeBindingsInOrder) {
  const std::string globals = R"(
    Texture2D unused; const float gain; SamplerState fixed : register(s1);
    RWStructuredBuffer<uint> counted; AppendStructuredBuffer<uint> list;
    [[vk::binding(7), vk::counter_binding(9)]] ConsumeStructuredBuffer<uint> queue;
    cbuffer Last { float last; }
    uint Work() { list.Append(queue.Consume()); return counted.IncrementCounter(); })";
  EXPECT_THAT(Decorated(Pixel(globals, "Work() + gain + last"), spv::DecorationBinding),
              UnorderedElementsAre("unused=0", "fixed=1", "$Global=2", "counted=3", "list=4",
                                   "list@count=5", "Last=6", "queue=7", "counted@count=8",
                                   "queue@count=9"));
}

TEST_F(HlslInterfaceTest, AnImageHasTheFormatThatItsAttributeGives) {
  EXPECT_THAT(Disassemble(Pixel("[[vk::image_format(\"r11g11b10f\")]] RWTexture2D<float4> image;",
                                "image[uint2(0, 0)]")),
              HasSubstr("R11fG11fB10f"));
}

TEST_F(HlslInterfaceTest, OtherwiseItHasTheFormatOfItsElements) {
  const auto image = [&](const std::string& declaration) {
    return Disassemble(Pixel(declaration + " image;", "image[uint2(0, 0)].x"));
  };
  const auto has_none = AllOf(HasSubstr(" 2 Unknown"), HasSubstr("StorageImageReadWithoutFormat"));
  EXPECT_THAT(image("[[vk::binding(1)]] globallycoherent RWTexture2D<float3>"), has_none);
  EXPECT_THAT(image("[[vk::image_format(\"unknown\")]] RWTexture2D<float4>"), has_none);
  EXPECT_THAT(image("[[vk::image_format(\"rgba8snorm\")]] RWTexture2D<float3>"),
              HasSubstr("Rgba8Snorm"));
  EXPECT_THAT(image("RWTexture2D<half2>"), HasSubstr("Rg16f"));
  EXPECT_THAT(image("RWTexture2D<float4>"), HasSubstr("Rgba32f"));
}

TEST_F(HlslInterfaceTest, OnlySystemValuesAreBuiltIns) {
  const source::Bundle bundle = Only("vert", R"(
    void main([[vk::location(3)]] float a : A, out float4 place : SV_Position0, out float fog : FOG,
              out float size : PSIZE, out float depth : DEPTH) { place = fog = size = depth = a; })");
  EXPECT_THAT(Decorated(Spirv(bundle), spv::DecorationLocation),
              UnorderedElementsAre("a=3", "fog=0", "size=1", "depth=2"));
  EXPECT_THAT(Disassemble(Spirv(bundle)),
              AllOf(HasSubstr("BuiltIn Position"), Not(HasSubstr("hlsl_functionality1"))));
  EXPECT_THAT(Disassemble(Spirv(bundle, {.flags = {SourceFlag::kHlslFunctionality1}})),
              HasSubstr("UserSemantic \"A\""));
}

TEST_F(HlslInterfaceTest, ATargetGoesByItsLocationOrElseItsNumber) {
  const auto locations = [&](const std::string& text) {
    return Decorated(Spirv(Only("frag", text)), spv::DecorationLocation);
  };
  EXPECT_THAT(locations("[[vk::location(2)]] float4 main() : SV_Target { return 1; }"),
              ElementsAre("@entryPointOutput=2"));
  EXPECT_THAT(locations("struct O { float4 c[2] : SV_Target1; }; void main(out O o) { o = (O)0; }"),
              UnorderedElementsAre("o.c[0]=1", "o.c[1]=2"));
}

TEST_F(HlslInterfaceTest, BetweenTheTessellationStagesLocationsGoByTheAlphabet) {
  const std::string spirv = Spirv(Only("tese", R"(
    struct Corner { float2 uv : TEXCOORD; float2x2 turn : BASIS; float3 normal : NORMAL; };
    [domain("tri")] float4 main(const OutputPatch<Corner, 3> patch, float bias : CENTRE) : SV_Position {
      return patch[0].uv.x + patch[1].turn[0].x + patch[2].normal.x + bias;
    })"));
  EXPECT_THAT(Decorated(spirv, spv::DecorationLocation),
              UnorderedElementsAre("patch.turn=0", "bias=2", "patch.normal=3", "patch.uv=4"));
}

TEST_F(HlslInterfaceTest, AnArrayInAPatchTakesALocationForEachElement) {
  const std::string spirv = Spirv(Only("tese", R"(
    struct Corner { [[vk::location(4)]] float w[2] : WEIGHT; };
    [domain("tri")] float4 main(const OutputPatch<Corner, 3> p) : SV_Position { return p[0].w[1]; })"));
  EXPECT_THAT(Decorated(spirv, spv::DecorationLocation),
              UnorderedElementsAre("p.w[0]=4", "p.w[1]=5"));
}

TEST_F(HlslInterfaceTest, MessagesAndDebugInformationKeepToTheFilesAsWritten) {
  source::Bundle bundle =
      Only("frag", "#include \"a.h\"\n\nfloat main() : SV_Target { return A(); } // Main.");
  bundle.files[0].includes = {{"\"a.h\"", 1}};
  bundle.files.push_back({"lib/a.h", "// Header.\nfloat A() {\n  return sign(ONE);\n}\n"});
  EXPECT_THAT(Compile(bundle),
              FailsWith(absl::StatusCode::kInvalidArgument, "lib/a.h:3: error: 'ONE'"));
  EXPECT_THAT(Disassemble(Spirv(bundle, {.defines = {"ONE=1"}, .flags = {SourceFlag::kDebugInfo}})),
              AllOf(HasSubstr("OpString \"lib/a.h\""), HasSubstr(bundle.files[1].text),
                    HasSubstr("// Main."), Not(HasSubstr("#line"))));
}

}  // namespace
}  // namespace shadercache::testing
