#include "compiler/spirv/builder.h"
#include "test/support/device_test.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

using VerifierTest = DeviceTest;

TEST_F(VerifierTest, SeesAllThatAFragmentShaderTakesAndGives) {
  ExpectTellsApart("frag", R"(
    layout(binding = 0) uniform Material { mat4 warp; vec4 tints[3]; int pick; };
    layout(push_constant) uniform Push { float cutoff; };
    layout(location = 0) in vec4 first;
    layout(location = 1) in vec4 second;
    layout(location = 2) flat in uint id;
    layout(location = 0) out vec4 colour;
    layout(location = 2) out uvec2 tag;
    void main() {
      if (first.a < cutoff) discard;
      colour = warp * first + tints[pick] * (gl_FrontFacing ? 1.0 : 0.5);
      tag = uvec2(id >> 1, gl_FragCoord.x);
      gl_FragDepth = second.z + dFdx(second.x);
    })",
                   {{"< cutoff", "< cutoff * 0.9"},
                    {"warp * first", "first * warp"},
                    {"warp * first", "warp * second"},
                    {"[pick]", "[pick + 1]"},
                    {"0.5", "0.501"},
                    {"id >> 1", "int(id) >> 1"},
                    {"FragCoord.x", "FragCoord.y"},
                    {"dFdx", "dFdy"},
                    {"tag = uvec2", "if (id != 3) tag = uvec2"}});
}

TEST_F(VerifierTest, SeesAllThatAVertexShaderTakesAndGives) {
  ExpectTellsApart("vert", R"(
    layout(location = 0) in mat3 basis;
    layout(location = 4) in ivec2 cell;
    layout(location = 0) out Out { vec3 normal; float weights[6]; };
    void main() {
      normal = basis[2];
      for (int i = 0; i < 6; ++i) weights[i] = cell.y + i;
      gl_Position = vec4(basis[0], gl_VertexIndex + gl_InstanceIndex);
      gl_PointSize = 2;
    })",
                   {{"basis[2]", "basis[1]"},
                    {"i < 6", "i < 5"},
                    {"cell.y", "cell.x"},
                    {" + gl_InstanceIndex", ""},
                    {"gl_VertexIndex", "0"},
                    {"Size = 2", "Size = 3"}});
}

TEST_F(VerifierTest, SeesBuffersImagesAndSharedMemory) {
  ExpectTellsApart("comp", R"(
    layout(local_size_x = 8, local_size_y = 8) in;
    struct Particle { vec3 position; uint flags; };
    layout(binding = 0) buffer Particles { uint total; Particle particles[]; };
    layout(binding = 1, rgba8) uniform image2D picture;
    layout(binding = 2) uniform samplerBuffer table;
    layout(binding = 3, r32ui) uniform uimageBuffer counts;
    shared uint flags[64];
    void main() {
      ivec2 at = ivec2(gl_GlobalInvocationID.xy);
      int id = at.y * 32 + at.x;
      flags[gl_LocalInvocationIndex] = particles[id].flags;
      barrier();
      particles[id].position += texelFetch(table, id).xyz;
      atomicAdd(total, flags[63 - gl_LocalInvocationIndex] & 7);
      imageStore(picture, at, imageLoad(picture, at).bgra);
      imageStore(counts, id, uvec4(id));
    })",
                   {{".xyz", ".xzy"},
                    {"63 -", "0 *"},
                    {"bgra", "bgar"},
                    {"uvec4(id)", "uvec4(id + 1)"},
                    {"table, id", "table, id ^ 1"}});
}

