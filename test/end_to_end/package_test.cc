// The installed libraries, as other projects' builds use them.

#include <csignal>
#include <sstream>

#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

class PackageTest : public ::testing::Test {
 protected:
  // No test changes the installation, so they share one.
  void SetUp() override {
    static const TempDir kPrefix;
    static const Exit kInstall =
        Execute({"cmake", "--install", BUILD_DIR, "--prefix", kPrefix.path()});
    ASSERT_EQ(kInstall.status, 0) << kInstall.out << kInstall.err;
    fs::create_directory_symlink(kPrefix.path(), folder_ / "prefix");
  }

  // In the folder $0, with the source tree as $1, an example shader as $2 and the build as $3.
  std::string Shell(const std::string& script) {
    const Exit exit = Execute({"env", "SHADERCACHE_SERVER=" + daemon_.address(),
                               "SHADERCACHE_LOCAL_CACHE=" + folder_ / "local",
                               "PKG_CONFIG_PATH=" + folder_ / "prefix/lib/pkgconfig", "sh", "-ec",
                               "cd \"$0\"; " + script, folder_.path(), SOURCE_DIR,
                               ExamplePath("tone_map.frag"), BUILD_DIR});
    EXPECT_EQ(exit.status, 0) << script << '\n' << exit.out << exit.err;
    return exit.out;
  }

  TempDir folder_;
  Daemon daemon_{{"--max-driver-cache", "1MiB"}};
};

TEST_F(PackageTest, TheManualLinksOnlyToWhatIsInstalled) {
  EXPECT_EQ(Shell(R"(cd prefix/share/doc/shadercache/docs
                     grep -q 'pack.h (`client/include/shadercache/pack.h` in the source)' engine.md
                     grep -ohP '\]\(\K[^)#: ]+(?=[)#])' *.md | while read -r file; do
                       test -e "$file" || echo "$file"
                     done)"),
            "");
}

TEST_F(PackageTest, TheVulkanExampleBuildsItsShadersThroughTheCacheAndRunsWithOrWithoutIt) {
  Shell(R"(cp -r prefix/share/doc/shadercache/examples/vulkan "my game"
           cmake -S "my game" -B game -G Ninja -D CMAKE_PREFIX_PATH="$0/prefix")");
  EXPECT_THAT(Shell("cmake --build game"), HasSubstr("1 verified"));
  EXPECT_THAT(Shell("prefix/bin/shadercache pack --check game/squares.pack --json"),
              HasSubstr(R"({"name":"squares.comp.spv"})"));
  EXPECT_THAT(Shell("cmake --build game"), HasSubstr("no work to do"));

  const std::string run =
      "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation game/squares game/shaders/squares.comp.spv";
  const std::string squares = "\n0 1 4 9 16 25 36 49\n";
  EXPECT_EQ(Shell(run),
            "shader: a new compile\npipeline cache: fetch not found, publish ok" + squares);
  EXPECT_EQ(Shell(run), "shader: the local cache\npipeline cache: fetch ok, publish ok" + squares);

  Shell(R"(sed -i 's/n \* n/n * n * n/' "my game/squares.comp"; cmake --build game)");
  daemon_.Stop(SIGKILL);
  EXPECT_EQ(Shell(run),
            "shader: our own code\npipeline cache: fetch unavailable, publish unavailable\n0 1 8 "
            "27 64 125 216 343\n");
}

TEST_F(PackageTest, TheDirect3DExampleDrawsItsTextureWithOrWithoutTheCache) {
  Shell(R"(cp -r prefix/share/doc/shadercache/examples/d3d12 source
           cmake -S source -B game -G Ninja -D CMAKE_PREFIX_PATH="$0/prefix"; cmake --build game)");
  const std::string run =
      "rm -rf local; game/textured source/textured.vs.dxbc source/textured.ps.dxbc";
  const std::string pixels = "ff00ff00 ff0000ff\n80402010 ffff0000\n";
  EXPECT_EQ(Shell(run), "shader: from the cache\nshader: from the cache\n" + pixels);
  daemon_.Stop(SIGKILL);
  EXPECT_EQ(Shell(run), "shader: our own code\nshader: our own code\n" + pixels);
}

