"""The launcher in front of the real glslc and glslangValidator."""

import json
import os
import random
import shutil
import signal
import subprocess
import unittest
import urllib.request

from launcher import COMMAND, LauncherTest
from programs import BUILD, MISCOMPILED, SOURCE, numbered_shader, wait_for

HEAD = """#version 450
#extension GL_GOOGLE_include_directive : require
"""
TINTED = HEAD + """#include "tint.h"
#ifdef FOG
#include "sub/fog.h"
#endif
layout(location = 0) out vec4 colour;
void main() { colour = TINT; }
"""
WASTEFUL = """#version 450
layout(constant_id = 3) const int kUnused = 1;
layout(binding = 0) uniform sampler2D used;
layout(binding = 1) uniform sampler2D never_named;
layout(binding = 2) uniform sampler2D in_dead_code;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec2 dead_input;
layout(location = 0) out vec4 colour;
void main() {
  vec4 dead = texture(in_dead_code, dead_input);
  colour = texture(used, uv);
}"""
GLSLC = ("glslc", "src/a.frag", "-Iinc", "-o", "a.spv")
GLSLANG = ("glslangValidator", "-V", "src/a.frag", "-Iinc", "-o", "a.spv")


class GlslTest(LauncherTest):
    compilers = ("glslc", "glslangValidator")

    def setUp(self):
        super().setUp()
        self.write("one/src/a.frag", TINTED)
        self.write("one/inc/tint.h", "#extension GL_ours : warn\n"
                   "#define TINT vec4(0.5)\n")
        self.write("one/src/sub/fog.h", '#include "../../a b/far.h"\n')
        self.write("one/a b/far.h", "#extension GL_far : warn\n")


class SameOutputTest(GlslTest):
    def test_files_depfiles_and_warnings_are_the_compilers(self):
        one = self.folder / "one"
        for command in (
                (*GLSLC, "-DFOG", "-MD"),
                (*GLSLC, "-MD", "-MF", "x y.d", "-MT", "$(OUT)", "-mfmt=c"),
                (*GLSLC, "-g", "-DFOG"), (*GLSLC, "-S"),
                ("glslc", "-c", one / "src/a.frag", "-I", f"{one}/inc/"),
                (*GLSLANG, "-DFOG", "--depfile", "a.d"),
                (*GLSLANG, "-g", "--vn", "kShader"),
                ("glslangValidator", "-V", "./src/a.frag", "-Isrc/../inc/")):
            with self.subTest(command):
                status, out, err, made = self.assert_as_alone(*command)
                self.assertEqual(status, 0)
                self.assertIn(b"tint.h:1", out + err)
                self.assertTrue(made)

    def test_what_cannot_be_cached_runs_here_and_is_counted(self):
        self.write("one/bad.frag", "#version 450\nvoid main() { oops; }")
        self.write("one/macro.frag", HEAD + "#include PICK(1)\nvoid main(){}")
        for reason, command in (
                ("compile_failed", ("glslc", "bad.frag", "-o", "a.spv")),
                ("computed_include", ("glslc", "macro.frag")),
                ("not_a_compile", ("glslc", "--version")),
                ("not_a_compile", (*GLSLC, "-E")),
                ("several_inputs", ("glslc", "-c", "bad.frag", "bad.frag")),
                ("standard_stream", (*GLSLC[:-1], "-")),
                ("unreadable_input", ("glslc", "absent.frag")),
                ("unsupported_argument", (*GLSLANG, "-q")),
                ("unwritable_output", (*GLSLC[:-1], "absent/a.spv"))):
            with self.subTest(reason):
                self.assert_as_alone(*command, uncached=reason)
        with urllib.request.urlopen(f"http://{self.http}/metrics") as page:
            self.assertIn(
                b'uncached_commands_total{reason="not_a_compile"} 4',
                page.read())

    def test_response_files_as_editors_save_them(self):
        self.launch(*GLSLC, "-DNAME=a b")
        self.write("one/inner.rsp", "-o a.spv")
        text = 'src/a.frag\r\n-I inc "-DNAME=a b"\r\n@inner.rsp\r\n'
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            (self.folder / "one/a.rsp").write_bytes(text.encode(encoding))
            self.assertEqual(self.outcome("glslc", "@a.rsp"), "hits")

    def test_a_link_with_the_compilers_name_finds_the_real_one(self):
        links = self.folder / "links"
        links.mkdir()
        (links / "glslc").symlink_to(COMMAND)
        path = f"{links}:{os.environ['PATH']}"
        self.assertEqual(self.run_in("one", *GLSLC, PATH=path),
                         self.run_in("one", *GLSLC))
        self.assertEqual(self.outcome(*GLSLC, PATH=path), "hits")
        self.assertEqual(self.run_in("one", *GLSLC, PATH=str(links))[0], 127)

    def test_random_trees_of_includes_resolve_as_in_the_compiler(self):
        draw = random.Random(1)
        folders = ["src", "src/sub", "inc", "inc/sub", "more"]
        compiled = 0
        for round in range(12):
            shutil.rmtree(self.folder / "one")
            for number, folder in enumerate(folders):
                for level in range(3):
                    if folder != "more" and draw.random() < 0.4:
                        continue
                    name = draw.choice(["", "", "../more/"]) + f"{level + 1}.h"
                    below = f'#include "{name}"\n' if level < 2 else ""
                    self.write(f"one/{folder}/{level}.h",
                               f"{below}x = x * 7 + {round}{number};\n")
            first = draw.choice(["0.h", "sub/0.h"])
            self.write("one/src/a.frag", HEAD + f"""
                layout(location = 0) out int x;
                void main() {{
                #include "{first}"
                }}""")
            for command in (*GLSLC, "-MD"), (*GLSLANG, "--depfile", "a.d"):
                command = (*command, "-Imore")
                fails = self.run_in("one", *command)[0] != 0
                compiled += not fails
                self.assert_as_alone(
                    *command, uncached="compile_failed" if fails else None)
        self.assertGreater(compiled, 12)