TEST_F(VerifierTest, EveryTextureLevelLayerFaceAndSamplerIsItsOwn) {
  ExpectTellsApart("frag", R"(
    layout(binding = 0) uniform texture2D one;
    layout(binding = 1) uniform texture2D two;
    layout(binding = 2) uniform sampler near;
    layout(binding = 3) uniform sampler far;
    layout(binding = 4) uniform sampler2DArray layers;
    layout(binding = 5) uniform samplerCube sky;
    layout(binding = 6) uniform sampler2DShadow shadow;
    layout(binding = 7) uniform isampler3D volume;
    layout(binding = 8, input_attachment_index = 1) uniform subpassInput earlier;
    layout(location = 0) in vec3 p;
    layout(location = 0) out vec4 colour;
    void main() {
      colour = texture(sampler2D(one, near), p.xy, 0.5) + textureLod(sampler2D(two, far), p.xy, 1) +
               texture(layers, vec3(p.xy, 2)) + texture(sky, p) + texture(shadow, p) +
               texelFetch(volume, ivec3(1, 2, 3), 0) % 7 + subpassLoad(earlier).xyzw;
    })",
                   {{"(one, near)", "(two, near)"},
                    {"(one, near)", "(one, far)"},
                    {", 0.5)", ", 1.0)"},
                    {"p.xy, 1)", "p.xy, 2)"},
                    {"p.xy, 2)", "p.xy, 3)"},
                    {"sky, p", "sky, -p"},
                    {"shadow, p", "shadow, p * vec3(1, 1, 0.9)"},
                    {"1, 2, 3", "1, 2, 2"},
                    {".xyzw", ".yxzw"}});
}

TEST_F(VerifierTest, SeesWhichSampleOfAMultisampledImageIsRead) {
  ExpectTellsApart("frag", R"(
    layout(binding = 0) uniform sampler2DMS edges;
    layout(binding = 1) uniform usampler2DMSArray ids;
    layout(location = 0) out vec4 colour;
    void main() { colour = texelFetch(edges, ivec2(4, 5), 1) + texelFetch(ids, ivec3(1), 2).x % 8; })",
                   {{"5), 1", "5), 3"}, {"4, 5", "5, 4"}, {"1), 2", "1), 0"}});
}

TEST_F(VerifierTest, RunsALargeTableOfTextures) {
  const std::string source = R"(
    layout(binding = 0) uniform texture2D table[5000];
    layout(binding = 1) uniform sampler linear;
    layout(location = 0) out vec4 colour;
    void main() { colour = texture(sampler2D(table[4321], linear), gl_FragCoord.xy / 32); })";
  const v1::Check check =
      Compare(Glsl("frag", source), Glsl("frag", Replaced(source, "4321", "4322")));
  if (check.outcome() == v1::OUTCOME_UNSUPPORTED) {
    // As Mesa 22 does.
    EXPECT_THAT(check.reason(), HasSubstr("the device's maxPerStageDescriptorSampledImages"));
  } else {
    ExpectOutcome(check, v1::OUTCOME_DIFFERENT, "output 0");
  }
}

TEST_F(VerifierTest, AnInfinityThatWasMeantMustStay) {
  ExpectTellsApart("vert", R"(
    layout(location = 0) in float x;
    layout(location = 0) out float y;
    void main() { y = x > 0.5 ? 2 * x : uintBitsToFloat(0x7f800000u); })",
                   {{"0x7f800000u", "0u"}, {"0x7f8", "0xff8"}});
}

TEST_F(VerifierTest, RunsSmallAndWideTypesAndSubgroups) {
  ExpectTellsApart("comp", R"(
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 64) in;
    struct Mixed { int64_t wide; double exact; float16_t small; uint16_t word; int8_t byte; uint sum; };
    layout(binding = 0) buffer Data { Mixed data[]; };
    void main() {
      uint id = gl_GlobalInvocationID.x;
      data[id].wide >>= 33;
      data[id].exact *= 3.0lf;
      data[id].small += 1.0hf;
      data[id].word *= uint16_t(5);
      data[id].byte -= int8_t(7);
      data[id].sum = subgroupInclusiveAdd(data[id].sum);
    })",
                   {{"33", "34"},
                    {"3.0lf", "3.1lf"},
                    {"1.0hf", "1.5hf"},
                    {"(5)", "(6)"},
                    {"(7)", "(8)"},
                    {"Inclusive", "Exclusive"}});
}

