#include "client/command/gather_command.h"

#include <absl/strings/str_split.h>

#include "client/command/conditions.h"
#include "client/launcher/response_file.h"
#include "proto/command/uncached.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::command {
namespace {

using testing::ElementsAre;

TEST(ConditionsTest, DecidesWhatTheSourceDecidesAndNoMore) {
  Macros macros;
  macros.Define("TWO", "1 + 1");
  macros.Define("SELF", "SELF");
  macros.Define("CALL", std::nullopt);
  macros.Forget("MAYBE");
  for (const char* text :
       {"TWO * 2 == 3", "defined TWO && !defined(NONE)", "__spirv__ || 0x10 >> 4", "010 == 8u",
        "(7 & 5 | 8) % 5 == 3", "NONE < 1"})
    EXPECT_EQ(macros.Evaluate(text), Truth::kTrue) << text;
  for (const char* text : {"NONE", "defined(MAYBE) && 0", "GL_EXT_x && TWO == 0"})
    EXPECT_EQ(macros.Evaluate(text), Truth::kFalse) << text;
  for (const char* text :
       {"__HLSL_VERSION >= 2021", "defined(VULKAN)", "MAYBE && 0", "SELF", "CALL(1)", "-1 < 0u",
        "1 / 0", "1 ? 0 : 0", "(1", "", "1.5", "true", "defined"})
    EXPECT_EQ(macros.Evaluate(text), Truth::kUnknown) << text;
}

class GatherCommandTest : public ::testing::Test {
 protected:
  void Write(const std::string& name, const std::string& text) const {
    testing::WriteFile(folder_ / name, text);
  }
  absl::StatusOr<GatheredCommand> Gather(const std::string& identity, const std::string& arguments,
                                         const std::string& input) const {
    return CommandTemplate{identity, absl::StrSplit(arguments, ' ', absl::SkipEmpty())}.Gather(
        input, {folder_.path()});
  }
  Words ReadBy(const std::string& arguments) const {
    return Gather("dxc 1", arguments, "a.hlsl").value().PathsRead();
  }
  Uncached ReasonFor(const std::string& text) const {
    Write("a.hlsl", text);
    return ReasonOf(Gather("dxc 1", "", "a.hlsl").status());
  }