class KeyTest(GlslTest):
    def test_another_checkout_hits_whatever_its_paths_and_line_ends(self):
        self.launch(*GLSLC, "-DFOG", "-DA=1")
        two = self.folder / "deep/er/two"
        shutil.copytree(self.folder / "one", two)
        (two / "src/a.frag").write_text(TINTED, newline="\r\n")
        (two / "out").mkdir()
        self.assertEqual(self.outcome(
            "glslc", "-DA=1", "-I/usr/include", "-I", two / "inc", "-MD", "-c",
            two / "src/a.frag", "-DFOG", "-oother.spv",
            checkout="deep/er/two/out"), "hits")

    def test_a_header_misses_just_the_commands_that_read_it(self):
        self.launch(*GLSLC)
        self.launch(*GLSLC, "-DFOG")
        self.write("one/a b/far.h", "// Edited.\n")
        self.assertIn("src/sub/../../a b/far.h has changed",
                      self.explain(*GLSLC, "-DFOG"))
        self.assertEqual(self.outcome(*GLSLC), "hits")
        self.assertEqual(self.outcome(*GLSLC, "-DFOG"), "misses")
        self.assertIn("argument: was not set, now -DRAIN=2",
                      self.explain(*GLSLC, "-DRAIN=2"))

    def test_a_header_that_newly_shadows_another_is_noticed(self):
        first = self.launch(*GLSLC)
        self.write("one/src/tint.h", "#define TINT vec4(0.25)\n")
        self.assertIn("src/tint.h is read, and was not", self.explain(*GLSLC))
        self.assertNotEqual(self.assert_as_alone(*GLSLC)[3], first)
        self.write("one/inc/tint.h", "#error nobody reads this\n")
        self.assertEqual(self.outcome(*GLSLC), "hits")

    def test_a_manifest_prewarms_what_a_build_asks_for(self):
        self.write("one/shaders.json", json.dumps({
            "compiler": "glslc", "arguments": "-O -I inc",
            "shaders": [{"path": "src/a.frag", "defines": {"Z": 1},
                         "permutations": {"FOG": [None, 1]}}]}))
        self.execute(COMMAND, "prewarm", "one/shaders.json")
        for defines in ["-DZ=1"], ["-DZ=1", "-DFOG=1"]:
            self.assertEqual(self.outcome(*GLSLC, "-O", *defines), "hits")

    def test_a_profile_of_the_library_asks_for_what_a_build_does(self):
        module = self.launch(*GLSLC, "-O", "-DFOG")["a.spv"]
        self.write("user.c", """
          #include <shadercache/shadercache.h>
          #include <stdio.h>
          int main(int count, char** words) {
            const char* arguments[] = {"-O", "-Ione/inc"};
            const char* defines[] = {"FOG"};
            shc_profile_desc desc = {sizeof(desc), .defines = defines,
                .define_count = 1, .compiler = words[1],
                .compiler_arguments = arguments, .compiler_argument_count = 2};
            shc_profile* profile;
            if (shc_profile_create(&desc, &profile) != SHC_OK) return 1;
            shc_source_desc file = {sizeof(file), "one/src/a.frag",
                                    .profile = profile};
            const shc_source* source;
            if (shc_source_read(&file, &source) != SHC_OK) return 2;
            return !fwrite(source->code, source->code_size, 1, stdout);
          }""")
        self.execute("cc", "user.c", f"-I{SOURCE}/client/include",
                     f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
                     "-lshadercache")
        identity = self.stats()["compilers"][0]["identity"]
        line = self.compile("bundle", self.execute("./a.out", identity))
        self.assertEqual(line["cache"], "hit")
        self.assertEqual((self.folder / "out.spv").read_bytes(), module)


