// The command, given paths as Windows' users type them.

#include <algorithm>

#include "base/win32.h"
#include "shadercache/pack.h"
#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

constexpr char kSource[] =
    "#version 450\r\nlayout(location = 0) out vec4 c;\r\nvoid main() { c = vec4(1); }\r\n";

class WindowsCommandTest : public EngineTest {
 protected:
  std::string Typed(const std::string& name) const {
    std::string path = "Z:" + folder_ / name;
    std::ranges::replace(path, '/', '\\');
    return path;
  }
  Words NamesIn(const std::string& name) const {
    Words names;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder_ / name)) {
      if (file.is_regular_file())
        names.push_back(file.path().lexically_relative(folder_ / name).generic_string());
    }
    std::ranges::sort(names);
    return names;
  }
};

TEST_F(WindowsCommandTest, TakesDrivesBackslashesAnyCaseAndAnyScriptAndSharesHitsWithLinux) {
  WriteFile(folder_ / "Jeu été/着色/Lib/Tint.h",
            "#pragma once\r\nconst vec4 kTint = vec4(0.5);\r\n");
  const std::string source =
      WriteFile(folder_ / "Jeu été/着色/a 😀.frag",
                "#version 450\r\n#include \"Lib\\Tint.h\"\r\n"
                "layout(location = 0) out vec4 c;\r\nvoid main() { c = kTint; }\r\n");
  const std::string on_linux = BUILD_DIR "/bin/shadercache";
  ASSERT_EQ(
      Execute({on_linux, "--server", address_, "compile", source, "-o", folder_ / "linux.spv"})
          .status,
      0);
  const nlohmann::json line =
      daemon_.Json({"compile", Typed("JEU ÉTÉ/着色/a 😀.frag"), "-o", Typed("出力/a.spv"), "-MD"});
  EXPECT_EQ(line["cache"], "hit") << line;
  EXPECT_EQ(line["output"], Typed("出力/a.spv"));
  EXPECT_EQ(ReadFile(folder_ / "出力/a.spv"), ReadFile(folder_ / "linux.spv"));
  const std::string inputs = "Z:" + folder_ / "JEU\\ ÉTÉ/着色/";
  EXPECT_THAT(ReadFile(folder_ / "出力/a.spv.d"),
              ::testing::AllOf(::testing::StartsWith("Z:" + folder_ / "出力/a.spv: "),
                               HasSubstr(Replaced(inputs, "JEU/ ", "JEU\\ ") + "Lib/Tint.h")));

  WriteFile(source, Replaced(ReadFile(source), "layout", "#include \"lib/TINT.h\"\r\nlayout"));
  EXPECT_EQ(daemon_.Run({"compile", source, "-o", Typed("twice.spv")}).status, 0)
      << "one file, included once";
}

TEST_F(WindowsCommandTest, PlacesOutputsByRootsAndDrivesWhateverTheirCase) {
  WriteFile(folder_ / "Game/FX/a.frag", kSource);
  ASSERT_EQ(daemon_
                .Run({"compile", Typed("Game/FX/a.frag"), "--root", "z" + Typed("GAME").substr(1),
                      "-o", Typed("rooted")})
                .status,
            0);
  EXPECT_THAT(NamesIn("rooted"), ElementsAre("FX/a.frag.spv"));

  WriteFile(R"(C:\other\A.FRAG)", kSource);
  ASSERT_EQ(
      daemon_.Run({"compile", Typed("Game/FX/a.frag"), R"(C:\other\A.FRAG)", "-o", Typed("both")})
          .status,
      0);
  EXPECT_THAT(NamesIn("both"),
              ElementsAre("C/other/A.FRAG.spv", "Z" + folder_ / "Game/FX/a.frag.spv"));
}

TEST_F(WindowsCommandTest, ExpandsWildcardsAndNamesAPacksShadersWithSlashes) {
  for (const char* name : {"in/a.frag", "in/b.frag", "in/deep/c.frag"})
    WriteFile(folder_ / name, kSource);
  ASSERT_EQ(daemon_.Run({"compile", Typed("in/*.frag"), "-o", Typed("out")}).status, 0);
  EXPECT_THAT(NamesIn("out"), ElementsAre("a.frag.spv", "b.frag.spv"));
  ASSERT_EQ(daemon_.Run({"pack", Typed("in"), "-o", Typed("game.pack"), "--compress"}).status, 0);
  EXPECT_EQ(daemon_.Json({"pack", "--check", Typed("game.pack")})["name"], "deep/c.frag.spv");
}