  testing::TempDir folder_;
};

TEST_F(GatherCommandTest, FollowsConditionsGuardsAndComputedIncludes) {
  Write("a.hlsl", R"(#include "guarded.h"
    #if MODE == 1
    #include "one.h"
    #elif defined(__spirv__)
    #include "two.h"
    #else
    #  include /* this */ NEXT
    #endif
    #if 0
    #include UNKNOWN
    #endif)");
  Write("guarded.h",
        "#ifndef __G_H\n#define __G_H\n#include \"guarded.h\"\n#define NEXT \"three.h\"\n#endif");
  for (const char* name : {"one.h", "two.h", "three.h"})
    Write(name, std::string("#pragma once\n#include \"") + name + '"');
  EXPECT_THAT(ReadBy("-DMODE=1"), ElementsAre("a.hlsl", "./guarded.h", "./one.h"));
  EXPECT_THAT(ReadBy(""), ElementsAre("a.hlsl", "./guarded.h", "./two.h", "./three.h"));
}

TEST_F(GatherCommandTest, RefusesWhatABundleWouldGetWrong) {
  Write("real/deep/b.h", "#include \"../c.h\"");
  Write("real/c.h", "");
  std::filesystem::create_directory_symlink("real/deep", folder_ / "link");
  EXPECT_EQ(ReasonFor("#include \"link/b.h\""), Uncached::kUnsupportedPath);
  EXPECT_EQ(ReasonFor("#include \"" + folder_ / "real/c.h\""), Uncached::kUnsupportedPath);
  for (const char* probe :
       {"#define HAS(x) __has_include(x)", "#define HAS __has_include",
        "#define HAS __has_include(<b.h>)", "#if __has_include_next(<b.h>)\n#endif"})
    EXPECT_EQ(ReasonFor(probe), Uncached::kComputedInclude) << probe;
  EXPECT_EQ(ReasonFor("printf(__TIME__);"), Uncached::kTimeMacro);
  Write("a.hlsl",
        "#ifndef __has_include\n#define __has_include(x) 0\n#endif\n"
        "#if defined(__has_include) && __has_include(<b.h>)\n#endif");
  EXPECT_THAT(ReadBy(""), ElementsAre("a.hlsl"));
  EXPECT_EQ(ReasonOf(Gather("dxc 1", "-DHAS=__has_include(<b.h>)", "a.hlsl").status()),
            Uncached::kComputedInclude);
  EXPECT_EQ(ReasonFor("#include \"a.hlsl\""), Uncached::kTooLarge);
}

TEST_F(GatherCommandTest, HoldsNoNameAboveWhatItsFilesSpan) {
  Write("game/fx/a.hlsl", "#include \"../lib/b.h\"\n#include <c.h>");
  Write("game/lib/b.h", "");
  Write("sdk/c.h", "");
  const std::string arguments = "-DB -I unused -I " + folder_ / "sdk" + " /D A -Tps_6_0";
  const Bundle bundle = Gather("dxc 1", arguments, folder_ / "game/fx/a.hlsl").value().bundle;
  EXPECT_THAT(bundle.line.ToWords(), ElementsAre("root0/fx/a.hlsl", "-T", "ps_6_0", "-DA", "-DB",
                                                 "-Iroot1", "-Fo", "shadercache-output/0"));
  EXPECT_THAT(bundle.files,
              ElementsAre(::testing::Key("root0/fx/a.hlsl"), ::testing::Key("root0/lib/b.h"),
                          ::testing::Key("root1/c.h")));
  EXPECT_THAT(
      Gather("dxc 1", "-Zi " + arguments, folder_ / "game/fx/a.hlsl")->bundle.line.ToWords(),
      ElementsAre("-Zi", "-DB", "-I", "unused", "-I", "sdk", "/D", "A", "-Tps_6_0",
                  "game/fx/a.hlsl", "-Fo", "a.spv"));
}

TEST_F(GatherCommandTest, SlangGetsEveryFileThatAnImportMayMean) {
  Write("a.slang", "import fx.light_model; // import not_this;\n__include \"part\";");
  Write("fx/light-model.slang", "");
  Write("inc/fx/light_model.slang", "");
  Write("part.slang", "implementing a;");
  Write("not_this.slang", "");
  EXPECT_THAT(
      Gather("slangc 1", "-Iinc", "a.slang").value().PathsRead(),
      ElementsAre("a.slang", "fx/light-model.slang", "inc/fx/light_model.slang", "part.slang"));
  Write("part.slang-module", "");
  EXPECT_EQ(ReasonOf(Gather("slangc 1", "", "a.slang").status()), Uncached::kUnreadableInput);
}

TEST(ResponseFileTest, SplitsByEachSystemsRules) {
  using launcher::Quoting;
  EXPECT_THAT(SplitWords("a\\ b 'c \"d'\t\"\" \\\n -D\"e f\"=\\\"", Quoting::kGnu),
              ElementsAre("a b", "c \"d", "", "-De f=\""));
  EXPECT_THAT(SplitWords(R"(pdb\ "a b\\" \\host\it's \"c\")", Quoting::kWindows),
              ElementsAre("pdb\\", "a b\\", R"(\\host\it's)", "\"c\""));
}

TEST(ResponseFileTest, AWindowsCommandLineGivesItsWordsBack) {
  testing::ExpectProperty(2000, [] {
    Words words(testing::Below(4));
    for (std::string& word : words) {
      for (size_t size = testing::Below(6); size > 0; --size) word += "a \\\"'"[testing::Below(5)];
    }
    RC_ASSERT(SplitWords(launcher::JoinForWindows(words), launcher::Quoting::kWindows) == words);
  });
}

}  // namespace
}  // namespace shadercache::command