class ProofTest(GlslTest):
    def test_the_compilers_own_optimiser_cannot_miscompile(self):
        self.write("one/src/a.frag", MISCOMPILED)
        plain = self.launch(*GLSLC)["a.spv"]
        own = self.assert_as_alone(*GLSLC, "-O", SHADERCACHE_EXACT="1")
        self.assertIn("skipped: unproved",
                      self.explain(*GLSLC, "-O", SHADERCACHE_EXACT="1"))
        (self.folder / "plain.spv").write_bytes(plain)
        for module, is_proved in ((self.launch(*GLSLC, "-O")["a.spv"], True),
                                  (own[3]["a.spv"], False)):
            (self.folder / "fast.spv").write_bytes(module)
            self.assertLess(len(module), len(plain))
            status = subprocess.run(
                [COMMAND, "verify", "plain.spv", "fast.spv"],
                cwd=self.folder, capture_output=True).returncode
            self.assertEqual(status == 0, is_proved)

    def test_a_pack_does_not_pass_the_compilers_own_output_as_proved(self):
        self.write("one/own.frag", """#version 450
          layout(location = 0) out vec4 colour;
          void main() { colour = vec4(1); }""")
        self.execute(COMMAND, "pack", "one/own.frag", "-o", "game.pack",
                     "--compiler=glslc",
                     "--compiler-argument=--target-env=opengl")
        [line] = self.command("pack", "--check", "game.pack")
        self.assertRegex(line["problem"],
                         "^not proved: .*as the compiler made it")

    def test_what_the_compiler_would_remove_is_removed(self):
        self.write("one/src/a.frag", WASTEFUL)
        for command, bindings in (((*GLSLC, "-O"), 1), ((*GLSLC, "-Os"), 1),
                                  ((*GLSLANG, "-Os"), 1), (GLSLC, 3)):
            with self.subTest(command):
                interface = self.assert_proved_with_same_interface(*command)
                self.assertEqual(len(interface["bindings"]), bindings)
        self.assertNotIn(b"colour", self.launch(*GLSLC, "-O")["a.spv"])

    def test_an_interface_that_needs_inexact_floats_is_unproved(self):
        self.write("one/src/a.frag", WASTEFUL.replace(
            "uv);", "uv) + dead * vec4(0);"))
        self.assert_as_alone(*GLSLC, "-O")
        self.assertIn("no proved module has the compiler's interface",
                      self.explain(*GLSLC, "-O"))

    def test_so_is_one_that_needs_a_float_function_folded(self):
        self.write("one/src/a.frag", """#version 450
            layout(binding = 0) uniform sampler2D never_reached;
            layout(location = 0) out vec4 colour;
            void main() {
              float angle = 0.1;
              colour = vec4(1);
              if (sin(angle) > 0.5) colour = texture(never_reached, vec2(0));
            }""")
        self.assert_as_alone(*GLSLC, "-O")

    def test_hlsl_is_legalized_by_the_pipeline(self):
        self.assert_proved_with_same_interface(
            "glslangValidator", "-V", "-D", "-e", "main", "-o", "a.spv",
            SOURCE / "client/examples/shaders/blur.frag.hlsl")


