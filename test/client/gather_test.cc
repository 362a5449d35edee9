#include "client/source/gather.h"

#include "client/source/file_names.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

using ::testing::Field;
using namespace std::string_literals;

class GatherTest : public ::testing::Test {
 protected:
  absl::StatusOr<source::Gathered> Gather(const std::string& name, const std::string& bytes) {
    return source::Gather(
        {.path = WriteFile(folder_ / name, bytes), .include_folders = {folder_ / "common"}});
  }
  std::string Encoded(const std::string& name, const std::string& bytes) {
    return Encode(Gather(name, bytes).value().bundle);
  }

  TempDir folder_;
};

TEST_F(GatherTest, HoweverAndWhereverItIsSavedItIsTheSameInput) {
  WriteFile(folder_ / "common/sub/é.h", "\xEF\xBB\xBFint a;\r\n");
  const std::string clean = Encoded("a.frag", "#include <sub/é.h>\nb\n");
  EXPECT_THAT(clean, HasSubstr("file 7 sub/é.h\nint a;\n"));
  EXPECT_EQ(Encoded("Mes shaders/Été.FRAG", "\xEF\xBB\xBF#include <sub/é.h>\r\nb\r\n"), clean);
  EXPECT_EQ(Encoded("a.frag.glsl", "#include <sub/é.h>\rb"), clean);
  EXPECT_EQ(Encoded("a.frag", "\xFF\xFE"s + "a\0\r\0\n\0"s), Encoded("a.frag", "a\n"));
  EXPECT_THAT(Gather("a.frag", "a\0b\0"s),
              FailsWith(absl::StatusCode::kFailedPrecondition, "save source as UTF-8"));
}

TEST_F(GatherTest, QuotedIncludesAreLookedForBesideTheirFileFirst) {
  WriteFile(folder_ / "fx/x.h", "beside");
  WriteFile(folder_ / "common/x.h", "#include \"..\\fx\\a.frag\"");
  const source::Bundle bundle =
      Gather("fx/a.frag", "#include \"x.h\"\n#include <x.h>\n#include <absent.h>")->bundle;
  ASSERT_THAT(bundle.files, ElementsAre(Field(&source::File::name, "<source>"),
                                        Field(&source::File::text, "beside\n"),
                                        Field(&source::File::name, "x.h#2")));
  EXPECT_EQ(bundle.files[0].includes,
            (std::map<std::string, size_t>{{"\"x.h\"", 1}, {"<x.h>", 2}}));
  EXPECT_EQ(bundle.files[2].includes.begin()->second, 0);
}

TEST_F(GatherTest, EachLinkToAHeaderFindsIncludesBesideItself) {
  const std::string header = WriteFile(folder_ / "lib.h", "#include \"config.h\"");
  for (const std::string side : {"a", "b"}) {
    WriteFile(folder_ / (side + "/config.h"), side);
    std::filesystem::create_symlink(header, folder_ / (side + "/lib.h"));
  }
  const auto files = Gather("m.frag", "#include \"a/lib.h\"\n#include \"b/lib.h\"")->bundle.files;
  const source::File& second = files.at(files[0].includes.at("\"b/lib.h\""));
  EXPECT_EQ(files.at(second.includes.at("\"config.h\"")).text, "b\n");
}

TEST_F(GatherTest, ToPragmaOnceALinkIsItsFileAndACopyIsNot) {
  const std::string header = WriteFile(folder_ / "a.h", "#pragma once\n");
  WriteFile(folder_ / "copy.h", "#pragma once\n");
  std::filesystem::create_hard_link(header, folder_ / "hard.h");
  const source::Bundle bundle =
      Gather("m.frag", "#include \"a.h\"\n#include \"copy.h\"\n#include \"hard.h\"")->bundle;
  EXPECT_EQ(bundle.files.at(2).same_as, std::nullopt);
  EXPECT_EQ(bundle.files.at(3).same_as, 1);
  EXPECT_EQ(source::Decode(Encode(bundle)).value(), bundle);
  source::Bundle forward = bundle;
  forward.files[1].same_as = 3;
  EXPECT_THAT(source::Decode(Encode(forward)),
              FailsWith(absl::StatusCode::kInvalidArgument, "no earlier file"));
}

TEST_F(GatherTest, ForDebugInformationIncludesAreNamedByTheirPaths) {
  WriteFile(folder_ / "fx/lib/a.h", "#include \"b.h\"\n#include <b.h>");
  WriteFile(folder_ / "fx/lib/b.h", "");
  WriteFile(folder_ / "common/b.h", "");
  const auto gathered =
      source::Gather({.path = WriteFile(folder_ / "fx/m.frag", "#include \"lib/a.h\""),
                      .include_folders = {folder_ / "common"},
                      .names_are_paths = true});
  const auto named = [&](const char* path) {
    return Field(&source::File::name, std::filesystem::path(folder_ / path).generic_string());
  };
  EXPECT_THAT(gathered->bundle.files,
              ElementsAre(Field(&source::File::name, "<source>"), named("fx/lib/a.h"),
                          named("fx/lib/b.h"), named("common/b.h")));
}

TEST_F(GatherTest, TheTextSaysMoreThanTheName) {
  EXPECT_EQ(Gather("a.frag", "float4 main() : SV_Target")->bundle.language,
            source::Language::kHlsl);
  EXPECT_EQ(Gather("a.frag", "#version 450\nfloat hsv_x;")->bundle.language,
            source::Language::kGlsl);
  EXPECT_EQ(Gather("a.frag", "#pragma shader_stage(vertex)")->bundle.stage, 0);
  EXPECT_EQ(Gather("a.frag", "#pragma shader_stage(vertex)")->bundle.default_stage, 16);
  EXPECT_THAT(Gather("a.hlsl", ""),
              FailsWith(absl::StatusCode::kFailedPrecondition, "-fshader-stage"));
}

TEST(FileNamesTest, OnlyNamesThatMeanAStageGiveOne) {
  for (const char* name : {"a.frag", "a.Frag.GLSL", "a.ps.hlsl", "A_PS.HLSL"})
    EXPECT_EQ(source::HintsOf(name).stage, 16) << name;
  for (const char* name : {"a.ps", "a.cs", "lighting_fragment.glsl", "ps.hlsl", "frag"})
    EXPECT_EQ(source::HintsOf(name).stage, 0) << name;
}

}  // namespace
}  // namespace shadercache::testing
