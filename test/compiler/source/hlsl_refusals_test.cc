#include "test/compiler/source/hlsl_test.h"

namespace shadercache::testing {
namespace {

class HlslRefusalsTest : public HlslTest {
 protected:
  static source::Bundle Shader(const std::string& globals, const std::string& body) {
    return Only("frag", globals + "\nfloat4 main(float x : X) : SV_Target { " + body + "; }");
  }
  void ExpectRefused(const source::Bundle& bundle, const std::string& feature) {
    const absl::Status status = Compile(bundle).status();
    EXPECT_THAT(status, FailsWith(absl::StatusCode::kInvalidArgument, feature))
        << bundle.files[0].text;
    EXPECT_THAT(std::string(status.message()), HasSubstr(source::kUseDxc));
  }
};

TEST_F(HlslRefusalsTest, AReturnedResourceMustPassThroughAVariable) {
  const std::string globals = "Texture2D t; SamplerState s; Texture2D Pick() { return t; }";
  ExpectRefused(Shader(globals, "return Pick().Sample(s, x)"), "<source>:2: error: ");
  ExpectRefused(Shader(globals, "return Pick()[uint2(0, 0)]"), "the resource that Pick returns");
  EXPECT_THAT(Compile(Shader(globals, "Texture2D own = Pick(); return own.Sample(s, x)")), IsOk());
}

TEST_F(HlslRefusalsTest, AnAttributeOrSemanticIsNeverIgnored) {
  ExpectRefused(Shader("[[vk::combinedImageSampler]] Texture2D t;", "return x"),
                "vk::combinedImageSampler");
  ExpectRefused(Only("comp", "[WaveSize(32)] [numthreads(1, 1, 1)] void main() {}"), "WaveSize");
  ExpectRefused(
      Only("vert", "float main([[vk::builtin(\"DrawIndex\")]] int i : I) : A { return i; }"),
      "DrawIndex");
  ExpectRefused(Only("vert", "float main(uint view : SV_ViewID) : A { return view; }"),
                "SV_ViewID");
  EXPECT_THAT(Compile(Only("comp", "[RootSignature(\"\")] [NumThreads(2, 1, 1)] void main() {}"))
                  ->warnings(),
              ElementsAre());
}

TEST_F(HlslRefusalsTest, ASideEffectThatShouldBeSkippedIsRefused) {
  const std::string globals = R"(static int calls; Texture2D b;
    bool Count() { return ++calls; } bool Outer() { return Count(); }
    bool Pure(float a) { float b = a; b += 1; return b; })";
  ExpectRefused(Shader(globals, "return x > 0 && Outer()"), "short-circuiting &&");
  ExpectRefused(Shader(globals, "return x > 0 ? x++ : 0"), "short-circuiting ?:");
  EXPECT_THAT(Compile(Shader(globals, "return Outer() || Pure(x)")), IsOk());
  EXPECT_THAT(Compile(Shader(globals + "bool Unused() { return calls && Count(); }", "return x")),
              IsOk());
}

TEST_F(HlslRefusalsTest, OperationsOnEachElementOfAMatrixAreRefused) {
  const std::string globals = "struct S { float2x2 m[2]; }; S s; float2x2 n;";
  ExpectRefused(Shader(globals, "return (s.m[1] * x * n)[0][0]"), "* between matrices");
  ExpectRefused(Shader(globals, "float2x2 m = n; m *= mul(n, n); return m[0][0]"),
                "* between matrices");
  ExpectRefused(Shader(globals, "return abs(n)[0][0]"), "each element of a matrix");
  ExpectRefused(Shader("int2x2 n;", "return n[0][0]"), "a matrix of integers");
  EXPECT_THAT(Compile(Shader(globals, "return (s.m[1][0] * n[1] * mul(n, x.xx) * (n * x)[0]).x")),
              IsOk());
}

TEST_F(HlslRefusalsTest, WhatGlslangWouldMakeInvalidIsNamed) {
  ExpectRefused(Only("frag", "float main(bool b : B) : SV_Target { return b; }"),
                "a bool as an input");
  ExpectRefused(Shader("void Get(inout float a) { ++a; }", "int i = 1; Get(i); return i"),
                "an out argument");
  ExpectRefused(Shader("", "static float first = x; return first"), "the static variable first");
}

TEST_F(HlslRefusalsTest, WhatGlslangWouldLeaveOutIsNamed) {
  ExpectRefused(Shader("struct A { float a; }; struct B : A { float b; }; B b;", "return b.b"),
                "inheritance");
  ExpectRefused(
      Only("comp", "RWBuffer<float> b; [numthreads(2, 2, 1)] void main() { b[0] = ddx(b[1]); }"),
      "ddx, which takes derivatives");
}

TEST_F(HlslRefusalsTest, AConstGlobalMustBeStatic) {
  ExpectRefused(Shader("const float kGain = 2;", "return kGain"), "const but not static");
  EXPECT_THAT(
      Compile(Shader("static const float kGain = 2; [[vk::constant_id(0)]] const int kTaps = 3;",
                     "return kGain * kTaps")),
      IsOk());
}

TEST_F(HlslRefusalsTest, NewerHlslIsNamedAndAnyOtherErrorPointsToDxc) {
  ExpectRefused(Shader("template <typename T> T Same(T a) { return a; }", "return Same(x)"),
                "does not support template");
  ExpectRefused(Shader("", "return select(x > 0, x, 0)"), "'select'");
}

TEST_F(HlslRefusalsTest, TextThatIsCutAnywhereGetsAnAnswer) {
  const std::string text = R"(namespace n { struct S { [[vk::offset(4)]] float2x2 m[2]; } s; }
    [[vk::push_constant, vk::location(1)]] struct { int a, b; } p; cbuffer C { float c : packoffset(c1.y); }
    float main(float x : X) : SV_Target { p.a *= (float2x2)1 * s.m[0] % 0xffffffff; return x ? fmod(1, 2) : 'a'; })";
  for (size_t at = 0; at < text.size(); at += 3) {
    for (const std::string& piece :
         {text.substr(0, at), text.substr(at), text.substr(0, at) + text.substr(at + 1)})
      EXPECT_EQ(Compile(Only("frag", piece)).status().code(), absl::StatusCode::kInvalidArgument)
          << piece;
  }
}

}  // namespace
}  // namespace shadercache::testing