TEST_F(PackageTest, AChangedIncludeRebuildsItsShaderAndThePack) {
  WriteFile(folder_ / "my game/CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.21)
    project(user NONE)
    find_package(shadercache CONFIG REQUIRED)
    add_custom_target(game ALL)
    shadercache_add_shaders(game SOURCES fx/tint.ps.hlsl ${CONTAINER}
      OPTIONS -DGAIN=2 -I ${PROJECT_SOURCE_DIR}/common PACK game.pack))");
  WriteFile(folder_ / "my game/fx/tint.ps.hlsl",
            "#include <tint.hlsli>\nfloat4 main() : SV_Target { return GAIN * TINT; }");
  const auto build_with = [&](const std::string& tint) {
    WriteFile(folder_ / "my game/common/tint.hlsli", "#define TINT " + tint);
    Shell(R"(cmake -S "my game" -B b -G Ninja -D CMAKE_PREFIX_PATH="$0/prefix" \
               -D CONTAINER="$1/client/examples/d3d12/textured.ps.dxbc"; cmake --build b)");
    return std::pair(ReadFile(folder_ / "b/shaders/fx/tint.ps.hlsl.spv"),
                     ReadFile(folder_ / "b/game.pack"));
  };
  const auto first = build_with("0.25");
  const auto second = build_with("0.5");
  EXPECT_NE(first.first, second.first);
  EXPECT_NE(first.second, second.second);
  EXPECT_THAT(Shell("cmake --build b"), HasSubstr("no work to do"));
  EXPECT_EQ(Shell("prefix/bin/shadercache pack --check b/game.pack --json"),
            "{\"name\":\"fx/tint.ps.hlsl.spv\"}\n{\"name\":\"textured.ps.dxbc\"}\n");
  EXPECT_TRUE(fs::exists(folder_ / "b/shaders/textured.ps.dxbc"));
}

TEST_F(PackageTest, CProgramsLinkEachLibraryThroughPkgConfigAndCMake) {
  const std::string expected = SHADERCACHE_VERSION " ok {\"spirv_version\" 4\n";
  for (const std::string package : {"shadercache", "shadercache-static"}) {
    EXPECT_EQ(
        Shell(
            R"(cc -std=c99 -pedantic-errors "$1/test/client/c_user.c" -Wl,-rpath,"$0/prefix/lib" $(pkg-config --cflags --libs )" +
            package + R"(); ./a.out "$2")"),
        expected);
  }
  Shell(R"(cc "$1/test/client/pack_reader_test.c" $(pkg-config --cflags --libs shadercache-pack))");
  EXPECT_THAT(Shell("ldd a.out"), Not(HasSubstr("grpc")));

  WriteFile(folder_ / "CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.21)
    project(user C)
    find_package(shadercache 0.1 CONFIG REQUIRED COMPONENTS pack static)
    add_executable(user ${TESTS}/c_user.c)
    target_link_libraries(user shadercache::static)
    add_executable(reader ${TESTS}/pack_reader_test.c)
    target_link_libraries(reader shadercache::pack))");
  Shell(
      R"(cmake -B b -G Ninja -D CMAKE_PREFIX_PATH="$0/prefix" -D TESTS="$1/test/client"; cmake --build b)");
  EXPECT_EQ(Shell(R"(b/user "$2")"), expected);
  // Under the layer it would hold a second copy of the library.
  EXPECT_EQ(Shell(R"(LD_PRELOAD=$0/prefix/lib/libshadercache.so b/user "$2")"), expected);
  EXPECT_EQ(Shell(R"(PATH=prefix/bin:$PATH "$1/test/client/make_packs.sh" "$3/examples" packs >&2
                     b/reader packs blur.frag.spv skinning.vert.spv)"),
            "2 shaders from each pack\n");
}

TEST_F(PackageTest, TargetsShareShadersWhoseOptionsDependOnTheConfiguration) {
  WriteFile(folder_ / "CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.21)
    project(user NONE)
    find_package(shadercache CONFIG REQUIRED)
    configure_file(${SHADER} generated/sky.spv COPYONLY)
    foreach(target game editor)
      add_custom_target(${target} ALL)
      shadercache_add_shaders(${target} SOURCES ${PROJECT_BINARY_DIR}/generated/sky.spv
        OPTIONS $<$<CONFIG:Release>:--strip> PACK ${target}.pack COMPRESS)
    endforeach())");
  Shell(R"(cmake -B b -G "Ninja Multi-Config" -D CMAKE_PREFIX_PATH="$0/prefix" -D SHADER="$2"
           cmake --build b --config Debug; cmake --build b --config Release)");
  EXPECT_LT(fs::file_size(folder_ / "b/Release/shaders/generated/sky.spv"),
            fs::file_size(folder_ / "b/Debug/shaders/generated/sky.spv"));
  EXPECT_EQ(Shell("prefix/bin/shadercache pack --check b/Debug/editor.pack --json"),
            "{\"name\":\"generated/sky.spv\"}\n");
}

