#include <absl/strings/str_split.h>

#include "proto/command/bundle.h"
#include "proto/command/uncached.h"
#include "proto/command/word_list.h"
#include "test/support/checks.h"

namespace shadercache::command {
namespace {

using testing::Below;
using testing::ExpectProperty;
using testing::FailsWith;

absl::StatusOr<CommandLine> ParseText(Compiler compiler, const std::string& text) {
  return CommandLine::Parse(compiler, absl::StrSplit(text, ' '));
}

TEST(CompilersTest, OneReleaseOfDxcHasOneIdentityOnWindowsAndLinux) {
  for (const char* printed :
       {"dxcompiler.dll: 1.8 - 1.8.2407.7 (416fab6b5); dxil.dll: 1.8(101.8.2407.12)\r\n",
        "libdxcompiler.so: 1.8(dev;4662-416fab6b); libdxil.so: 1.8\n"})
    EXPECT_EQ(IdentityOf(Compiler::kDxc, printed), "dxc 1.8 416fab6 with dxil");
  EXPECT_EQ(IdentityOf(Compiler::kDxc, "libdxcompiler.so: 1.8(dev;4662-416fab6b)"),
            "dxc 1.8 416fab6");
}

TEST(CompilersTest, TextThatNamesNoVersionGivesNoIdentity) {
  EXPECT_EQ(IdentityOf(Compiler::kSlangc, "2025.6.1\n"), "slangc 2025.6.1");
  for (const char* printed : {"", "unknown\n", "sh: 1: exec: not found"}) {
    for (size_t i = 0; i < kCompilerNames.size(); ++i)
      EXPECT_EQ(IdentityOf(static_cast<Compiler>(i), printed), std::nullopt) << printed;
  }
}

TEST(CompilersTest, AreKnownByTheirProgramsNames) {
  EXPECT_EQ(CompilerOfProgram("C:\\SDK\\Bin\\DXC.EXE"), Compiler::kDxc);
  EXPECT_EQ(CompilerOfProgram("/opt/dxc-3.7"), Compiler::kDxc);
  EXPECT_EQ(CompilerOfProgram("glslang"), Compiler::kGlslang);
  EXPECT_EQ(CompilerOfProgram("dxc/compile"), std::nullopt);
}

TEST(CommandLineTest, FindsTheInputAmongValuesAndKeepsTheSpelling) {
  const std::pair<Compiler, const char*> lines[] = {
      {Compiler::kDxc, "/T ps_6_0 -fvk-t-shift 8 all /home/a.frag -Fre r -Fox /DA=1 -Wno-unused"},
      {Compiler::kGlslc,
       "-fubo-binding-base frag 4 -fresource-set-binding t0 1 2 /home/a.frag -Os"},
      {Compiler::kGlslang, "-V -D -DA --stb frag 1 0 2 1 --rsb 3 /home/a.frag -o x"},
      {Compiler::kSlangc, "-entry a -entry b /home/a.frag -target spirv -o x"}};
  for (const auto& [compiler, text] : lines) {
    const absl::StatusOr<CommandLine> line = ParseText(compiler, text);
    ASSERT_THAT(line, testing::IsOk()) << text;
    EXPECT_EQ(line->input(), "/home/a.frag");
    EXPECT_EQ(line->ToWords(), Words(absl::StrSplit(text, ' ')));
  }
}

TEST(CommandLineTest, NothingThatLoadsCodeOrNamesAnotherFileGetsThrough) {
  const std::pair<Compiler, const char*> lines[] = {
      {Compiler::kDxc, "-external a.so"},
      {Compiler::kDxc, "-import-binding-table a.csv"},
      {Compiler::kDxc, "-ftime-trace=a.json"},
      {Compiler::kDxc, "-getprivate a.bin"},
      {Compiler::kSlangc, "-target spirv -dxc-path a"},
      {Compiler::kSlangc, "-target spirv -Xdxc -external"},
      {Compiler::kSlangc, "-target host-callable"},
      {Compiler::kGlslang, "-V -P#include\"a\""}};
  for (const auto& [compiler, text] : lines) {
    EXPECT_EQ(ReasonOf(ParseText(compiler, std::string("a.frag ") + text).status()),
              Uncached::kUnsupportedArgument)
        << text;
  }
}

constexpr char kDocumentedBundle[] =
    "shadercache command 1\ncompiler dxc 1.8 416fab6\noutput exact\nargument ../a.hlsl\n"
    "argument -Fo\nargument out/0\nfolder inc\nfile 4 ../a.hlsl\none\n\n";

TEST(CommandBundleTest, FollowsTheDocumentedEncoding) {
  const absl::StatusOr<Bundle> bundle = Decode(kDocumentedBundle);
  ASSERT_THAT(bundle, testing::IsOk());
  EXPECT_EQ(bundle->files.at("../a.hlsl"), "one\n");
  EXPECT_EQ(Encode(*bundle), kDocumentedBundle);
  EXPECT_EQ(IdentityIn(kDocumentedBundle), "dxc 1.8 416fab6");
  EXPECT_THAT(Decode("shadercache command 2\n"),
              FailsWith(absl::StatusCode::kUnimplemented, "newer"));
}

TEST(CommandBundleTest, NoDamageLetsAPathLeadOut) {
  ExpectProperty(3000, [] {
    std::string bytes = kDocumentedBundle;
    const Words pieces = {"/", "../", "\\", "\n", "\nargument ", "@", "-I/", std::string(1, '\0')};
    for (size_t edits = 1 + Below(3); edits > 0; --edits)
      bytes.replace(Below(bytes.size()), Below(3), pieces[Below(pieces.size())]);
    const absl::StatusOr<Bundle> bundle = Decode(bytes);
    if (!bundle.ok()) return;
    for (const Argument& argument : bundle->line.arguments)
      RC_ASSERT(!NamesPath(argument.role) || !argument.value().starts_with('/'));
    for (const auto& [path, text] : bundle->files) RC_ASSERT(LevelsUp(path).has_value());
  });
}

TEST(CommandBundleTest, CountsHowFarAPathReachesUp) {
  EXPECT_EQ(LevelsUp("a/./b/.."), 0);
  EXPECT_EQ(LevelsUp("a/../../../b/..c"), 2);
  EXPECT_EQ(LevelsUp("a\\..\\..\\b"), std::nullopt);
}

TEST(WordListTest, AnotherModuleGetsTheSameLayout) {
  v1::WordList layout;
  EXPECT_EQ(ReadWordList("x = {0x07230203,0x000000ff,\n\t0x00000001};\n", layout).value().size(),
            12);
  EXPECT_EQ(WriteWordList(std::string(20, '\1'), layout),
            "x = {0x01010101,0x01010101,\n\t0x01010101,0x01010101,\n\t0x01010101};\n");
  EXPECT_EQ(ReadWordList("{0x07230203, 0xff, 0x1}", layout = {}), std::nullopt);
}

}  // namespace
}  // namespace shadercache::command
