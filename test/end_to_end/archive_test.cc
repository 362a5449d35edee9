#include <sstream>

#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

TEST(ArchiveTest, RunsFromAnyFolderOnItsOwnLibraries) {
  const TempDir folder;
  const std::string config = BUILD_DIR "/CPackConfig.cmake";
  const Exit packed = Execute({"cpack", "--config", config, "-B", folder / "made"});
  ASSERT_EQ(packed.status, 0);
  EXPECT_THAT(packed.err, ::testing::Not(HasSubstr("No licence")));
  const std::string root = folder / "some where";
  fs::create_directory(root);
  ASSERT_EQ(Execute({"sh", "-c", R"(tar -xf "$0"/*.tar.gz -C "$1" --strip-components 1)",
                     folder / "made", root})
                .status,
            0);

  for (const fs::path& program : fs::directory_iterator(root + "/bin")) {
    std::istringstream libraries(Execute({"ldd", program}).out);
    for (std::string line; std::getline(libraries, line);) {
      if (line.find(root) != std::string::npos) continue;
      EXPECT_THAT(
          line, ::testing::ContainsRegex(
                    "linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|resolv|stdc..|gcc_s).so.[0-9] => /"))
          << program;
    }
  }
  EXPECT_TRUE(fs::exists(root + "/lib/shadercache/runtime/libstdc++.so.6"));
  const std::string notices = root + "/share/doc/shadercache/third-party/";
  EXPECT_THAT(ReadFile(notices + "libseccomp2.txt"), HasSubstr("LGPL-2.1"));
  EXPECT_THAT(ReadFile(notices + "libseccomp2.txt"), HasSubstr("source package: libseccomp 2."));
  EXPECT_THAT(ReadFile(notices + "common-licenses/LGPL-2.1"), HasSubstr("LESSER"));
  EXPECT_THAT(ReadFile(notices + "glslang-dev.txt"), HasSubstr("Copyright"));

  Process daemon({root + "/bin/shadercached", "--data", folder / "data", "--listen",
                  "unix:" + folder / "socket"});
  Await("the daemon", [&] { return !daemon.out().empty() || !daemon.running(); });
  const Exit compile =
      Execute({root + "/bin/shadercache", "--server", "unix:" + folder / "socket", "compile",
               root + "/share/shadercache/examples", "-o", folder / "out"});
  EXPECT_THAT(compile.out, HasSubstr("3 verified, 1 fallback")) << compile.err << daemon.err();
}

}  // namespace
}  // namespace shadercache::testing
