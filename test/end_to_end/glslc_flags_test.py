"""`compile` takes glslc's flags, and GLSL that only a newer glslc knows."""

import struct
import unittest

from launcher import COMMAND, LauncherTest
from programs import SOURCE

SHADER = """#version 450
#include "tint.h"
layout(location = 0) out vec4 colour;
void main() { colour = TINT * __VERSION__; }
"""
SAMPLED = """Texture2D image : register(t3);
SamplerState bilinear : register(s4);
float4 main(float2 uv : UV) : SV_Target { return image.Sample(bilinear, uv); }
"""
TOO_NEW = """#version 450
#extension GL_EXT_expect_assume : require
#include <once.h>
#include "../inc/once.h"
layout(location = 0) flat in int n;
layout(location = 0) out int result;
void main() { result = expectEXT(n, 1) * Gain(); }
"""


class FlagsTest(LauncherTest):
    def setUp(self):
        super().setUp()
        self.write("one/src/a.frag", SHADER)
        self.write("one/src/tint.h", "#define TINT vec4(1)\n")

    def printed(self, *flags):
        status, out, err, _ = self.run_in("one", COMMAND, "compile", *flags)
        self.assertEqual(status, 0, err)
        return out.decode()

    def test_outputs_are_named_as_glslc_names_them(self):
        for flags in [], ["-c"], ["-S"], ["-c", "-MD"]:
            self.assertEqual(
                self.launch("compile", "src/a.frag", *flags).keys(),
                self.run_in("one", "glslc", "src/a.frag", *flags)[3].keys())

    def test_text_forms_hold_the_module(self):
        module = self.launch("compile", "src/a.frag")["a.spv"]
        words = [f"0x{word:08x}" for word, in struct.iter_unpack("<I", module)]
        lines = ",\n".join(",".join(words[at:at + 4])
                           for at in range(0, len(words), 4))
        for form, text in ("num", lines), ("c", "{" + lines + "}"):
            self.assertEqual(self.printed("src/a.frag", f"-mfmt={form}",
                                          "-o", "-"), text + "\n")
        (self.folder / "a.spv").write_bytes(module)
        self.assertEqual(self.printed("src/a.frag", "-S", "-o", "-"),
                         self.execute("/usr/bin/spirv-dis", "a.spv"))

    def test_preprocessed_source_compiles_to_the_same(self):
        self.write("one/b.frag", self.printed("src/a.frag", "-E"))
        self.assertEqual(self.launch("compile", "b.frag"),
                         self.launch("compile", "src/a.frag"))

    def test_rules_for_make(self):
        rule = "a.frag.spv: src/a.frag src/tint.h\n"
        self.assertEqual(self.printed("src/a.frag", "-M"), rule)
        self.assertEqual(self.printed("src/a.frag", "-MM", "-MP"),
                         rule + "src/tint.h:\n")

    def test_versions_of_the_language_and_of_spirv(self):
        text = self.printed("src/a.frag", "-S", "-o", "-", "-std=460core",
                            "--target-env=vulkan1.1", "--target-spv=spv1.4")
        self.assertIn("; Version: 1.4", text)
        self.assertIn("OpConstant %float 460", text)
        self.assertEqual(self.run_in("one", COMMAND, "compile", "src/a.frag",
                                     "-std=c99")[0], 2)

    def test_debug_information_names_includes_by_their_paths(self):
        self.assertIn(b"src/tint.h",
                      self.launch("compile", "src/a.frag", "-g")["a.spv"])

    def test_registers_are_placed_and_combined_as_by_glslc(self):
        self.write("one/a.hlsl", SAMPLED)
        for flags in (["-fresource-set-binding", "frag", "t3", "1", "7",
                       "s4", "2", "8"], ["-fauto-combined-image-sampler"]):
            flags = ["-fshader-stage=frag", *flags, "-c", "a.hlsl"]
            ours = self.launch("compile", *flags)["a.spv"]
            theirs = self.run_in("one", "glslc", *flags)[3]["a.spv"]
            self.assertEqual(self.interface(ours)["bindings"],
                             self.interface(theirs)["bindings"])


@unittest.skipUnless((SOURCE / ".tools/glslc/complete").exists(),
                     "it needs the glslc that set-up installs with micromamba")
class NewerGlslcTest(LauncherTest):
    """Its daemon finds the glslc that set-up has installed."""

    daemon_flags = ("--device=none", "--find-toolchain")

    def test_it_takes_what_is_too_new_for_the_built_in_glslang(self):
        self.write("inc/once.h", "#pragma once\nint Gain() { return GAIN; }")
        line = self.compile("src/a.frag", TOO_NEW, "-Iinc", "-DGAIN=2",
                            "--details")
        self.assertIn("glslc", line["report"]["front_end"])
        self.assertIn("inc/once.h:2: error: 'GAIN'",
                      self.compile("src/a.frag", TOO_NEW, "-Iinc")["error"])


if __name__ == "__main__":
    unittest.main()
