// GLSL and HLSL, from the command line to a checked shader.

#include <absl/strings/str_cat.h>

#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

constexpr char kBlur[] = R"(
  SamplerState bilinear : register(s2, space0);
  Texture2D source : register(t0, space0);
  cbuffer Blur : register(b0, space2) { float2 stride; int radius; };

  float4 Tap(Texture2D image, SamplerState filter, float2 uv) { return image.Sample(filter, uv); }

  float4 main(float2 uv : TEXCOORD0) : SV_Target {
    float4 sum = 0;
    for (int i = -radius; i <= radius; ++i) sum += Tap(source, bilinear, uv + i * stride);
    return sum / (2 * radius + 1);
  })";

constexpr char kTint[] = R"(#version 450
  #include "lib/tint.glsl"
  layout(location = 0) in vec4 albedo;
  layout(location = 0) out vec4 colour;
  void main() { colour = Tint(albedo); })";

class SourceTest : public ::testing::Test {
 protected:
  SourceTest() { WriteInclude("vec4 Tint(vec4 c) { return c * 0.5; }"); }

  void TearDown() override {
    EXPECT_EQ(daemon_.Stats().validation_messages(), 0) << daemon_.process().err();
  }

  void WriteInclude(const std::string& text) { WriteFile(include_, text); }
  Exit Run(const std::string& input, Words flags = {}) {
    flags.insert(flags.begin(), {"compile", input, "-o", out_});
    return daemon_.Run(flags);
  }
  nlohmann::json Compile(const std::string& input, Words flags = {}) {
    flags.insert(flags.end(), {"--json", "--details"});
    return Run(input, flags).Line();
  }
  static Words BindingsOf(const nlohmann::json& line) {
    Words bindings;
    for (const nlohmann::json& each : line.at("reflection").at("bindings"))
      bindings.push_back(absl::StrCat(each["set"].dump(), ":", each["binding"].dump()));
    return bindings;
  }

  TempDir folder_;
  const std::string include_ = folder_ / "mes shaders/lib/tint.glsl";
  const std::string tint_ = WriteFile(folder_ / "mes shaders/été.frag", kTint);
  const std::string out_ = folder_ / "out.spv";
  Daemon daemon_{{"--validation-layer"}};
};

TEST_F(SourceTest, AnHlslBlurIsLegalizedAndVerifiedWithItsRegistersAsBindings) {
  const nlohmann::json line = Compile(WriteFile(folder_ / "blur.ps.hlsl", kBlur));
  EXPECT_EQ(line["verdict"], "verified") << line;
  EXPECT_EQ(line["legalized"], true);
  EXPECT_EQ(line["input_can_stand_in"], false);
  EXPECT_THAT(BindingsOf(line), ElementsAre("0:0", "0:2", "2:0"));
  EXPECT_FALSE(line.contains("warnings"));
}

TEST_F(SourceTest, RegistersAreShiftedAsByGlslcAndAClashIsNamed) {
  const std::string blur = WriteFile(folder_ / "blur.hlsl", Replaced(kBlur, "s2", "s0"));
  EXPECT_THAT(Run(blur, {"-fshader-stage=frag"}).err,
              HasSubstr("blur.hlsl: warning: source and bilinear share binding 0:0"));
  EXPECT_THAT(Run(blur, {"-fshader-stage=pixel", "-Werror"}).err,
              HasSubstr("blur.hlsl: error: source and bilinear share binding 0:0"));
  EXPECT_THAT(BindingsOf(Compile(blur, {"-fshader-stage=fragment", "-fsampler-binding-base", "8",
                                        "-ftexture-binding-base", "frag", "4",
                                        "-fcbuffer-binding-base", "vert", "9"})),
              ElementsAre("0:4", "0:8", "2:0"));
}

TEST_F(SourceTest, IncludesAndMacrosCountInTheKeyAndPathsDoNot) {
  const nlohmann::json first = Compile(tint_);
  EXPECT_EQ(first["verdict"], "verified") << first;
  const nlohmann::json moved =
      Compile(WriteFile(folder_ / "B.FRAG", "\xEF\xBB\xBF" + Replaced(kTint, "\n", "\r\n")),
              {"-I" + folder_ / "mes shaders"});
  EXPECT_EQ(moved["key"], first["key"]);
  EXPECT_EQ(moved["cache"], "hit");

  WriteInclude("vec4 Tint(vec4 c) { return c * GAIN; }");
  for (const char* gain : {"0.25", "0.75"}) {
    EXPECT_EQ(Compile(tint_, {std::string("-DGAIN=") + gain})["cache"], "miss");
    EXPECT_THAT(Disassemble(ReadFile(out_)), HasSubstr(gain));
  }
}