TEST_F(VerifierTest, EachValueIsHeldToTheWidthOfItsOwnArithmetic) {
  ExpectTellsApart("comp", R"(
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Small { float16_t small[]; };
    layout(binding = 1) buffer Plain { float plain[]; };
    layout(binding = 2) buffer Wide { double wide[]; };
    void main() {
      uint id = gl_GlobalInvocationID.x;
      small[id] *= 3.0hf;
      plain[id] *= 1.7;
      wide[id] = wide[id] * 1.3lf;
    })",
                   {{"1.7", "1.703"}, {"wide[id] * 1.3lf", "float(wide[id]) * 1.3"}});
}

TEST_F(VerifierTest, PreciseFloatsMustMatchExactly) {
  const auto scaled = [](const std::string& qualifier, const std::string& factor) {
    return Glsl("vert", "layout(location = 0) in float x; layout(location = 0) " + qualifier +
                            " out float y; void main() { y = x * " + factor + "; }");
  };
  ExpectOutcome(Compare(scaled("", "3.0"), scaled("", "3.0000003")), v1::OUTCOME_VERIFIED);
  ExpectOutcome(Compare(scaled("precise", "3.0"), scaled("precise", "3.0000003")),
                v1::OUTCOME_DIFFERENT);
}

TEST_F(VerifierTest, RoundingIsNoDifferenceAndAJumpIsNoAgreement) {
  const auto wave = [](const std::string& value) {
    return Glsl("frag",
                "layout(location = 0) out float y; void main() { float x = gl_FragCoord.x; y = " +
                    value + "; }");
  };
  ExpectOutcome(Compare(wave("sin(x * 3.3 * 7.7)"), wave("sin(x * 25.410002)")),
                v1::OUTCOME_VERIFIED);
  ExpectOutcome(Compare(wave("sin(x * 3.3 * 7.7)"), wave("sin(x * 25.42)")), v1::OUTCOME_DIFFERENT);
  ExpectOutcome(Compare(ReadFile(CasePath("allowed-reciprocal")),
                        ReadFile(CasePath("allowed-reciprocal", "optimised"))),
                v1::OUTCOME_INCONCLUSIVE, "makes a result jump");
}

TEST_F(VerifierTest, DoublesAreComparedInAllTheirBitsAndRange) {
  ExpectTellsApart("comp", R"(
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer In { double src[]; };
    layout(binding = 1) buffer Copies { double copies[]; };
    layout(binding = 2) buffer Tiny { double tiny[]; };
    void main() {
      uint id = gl_GlobalInvocationID.x;
      copies[id] = src[id];
      tiny[id] = src[id] * 1e-200lf;
    })",
                   {{"= src[id];", "= float(src[id]);"}, {"1e-200lf", "2e-200lf"}});
}

TEST_F(VerifierTest, AZeroHasASignOnlyWhereVulkanPreservesIt) {
  const auto shader = [](const std::string& value, bool preserving) {
    spirv::Module module = ModuleOf(Glsl("comp", R"(
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Data { float data[]; };
      void main() { float x = data[gl_GlobalInvocationID.x]; data[gl_GlobalInvocationID.x] = )" +
                                                     value + "; }"));
    if (!preserving) return Serialize(module);
    spirv::Builder builder(module);
    builder.RequireExtension("SPV_KHR_float_controls");
    builder.Require(spv::CapabilitySignedZeroInfNanPreserve);
    builder.Insert(
        {.op = spv::OpExecutionMode,
         .operands = {module.functions[0].id(), spv::ExecutionModeSignedZeroInfNanPreserve, 32}});
    return Serialize(module);
  };
  for (const bool preserving : {true, false}) {
    ExpectOutcome(Compare(shader("x > 0.5 ? 2 * x : 0.0", preserving),
                          shader("x > 0.5 ? 2 * x : -0.0", preserving)),
                  preserving ? v1::OUTCOME_DIFFERENT : v1::OUTCOME_VERIFIED,
                  preserving ? "the reference gives 0 and the candidate gives -0" : "");
  }
  ExpectOutcome(Compare(shader("-floor(x - 1)", true), shader("0 - floor(x - 1)", true)),
                v1::OUTCOME_VERIFIED);
}