TEST_F(WindowsCommandTest, TakesThePrefixOfLongPaths) {
  WriteFile(folder_ / "in/a.frag", Replaced(kSource, "layout", "#include <lib/b.h>\nlayout"));
  WriteFile(folder_ / "common/lib/b.h", "");
  const std::string prefix = R"(\\?\)";
  const Exit exit = daemon_.Run({"compile", prefix + Typed("in"), "-I" + prefix + Typed("common"),
                                 "-o", prefix + Typed("out/deep")});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_THAT(NamesIn("out"), ElementsAre("deep/a.frag.spv"));
}

TEST_F(WindowsCommandTest, NeverOverwritesAnInputThatIsSpeltOtherwise) {
  const std::string source = WriteFile(folder_ / "a.frag", kSource);
  EXPECT_THAT(daemon_.Run({"compile", source, "-o", Typed("new/../A.FRAG")}).err,
              HasSubstr("would replace it"));
  EXPECT_EQ(ReadFile(source), kSource);
}

TEST_F(WindowsCommandTest, ReplacesAPackThatAGameHasOpen) {
  const auto pack_with = [&](const std::string& shader) {
    return daemon_.Run(
        {"pack", WriteFile(folder_ / "a.spv", shader), "-o", Typed("out/game.pack")});
  };
  const std::string path = Typed("out/game.pack");
  const auto read = [](const shc_pack* pack) {
    const uint32_t* code = nullptr;
    size_t size = 0;
    EXPECT_EQ(shc_pack_find_name(pack, "a.spv", nullptr, &code, &size), SHC_OK);
    return std::string(reinterpret_cast<const char*>(code), size);
  };
  std::array<shc_pack*, 2> packs{};
  for (int i = 0; i < 2; ++i) {
    ASSERT_EQ(pack_with(NumberedShader(i)).err.find("cannot"), std::string::npos);
    ASSERT_EQ(shc_pack_open(path.c_str(), &packs.at(i), nullptr), SHC_OK);
  }
  EXPECT_NE(read(packs[0]), read(packs[1]));
  for (shc_pack* pack : packs) shc_pack_close(pack);
  EXPECT_THAT(NamesIn("out"), ElementsAre("game.pack"));
}

TEST_F(WindowsCommandTest, WaitsForAFileThatIsLockedAndThenSaysSo) {
  const Words compile = daemon_.Command(
      {"compile", WriteFile(folder_ / "a.frag", kSource), "-o", Typed("out/a.spv")});
  const fs::path output = WriteFile(folder_ / "out/a.spv", "old");
  UniqueHandle holder(CreateFileW(output.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr,
                                  OPEN_EXISTING, 0, nullptr));
  EXPECT_THAT(Execute(compile).err, HasSubstr("a.spv: Sharing violation"));
  EXPECT_EQ(ReadFile(output), "old");
  EXPECT_THAT(NamesIn("out"), ElementsAre("a.spv"));

  Process patient(compile);
  Await("its new file", [&] { return NamesIn("out").size() == 2 || !patient.running(); });
  holder.reset();
  EXPECT_EQ(patient.Wait().status, 0);
  EXPECT_NE(ReadFile(output), "old");
}

TEST_F(WindowsCommandTest, WritesExactBytesToStandardOutputAndNothingToNul) {
  // Its constant has a line feed for a byte.
  const std::string input = WriteFile(folder_ / "a.spv", NumberedShader(0x40a - 1000));
  ASSERT_EQ(daemon_.Run({"compile", input, "-o", Typed("out.spv")}).status, 0);
  EXPECT_EQ(daemon_.Run({"compile", input, "-o", "-"}).out, ReadFile(folder_ / "out.spv"));
  EXPECT_EQ(daemon_.Run({"compile", input, "-o", "NUL"}).status, 0);
}

TEST_F(WindowsCommandTest, PrewarmsAManifestAndBacksUp) {
  WriteFile(folder_ / "fx/a.frag", kSource);
  WriteFile(folder_ / "all.json",
            R"({"shaders": [{"path": "fx\\a.frag", "permutations": {"A": [1, 2]}}]})");
  EXPECT_EQ(daemon_.Json({"prewarm", Typed("all.json")})["shaders"], 2);
  fs::create_directory(folder_ / "backup");
  const Exit backup = daemon_.Run({"backup", Typed("backup")});
  ASSERT_EQ(backup.status, 0) << backup.err;
  const Exit restore =
      Execute({kDaemon, "--data", folder_ / "restored", "restore", folder_ / "backup"});
  EXPECT_EQ(restore.status, 0) << restore.err;
}

TEST_F(WindowsCommandTest, SaysThatItNeedsADaemon) {
  EXPECT_THAT(Execute({kCommand, "stats"}).err, HasSubstr("name one with --server"));
  EXPECT_THAT(daemon_.Run({"doctor"}).out, HasSubstr("ok       connection"));
}

}  // namespace
}  // namespace shadercache::testing