class ConfinementTest(GlslTest):
    def ask(self, arguments, files):
        """Sends a bundle that no launcher would, and returns the answer."""
        identity = self.stats()["compilers"][0]["identity"]
        return self.compile("bundle", "".join(
            [f"shadercache command 1\ncompiler {identity}\n"]
            + [f"argument {word}\n" for word in arguments]
            + [f"file {len(text)} {name}\n{text}\n"
               for name, text in files.items()]))

    def test_a_compiler_sees_only_its_bundle(self):
        outside = self.write("outside.h", "#error the secret\n")
        arguments = ["a.frag", "-o", "a.spv"]
        for path in outside, "../" * 40 + str(outside):
            answer = self.ask(arguments,
                              {"a.frag": HEAD + f'#include "{path}"\n'})
            self.assertIn("Cannot find or open", answer["error"])
        self.assertEqual(
            self.ask(arguments, {"a.frag": numbered_shader(1)})["verdict"],
            "verified")

    def test_no_argument_leads_out_of_the_bundle(self):
        written = self.folder / "written"
        for arguments in (["-o", written], ["-o", "../" * 40 + str(written)],
                          ["-o", "a", "-MD", "-MF", written],
                          ["-o", "a", "-I", self.folder]):
            answer = self.ask(["a.frag", *arguments],
                              {"a.frag": numbered_shader(1)})
            self.assertIn("malformed", answer["error"])
        self.assertFalse(written.exists())

    def test_the_daemon_refuses_to_start_with_a_broken_compiler(self):
        broken = self.write("dxc", "#!/bin/sh\necho no\n")
        broken.chmod(0o755)
        done = subprocess.run(
            [BUILD / "bin/shadercached", "--check-config", "--device=none",
             "--data", self.folder / "unused", "--compiler", broken],
            capture_output=True, text=True)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("did not print its version", done.stderr)