TEST_F(VerifierTest, ADerivativeThatPartOfAQuadSkipsIsADifference) {
  const auto decal = [](const std::string& body) {
    return Glsl("frag", R"(
      layout(binding = 0) uniform sampler2D decal;
      layout(binding = 1) uniform Settings { int shown; };
      layout(location = 0) in vec2 uv;
      layout(location = 0) out vec4 colour;
      vec4 Tap() { return texture(decal, uv); }
      void main() { colour = vec4(0); )" +
                            body + "}");
  };
  const std::string hoisted = decal("vec4 texel = Tap(); if (uv.x > 0.5) colour = texel;");
  const std::string sunk = decal("if (uv.x > 0.5) colour = Tap();");
  ExpectOutcome(Compare(hoisted, sunk), v1::OUTCOME_DIFFERENT, "part of the quad skips");
  ExpectOutcome(Compare(sunk, hoisted), v1::OUTCOME_VERIFIED);
  ExpectOutcome(Compare(decal("vec4 texel = Tap(); if (shown > 1) colour = texel;"),
                        decal("if (shown > 1) colour = Tap();")),
                v1::OUTCOME_VERIFIED);
  // Inlining only makes plain that the quad was split already.
  const std::string either = decal("if (uv.x > 0.5) colour = Tap(); else colour = 2 * Tap();");
  ExpectOutcome(Compare(either, Optimised(either)), v1::OUTCOME_VERIFIED);
}

TEST_F(VerifierTest, UndefinedValuesAreNoEvidence) {
  ExpectOutcome(
      Compare(Kernel("uint x; if (src[id] > 1u) x = 5u; dst[id] = x;"), Kernel("dst[id] = 5u;")),
      v1::OUTCOME_VERIFIED);
  ExpectOutcome(
      Compare(Kernel("uint x; if (src[id] > 1u) x = 5u; dst[id] = x;"), Kernel("dst[id] = 6u;")),
      v1::OUTCOME_DIFFERENT);
}

TEST_F(VerifierTest, ALostInitializationShowsEvenIfItWasToZero) {
  const std::string source = "uint x = 0u; if (src[id] > 1u) x = 5u; dst[id] = x;";
  ExpectOutcome(Compare(Kernel(source), Kernel(Replaced(source, " = 0u", ""))),
                v1::OUTCOME_DIFFERENT);
}

TEST_F(VerifierTest, AgreementOnNothingIsInconclusive) {
  for (const char* body : {"", "discard;", "y = sqrt(-1 - x * x);"}) {
    const std::string shader = Glsl(
        "frag",
        std::string(
            "layout(location = 0) in float x; layout(location = 0) out float y; void main() {") +
            body + "}");
    ExpectOutcome(Compare(shader, Optimised(shader)), v1::OUTCOME_INCONCLUSIVE, "wrote nothing");
  }
}

TEST_F(VerifierTest, UnsupportedNamesWhatIsMissing) {
  const std::string huge = Glsl("comp",
                                "layout(binding = 0) uniform U { vec4 a[100000]; }; shared vec4 s; "
                                "void main() { s = a[1]; }");
  ExpectOutcome(Compare(huge, huge), v1::OUTCOME_UNSUPPORTED, "maxUniformBufferRange");
}

TEST_F(VerifierTest, TheSameModulesGiveTheSameCheck) {
  const std::string reference = ReadFile(CasePath("ssa-lost-update"));
  const std::string wrong = ReadFile(CasePath("ssa-lost-update", "wrong"));
  const v1::Check first = Compare(reference, wrong);
  ExpectOutcome(first, v1::OUTCOME_DIFFERENT, "binding 0:1");
  EXPECT_EQ(Compare(reference, wrong).reason(), first.reason());
}

}  // namespace
}  // namespace shadercache::testing