TEST_F(PackageTest, TheSharedLibraryExportsItsHeadersFunctionsAndNothingElse) {
  const std::string exported = Shell("nm -D --defined-only -j prefix/lib/libshadercache.so | sort");
  EXPECT_THAT(exported, HasSubstr("shc_try_get\n"));
  EXPECT_EQ(
      exported,
      Shell(
          R"(cat prefix/include/shadercache/*.h | grep ^SHC_API | grep -o 'shc_[a-z0-9_]*(' | tr -d '(' | sort)"));
  EXPECT_EQ(Shell("nm -D --defined-only -j prefix/lib/libVkLayer_shadercache.so"),
            "vkNegotiateLoaderLayerInterfaceVersion\n");
}

TEST_F(PackageTest, TheClientNeedsOnlyTheRuntimesAndIsSmall) {
  if (!fs::exists(BUILD_DIR "/thin")) GTEST_SKIP() << "needs SHADERCACHE_CLIENT_SOURCES";
  EXPECT_EQ(Shell(R"(readelf -d prefix/bin/shadercache prefix/lib/*.so | grep NEEDED |
                     grep -Ev '\[(libc|libm|libstdc\+\+|libgcc_s|ld-linux[^.]*)\.so' || true)"),
            "");
  for (const char* library : {"libshadercache.so", "libVkLayer_shadercache.so"})
    EXPECT_LE(fs::file_size(folder_ / "prefix/lib/" + library), 3'000'000) << library;
  EXPECT_EQ(Shell("nm -g --defined-only -j prefix/lib/libshadercache.a | grep -v '^shc_' || true"),
            "");
}

TEST_F(PackageTest, AGameKeepsItsOwnProtobufAndOpenSsl) {
  if (!fs::exists(BUILD_DIR "/thin")) GTEST_SKIP() << "needs SHADERCACHE_CLIENT_SOURCES";
  // Its versions of these would wreck the client, if that ever called them.
  WriteFile(folder_ / "own.c", R"(
    #include <stdlib.h>
    void SHA256_Init(void) { abort(); }
    void SSL_CTX_new(void) { abort(); }
    void nghttp2_session_client_new(void) { abort(); }
    void _ZNK6google8protobuf11MessageLite31SerializeWithCachedSizesToArrayEPh(void) { abort(); })");
  for (const std::string package : {"shadercache", "shadercache-static"}) {
    EXPECT_THAT(
        Shell(
            R"(cc "$1/test/client/c_user.c" own.c -rdynamic -Wl,-rpath,"$0/prefix/lib" $(pkg-config --cflags --libs )" +
            package + R"() -Wl,--no-as-needed -lprotobuf -lssl; rm -rf local; ./a.out "$2")"),
        HasSubstr(" ok "));
  }
}

TEST_F(PackageTest, AnEnginesAllocatorGivesTheLibrarysMemory) {
  if (!fs::exists(BUILD_DIR "/thin")) GTEST_SKIP() << "needs SHADERCACHE_CLIENT_SOURCES";
  for (const std::string package : {"shadercache", "shadercache-static"}) {
    EXPECT_EQ(
        Shell(
            R"(cc "$1/test/client/allocator_user.c" -Wl,-rpath,"$0/prefix/lib" $(pkg-config --cflags --libs )" +
            package + R"(); ./a.out "$2")"),
        "ok\n");
  }
}

TEST_F(PackageTest, AProgramBuiltWithTheFirstReleasesHeadersRuns) {
  EXPECT_EQ(
      Shell(
          R"(cc "$1/test/client/c_user.c" -I "$1/test/compatibility/v0_1/include" -L prefix/lib -lshadercache
                     LD_LIBRARY_PATH=prefix/lib ./a.out "$2")"),
      SHADERCACHE_VERSION " ok {\"spirv_version\" 4\n");
}

TEST(PythonExampleTest, GetsWhatTheCommandDoes) {
  const TempDir folder;
  const Daemon daemon;
  const std::string modules = "PYTHONPATH=" BUILD_DIR "/generated/python";
  const std::string script = SOURCE_DIR "/client/examples/python/compile_shader.py";
  const auto run = [&](const std::string& input) {
    // Debian's grpcio is for Debian's Python.
    return Execute({"env", modules, "/usr/bin/python3", script, "--server", daemon.address(), input,
                    folder / "out"});
  };
  EXPECT_EQ(run(ExamplePath("blur.frag")).out, "miss VERDICT_VERIFIED\n");
  EXPECT_EQ(run(ExamplePath("blur.frag")).out, "hit VERDICT_VERIFIED\n");
  daemon.Run({"compile", ExamplePath("blur.frag"), "-o", folder / "expected"});
  EXPECT_EQ(ReadFile(folder / "out"), ReadFile(folder / "expected"));
  EXPECT_THAT(run(WriteFile(folder / "empty", "")).err, HasSubstr("empty: the "));
}

}  // namespace
}  // namespace shadercache::testing