class FallbackTest(GlslTest):
    def patch_glslc(self, mark):
        """Makes a glslc whose version starts with that letter."""
        version = self.execute("glslc", "--version").split()[1]
        old = f"shaderc {version}".encode()
        copy = self.write("bin/glslc", "")
        with open(shutil.which("glslc"), "rb") as real:
            copy.write_bytes(real.read().replace(
                old, f"shaderc {mark}{version[1:]}".encode()))
        copy.chmod(0o755)
        return copy

    def test_a_script_runs_here_since_it_may_add_flags(self):
        script = self.write("bin/glslc", f"""#!/bin/sh
            exec {shutil.which("glslc")} -DFOG "$@" """)
        script.chmod(0o755)
        self.assert_as_alone(script, *GLSLC[1:], uncached="compiler_is_script")

    def use_own_daemon(self):
        self.write("config/shadercache/local.toml", 'device = "none"')
        del os.environ["SHADERCACHE_SERVER"]
        self.addCleanup(self.execute, COMMAND, "stop")

    def test_a_version_that_the_daemon_lacks_runs_here(self):
        self.assert_as_alone(self.patch_glslc("a"), *GLSLC[1:],
                             uncached="daemon_lacks_compiler")

    def test_an_outage_is_counted_once_the_daemon_is_back(self):
        alone = self.run_in("one", *GLSLC)
        self.daemon.send_signal(signal.SIGSTOP)
        self.assertEqual(self.run_in("one", COMMAND, *GLSLC), alone)
        self.daemon.send_signal(signal.SIGCONT)
        self.assertEqual(
            self.run_in("one", COMMAND, *GLSLC,
                        SHADERCACHE_SERVER=f"unix:{self.folder}/none"), alone)
        self.assertEqual(self.stats()["uncached_commands"],
                         {"daemon_timeout": 1, "daemon_unreachable": 1})

    def test_a_ninja_build_outlives_its_daemon(self):
        rules = ["rule glslc", "  depfile = $out.d",
                 f"  command = {COMMAND} glslc -MD $in -o $out"]
        for number in range(24):
            self.write(f"{number}.frag", numbered_shader(number))
            rules.append(f"build {number}.spv: glslc {number}.frag")
        self.write("build.ninja", "\n".join(rules) + "\n")
        ninja = self.start("ninja", "-j4", stdout=subprocess.DEVNULL)
        wait_for("a third", lambda: len(list(self.folder.glob("*.spv"))) >= 8)
        self.daemon.kill()
        self.assertEqual(ninja.wait(), 0)
        self.assertIn("no work to do", self.execute("ninja"))
        self.assertIn("daemon unreachable", subprocess.run(
            [COMMAND, "stats", "--timeout=0.1"], capture_output=True,
            text=True).stderr)

    def test_the_per_user_daemon_takes_each_compiler_it_is_asked_for(self):
        self.use_own_daemon()
        for mark in "ab":
            command = (self.patch_glslc(mark), *GLSLC[1:])
            self.assertEqual(self.launch(*command),
                             self.run_in("one", *command)[3])
        self.launch(*GLSLANG)
        copy = shutil.copy(command[0], self.folder / "one/glslc")
        self.launch(copy, *command[1:])
        stats = json.loads(self.execute(COMMAND, "stats", "--json"))
        self.assertRegex(stats["compilers"][1]["identity"], "^glslc b")
        self.assertEqual((stats["hits"], stats["uncached_commands"]), (1, {}))

    def test_compile_goes_on_with_the_per_user_daemon(self):
        self.use_own_daemon()
        self.daemon.kill()
        self.assertNotIn("verdict", self.compile("a.frag", numbered_shader(1)))
        self.assertEqual(
            self.compile("a.frag", numbered_shader(1),
                         "--fallback")["verdict"], "verified")


class CMakeTest(GlslTest):
    def test_add_shaders_follows_includes_and_packs_the_same_results(self):
        self.write("one/CMakeLists.txt", f"""
          cmake_minimum_required(VERSION 3.21)
          project(user NONE)
          add_executable(shadercache::command IMPORTED)
          set_target_properties(shadercache::command PROPERTIES
            IMPORTED_LOCATION {COMMAND})
          include({SOURCE}/deploy/package/shadercacheShaders.cmake)
          add_custom_target(game ALL)
          shadercache_add_shaders(game SOURCES src/a.frag PACK game.pack
            COMPILER glslc ARGUMENTS -O $<$<CONFIG:Debug>:-g>
            -I ${{PROJECT_SOURCE_DIR}}/inc)""")
        self.execute("cmake", "-S", "one", "-B", "b", "-G", "Ninja")
        modules = set()
        for tint in 1, 2:
            self.write("one/inc/tint.h", f"#define TINT vec4({tint})\n")
            self.execute("ninja", "-C", "b")
            result = self.folder / "b/shaders/src/a.frag.spv"
            modules.add(result.read_bytes())
        self.assertEqual(len(modules), 2)
        self.assertIn("no work to do", self.execute("ninja", "-C", "b"))
        self.assertEqual(list(self.stats()["commands"].values()), [2])
        self.assertEqual(self.command("pack", "--check", "b/game.pack"),
                         [{"name": "src/a.frag.spv"}])


if __name__ == "__main__":
    unittest.main()
