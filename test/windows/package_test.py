"""The zip for Windows, as other projects' builds and games use it."""

import re
import shlex
import shutil
import socket
import subprocess
import unittest

from programs import BUILD, SOURCE, needs_newer_lavapipe
from wine import WINDOWS, WineTest

SYSTEM_DLLS = {"advapi32", "bcrypt", "crypt32", "kernel32", "msvcrt", "user32",
               "ws2_32"}
MINGW = "x86_64-w64-mingw32-"
SHADER = BUILD / "examples/tone_map.frag.spv"

# It has no C runtime, since Microsoft's is not here.
MSVC_USER = """
#include "shadercache/pack.h"
#include "shadercache/shadercache.h"
int Start(void) {
  static shc_profile_desc desc = {sizeof(shc_profile_desc)};
  shc_profile* profile;
  desc.flags = SHC_PROFILE_STRIP;
  if (shc_profile_create(&desc, &profile) != SHC_OK) return 1;
  const shc_result* result = shc_get(NULL, profile, NULL, 0);
  return result->struct_size != sizeof(shc_result) ||
         result->status != SHC_INVALID_ARGUMENT;
}"""

# Its versions of these would wreck the client, if that ever called them.
OWN_LIBRARIES = """
#include <cstdlib>
#include <string>
extern "C" void SHA256_Init() { std::abort(); }
extern "C" void nghttp2_session_client_new() { std::abort(); }
void* operator new(size_t) { std::abort(); }
std::string Grown(std::string text) { return text.append(100, 'x'); }"""

# Its client has both threads, and a callback to make when it is destroyed.
PLUGIN = """
#include <cstdio>
#include "shadercache/shadercache.hpp"
static shc::Client& Client() {
  static shc::Client client;
  return client;
}
extern "C" __declspec(dllexport) void Use() {
  Client().TryGet({}, shc::Request("code", 4), 600000, [](shc::Result later) {
    std::printf("%s ", shc_status_name(later->status));
  });
}
// It is made and destroyed while no thread can start.
static const bool kUsed = [] {
  shc::Client().TryGet({}, shc::Request("code", 4), 600000, [](shc::Result) {
    std::printf("early ");
  });
  return true;
}();"""

HOST = """
#include <stdio.h>
#include <windows.h>
int main(int argc, char** argv) {
  HMODULE plugin = LoadLibraryA(argv[1]);
  GetProcAddress(plugin, "Use")();
  if (argc > 2) FreeLibrary(plugin);
  printf("%s\\n", GetModuleHandleA(argv[1]) ? "loaded" : "unloaded");
}"""


