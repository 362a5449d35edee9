// No command replaces one of its own inputs.

#include <map>

#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

class OverwriteTest : public ::testing::Test {
 protected:
  OverwriteTest() {
    WriteFile(folder_ / "a.frag", "#version 450\n#include \"common.glsl\"\nvoid main() {}\n");
    WriteFile(folder_ / "b.frag", "#version 450\nvoid main() {}\n");
    WriteFile(folder_ / "common.glsl", "// Nothing yet.\n");
    WriteFile(folder_ / "src/fx/a.spv", NumberedShader(1));
    WriteFile(folder_ / "src/fx/fx/a.spv", NumberedShader(2));
    WriteFile(folder_ / "token", "shc_1");
  }

  // `arguments` is shell text, run in the folder.
  Exit RunInFolder(const std::string& arguments) const {
    return Execute({"env", "-C", folder_.path(), "bash", "-c", R"("$0" --server "$1" )" + arguments,
                    kCommand, daemon_.address()});
  }

  std::map<std::string, std::string> Snapshot() const {
    std::map<std::string, std::string> files;
    for (const fs::directory_entry& each : fs::recursive_directory_iterator(folder_.path()))
      files[each.path()] = each.is_regular_file() ? ReadFile(each) : "";
    return files;
  }

  void ExpectRefused(const std::string& arguments) const {
    const std::map<std::string, std::string> before = Snapshot();
    const Exit exit = RunInFolder(arguments);
    EXPECT_EQ(exit.status, 1) << arguments;
    EXPECT_THAT(exit.out + exit.err, HasSubstr("would replace it")) << arguments;
    EXPECT_TRUE(Snapshot() == before) << arguments;
  }

  TempDir folder_;
  const Daemon daemon_{{"--device", "none", "--workers", "1"}};
};

TEST_F(OverwriteTest, ARunThatWouldReplaceAnInputWritesNothing) {
  fs::create_symlink("a.frag", folder_ / "link");
  fs::create_symlink("common.glsl", folder_ / "x.spv.d");
  fs::create_directory_symlink("src/fx", folder_ / "fx");
  fs::create_hard_link(folder_ / "a.frag", folder_ / "hard");
  fs::create_directory(folder_ / "out");
  fs::create_symlink("../common.glsl", folder_ / "out/b.frag.spv");
  fs::copy(SOURCE_DIR "/client/examples/d3d12/textured.ps.dxbc", folder_ / "a.dxbc");
  for (const char* arguments : {"compile src/fx -o src",
                                "compile src/fx -o src --json",
                                "compile a.frag -o a.frag",
                                "compile a.dxbc -o a.dxbc --to spirv",
                                "compile a.frag -o common.glsl",
                                "compile a.frag -o link",
                                "compile link -fshader-stage=frag -o a.frag",
                                "compile a.frag -o hard",
                                "compile a.frag -o new/../a.frag",
                                "compile a.frag -o new/../fx/../../a.frag",
                                "compile a.frag -o - >>a.frag",
                                "compile <(cat a.frag) -fshader-stage=frag -I . -o common.glsl",
                                "compile b.frag a.frag -o out",
                                "compile a.frag -o x.spv -MF a.frag",
                                "compile a.frag -o x.spv -MD",
                                "compile a.frag b.frag -o new -MF common.glsl",
                                "compile fx/a.spv -o fx/a.spv -MF src/fx/a.spv",
                                "compile a.frag -o token --token-file token",
                                "pack src -o fx/a.spv",
                                "pack a.frag b.frag -o common.glsl",
                                "pack a.frag -o x.pack -MF hard"}) {
    ExpectRefused(arguments);
  }
  EXPECT_EQ(RunInFolder("backup new/../src").status, 1);
  EXPECT_EQ(RunInFolder("backup link").status, 1);
  EXPECT_EQ(ReadFile(folder_ / "src/fx/a.spv"), NumberedShader(1));
}

TEST_F(OverwriteTest, AReproducerSparesTheInputThatItIsAbout) {
  const std::string module = ReadFile(ExamplePath("record_scan.comp"));
  ASSERT_EQ(
      daemon_.Json({"compile", ExamplePath("record_scan.comp"), "-o", "/dev/null"})["verdict"],
      "fallback");
  for (const std::string name : {"reference.spv", "comparison.png"}) {
    WriteFile(folder_ / name, module);
    ExpectRefused("explain --repro . " + name);
  }
  EXPECT_EQ(RunInFolder("explain --repro out reference.spv").status, 0);
}

TEST_F(OverwriteTest, BinariesMayBeOptimisedInPlaceAndOldOutputsReplaced) {
  for (int run = 0; run < 2; ++run) {
    for (const char* arguments :
         {"compile src/fx/a.spv -o fx.spv", "compile fx.spv -o ./fx.spv", "compile . -o . -MD",
          "compile <(cat a.frag) -fshader-stage=frag -I . -o fx.spv", "pack . -o all.pack -MD"}) {
      const Exit exit = RunInFolder(arguments);
      EXPECT_EQ(exit.status, 0) << arguments << ": " << exit.err;
    }
  }
  EXPECT_NE(ReadFile(folder_ / "src/fx/a.spv"), NumberedShader(1));
}

}  // namespace
}  // namespace shadercache::testing