TEST_F(SourceTest, AChangeToCommentsCostsOnlyTheFrontEnd) {
  Compile(tint_);
  const std::string first = ReadFile(out_);
  WriteInclude("// Darker.\n\nvec4 Tint(vec4 c) { return c * /* half */ 0.5; }");
  EXPECT_EQ(Compile(tint_)["verdict"], "verified");
  EXPECT_EQ(ReadFile(out_), first);
  daemon_.AwaitChecks();
  const v1::Stats stats = daemon_.Stats();
  EXPECT_EQ(stats.source_compiles(), 2);
  EXPECT_EQ(stats.compiles(), 1);
  EXPECT_EQ(stats.smoke_tests().at("passed"), 1);
}

TEST_F(SourceTest, AnErrorNamesItsFileAndLineEvenFromTheCache) {
  WriteInclude("\nvec4 Tint(vec4 c) { return d; }");
  for (int run = 0; run < 2; ++run) {
    const Exit exit = Run(tint_);
    EXPECT_EQ(exit.status, 1);
    EXPECT_THAT(exit.err, ::testing::StartsWith(include_ + ":2: error: 'd' : undeclared"));
  }
  EXPECT_EQ(daemon_.Stats().source_compiles(), 1);
}

TEST_F(SourceTest, PragmaOnceHoldsThroughASymbolicLink) {
  WriteInclude("#pragma once\nvec4 Tint(vec4 c) { return c; }");
  std::filesystem::create_symlink(include_, folder_ / "mes shaders/link.glsl");
  WriteFile(tint_, Replaced(kTint, "#include", "#include \"link.glsl\"\n#include"));
  EXPECT_EQ(Compile(tint_)["verdict"], "verified");
}

TEST_F(SourceTest, SourceIsNeverOverwritten) {
  for (const std::string& output : {tint_, include_})
    EXPECT_THAT(daemon_.Run({"compile", tint_, "-o", output}).err,
                HasSubstr("name another output"));
  EXPECT_EQ(ReadFile(tint_), kTint);
}

TEST_F(SourceTest, VerifyTakesSourceWithItsFlags) {
  WriteInclude("vec4 Tint(vec4 c) { return c * GAIN; }");
  ASSERT_EQ(Run(tint_, {"-DGAIN=2"}).status, 0);
  EXPECT_EQ(daemon_.Run({"verify", tint_, out_, "-DGAIN=2"}).status, 0);
  EXPECT_EQ(daemon_.Run({"verify", tint_, out_, "-DGAIN=3"}).status, 1);
}

TEST_F(SourceTest, ADepfileListsAllThatWasRead) {
  ASSERT_EQ(Run(tint_, {"-MD"}).status, 0);
  const std::string inputs =
      absl::StrCat(": ", Replaced(include_, " ", "\\ "), " ", Replaced(tint_, " ", "\\ "), "\n");
  EXPECT_EQ(ReadFile(out_ + ".d"), out_ + inputs);
  ASSERT_EQ(Run(tint_, {"-MD", "-MF", folder_ / "deps", "-MT", "all"}).status, 0);
  EXPECT_EQ(ReadFile(folder_ / "deps"), "all" + inputs);
}

TEST_F(SourceTest, AMiscompileFoundLaterIsWithdrawnForTheSourceToo) {
  const std::string scan = SOURCE_DIR "/client/examples/shaders/record_scan.comp";
  const std::string pack = folder_ / "game.pack";
  ASSERT_EQ(daemon_.Run({"pack", scan, "-o", pack, "--verify", "off"}).status, 0);
  // Asking for its SPIR-V alone finds the fault.
  EXPECT_EQ(Compile(WriteFile(folder_ / "same.comp", ReadFile(scan) + "// Edited."))["culprit"],
            "ssa-rewrite");
  EXPECT_EQ(Compile(scan, {"--verify", "off"})["verdict"], "fallback");
  EXPECT_THAT(daemon_.Run({"pack", "--check", pack}).out,
              HasSubstr("record_scan.comp.spv: withdrawn"));
}

TEST_F(SourceTest, TheLibraryAndAPackAnswerForSourceAsTheCommandDoes) {
  Compile(tint_, {"-DUNUSED"});
  const std::string pack = folder_ / "game.pack";
  ASSERT_EQ(daemon_.Run({"pack", tint_, "-o", pack, "-DUNUSED"}).status, 0);
  const shc::Source source = shc::ReadSource({sizeof(shc_source_desc), tint_.c_str()});
  const char* const define = "UNUSED";
  const shc::Profile profile = ProfileWith({.defines = &define, .define_count = 1});
  const char* const path = pack.c_str();
  shc_client_desc desc = ClientDesc(daemon_.address());
  desc.packs = &path;
  for (const shc_origin origin : {SHC_ORIGIN_DAEMON, SHC_ORIGIN_PACK}) {
    desc.pack_count = origin == SHC_ORIGIN_PACK ? 1 : 0;
    const shc::Result result = shc::Client(desc).Get(profile, shc::Request(source), kAmple);
    EXPECT_EQ(result->origin, origin);
    EXPECT_EQ(shc::Bytes(result), ReadFile(out_));
  }
  EXPECT_EQ(shc::ReadSource({sizeof(shc_source_desc), "absent.frag"}), nullptr);
}

}  // namespace
}  // namespace shadercache::testing