class PackageTest(WineTest):
    @needs_newer_lavapipe
    def test_the_zip(self):
        self.execute("cpack", "--config", WINDOWS / "CPackConfig.cmake",
                     "-B", self.folder)
        self.execute("unzip", *self.folder.glob("*.zip"), "-d", "unzipped")
        [self.root] = (self.folder / "unzipped").iterdir()
        self.start_daemon()
        self.environment |= {"SHADERCACHE_SERVER": self.server,
                             "WINEPATH": str(self.root / "bin")}
        # Making a prefix takes longer than any of these.
        for name in dir(self):
            if name.startswith("check_"):
                with self.subTest(name):
                    getattr(self, name)()

    def check_the_dlls_are_small_and_need_only_the_system(self):
        api = {name for header in self.root.glob("include/*/*.h") for name in
               re.findall(r"^SHC_API [^(]*?(\w+)\(", header.read_text(), re.M)}
        for name, exports in [
            ("shadercache.dll", api), ("shadercache.exe", set()),
            ("VkLayer_shadercache.dll",
             {"vkNegotiateLoaderLayerInterfaceVersion"}),
        ]:
            path = self.root / "bin" / name
            tables = self.assert_needs_only_the_system(path)
            self.assertEqual(
                set(re.findall(r"^\t\[ *\d+\] (\w+)$", tables, re.M)), exports)
            if exports:
                self.assertLessEqual(path.stat().st_size, 3_000_000, name)

    def check_a_program_for_msvc_links_the_import_library(self):
        for language in "/TC", "/TP":
            self.execute(
                "clang-19", "--driver-mode=cl", "/c", "/W4", "/WX", "/GS-",
                "/Zl", language,
                "/clang:-ffreestanding", "-Wno-missing-field-initializers",
                "/I", self.root / "include", "/Fouser.obj", "--",
                self.write("user.c", MSVC_USER))
            self.execute("lld-link-19", "user.obj", "/entry:Start",
                         "/subsystem:console", "/opt:ref",
                         self.root / "lib/shadercache.lib")
            self.wine("user.exe")

    def check_cmake_links_either_library_beside_a_games_own(self):
        self.write("game/own.cc", OWN_LIBRARIES)
        self.write("game/CMakeLists.txt", f"""
cmake_minimum_required(VERSION 3.21)
project(game C CXX)
find_package(shadercache CONFIG REQUIRED COMPONENTS static)
add_link_options(-static)
foreach(kind shadercache static)
  add_executable(${{kind}} {SOURCE}/test/client/allocator_user.c own.cc)
  target_link_libraries(${{kind}} shadercache::${{kind}})
endforeach()""")
        self.build("game")
        for kind in "shadercache", "static":
            self.assertEqual(self.wine(f"game/b/{kind}.exe", SHADER), "ok\n")

    def check_the_manuals_line_links_the_static_library(self):
        [line] = re.findall(r"^gcc game\.c .*",
                            (SOURCE / "docs/engine.md").read_text(), re.M)
        shutil.copy(SOURCE / "test/client/allocator_user.c",
                    self.folder / "game.c")
        self.link("gcc", *shlex.split(line.replace("ZIP", str(self.root)))[1:])
        self.assert_needs_only_the_system("game.exe")
        self.assertEqual(self.wine("game.exe", SHADER), "ok\n")

    def check_a_plugin_with_a_static_client_lets_its_host_go_on(self):
        self.link("gcc", self.write("host.c", HOST), "-o", "host.exe")
        self.link("g++", "-c", "-I", self.root / "include",
                  self.write("plugin.cc", PLUGIN))
        for library, unloading in [
            ("shadercache.lib", "early cancelled unloaded\n"),
            ("libshadercache.a", "early loaded\n"),
        ]:
            self.link("g++", "plugin.o", "-shared", "-static", "-o",
                      "plugin.dll", self.root / "lib" / library, "-lcrypt32",
                      "-lws2_32")
            # It takes the connection and never answers.
            with socket.create_server(("127.0.0.1", 0)) as silent:
                server = f"127.0.0.1:{silent.getsockname()[1]}"
                for words, expected in [(["free"], unloading),
                                        ([], "early loaded\n")]:
                    self.assertEqual(
                        self.wine("host.exe", "plugin.dll", *words,
                                  SHADERCACHE_SERVER=server), expected)

    def check_the_direct3d_example_builds_and_draws(self):
        shutil.copytree(self.root / "share/doc/shadercache/examples/d3d12",
                        self.folder / "d3d12")
        self.build("d3d12", "-DCMAKE_EXE_LINKER_FLAGS=-static")
        self.assertIn("ff00ff00 ff0000ff\n80402010 ffff0000\n", self.wine(
            "d3d12/b/textured.exe", "d3d12/textured.vs.dxbc",
            "d3d12/textured.ps.dxbc", WINEPATH=""))

    def check_the_loader_finds_the_layer_in_the_registry(self):
        manifest = "Z:" + str(self.root / "bin/VkLayer_shadercache.json")
        self.wine("reg", "add", r"HKLM\SOFTWARE\Khronos\Vulkan\ImplicitLayers",
                  "/v", manifest.replace("/", "\\"), "/t", "REG_DWORD", "/d",
                  "0", "/f")
        shutil.copy(WINDOWS / "bin/layer-probe.exe", self.folder)
        shutil.copy(SOURCE / ".tools/windows-loader/vulkan-1.dll", self.folder)
        self.word_writer()
        for expected in "0 swapped, 1 missed", "1 swapped, 0 missed":
            self.assertRegex(self.wine(
                "cmd", "/c", "layer-probe.exe module one.spv 2>&1",
                WINEDLLOVERRIDES="vulkan-1=n", SHADERCACHE_LAYER="1",
                # Or the Linux loader, below Wine, would load its layer too.
                XDG_DATA_DIRS="/usr/share", SHADERCACHE_SWAP="1",
                SHADERCACHE_LOG="1", SHADERCACHE_EXIT_WAIT_MS="120000"),
                rf"(?s)^(?=.*{expected})(?=.*\b1\n)")
        # Once swapped, and once plain.
        self.assertEqual(self.built("layer-probe"), 2)

    def check_the_linux_layer_names_a_game_under_wine(self):
        (self.folder / "Space Game").mkdir()
        shutil.copy(WINDOWS / "bin/layer-probe.exe",
                    self.folder / "Space Game/Orbit.EXE")
        self.word_writer()
        self.wine("cmd", "/c", r"Space Game\Orbit.EXE", "module", "one.spv",
                  SHADERCACHE_LAYER="1", SHADERCACHE_EXIT_WAIT_MS="120000")
        self.assertEqual(self.built("Orbit"), 1)

    def built(self, application):
        return {row["application"]: row["built"] for row
                in self.command("pipelines", "--wait")}.get(application)

    def build(self, project, *settings):
        self.execute(
            "cmake", "-S", project, "-B", f"{project}/b", "-G", "Ninja",
            "-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_PREFIX_PATH={self.root}",
            f"-DCMAKE_C_COMPILER={MINGW}gcc-posix",
            f"-DCMAKE_CXX_COMPILER={MINGW}g++-posix", *settings)
        self.assertNotRegex(self.execute("cmake", "--build", f"{project}/b"),
                            "warning|duplicate section")

    def link(self, compiler, *arguments):
        """Fails on any message, since ld does not call each a warning."""
        done = subprocess.run([f"{MINGW}{compiler}-posix", *arguments],
                              capture_output=True, text=True, cwd=self.folder)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def assert_needs_only_the_system(self, path):
        """Returns its tables of imports and exports."""
        tables = self.execute(MINGW + "objdump", "-p", path)
        self.assertLessEqual(
            set(re.findall(r"dll name: (.*)\.dll", tables.lower())),
            SYSTEM_DLLS)
        return tables


if __name__ == "__main__":
    unittest.main()
