"""The launcher in front of the DXC that SHADERCACHE_DXC_PROGRAM names."""

import os
import random
import unittest

from launcher import LauncherTest
from programs import wait_for

DXC = os.environ["SHADERCACHE_DXC_PROGRAM"]
SHADER = """#include "sub/near.hlsli"
#include <far.hlsli>
#if __has_include("optional.hlsli")
#include PICKED
#endif
Texture2D used : register(t0);
Texture2D unused : register(t1);
SamplerState bilinear : register(s2);
float4 Tap(Texture2D image, float2 uv) { return image.Sample(bilinear, uv); }
float4 main(float2 uv : TEXCOORD0, float2 dead : TEXCOORD1) : SV_Target {
  Tap(unused, dead);
  return Tap(used, uv) * Far();
}"""
COMPILE = (DXC, "-T", "ps_6_0", "src/a.hlsl", "/Iinc", '-DPICKED="p.hlsli"')


class DxcTest(LauncherTest):
    compilers = (DXC,)
    daemon_flags = ()

    def setUp(self):
        super().setUp()
        self.write("one/src/a.hlsl", SHADER)
        self.write("one/src/sub/near.hlsli", '#include "../../inc/far.hlsli"')
        self.write("one/inc/far.hlsli", "#ifndef FAR\n#define FAR\n"
                   "float Far() { return float2(2, 3); }\n#endif\n")
        self.write("one/src/optional.hlsli", "")
        self.write("one/inc/p.hlsli", "#warning picked\n")
        (self.folder / "one/pdb").mkdir()

    def test_dxil_and_its_further_files_are_the_compilers(self):
        for flags, files in (
                (["-Fo", "a.dxil", "-Fre", "a.refl", "-Fsh", "a.hash"], 3),
                (["/Foa.dxil", "-Zi", "-Fd", "pdb/", "-Qstrip_debug"], 2),
                (["-Fo", "a.dxil", "-Zs", "-Fd", "a.pdb"], 2),
                (["-Fh", "a.h", "-Vn", "kShader", "-Fe", "a.txt"], 2),
                (["-spirv", "-Fo", "a.spv", "-Fc", "a.txt"], 2)):
            with self.subTest(flags):
                status, _, _, made = self.assert_as_alone(*COMPILE, *flags)
                self.assertEqual((status, len(made)), (0, files))

    def test_a_pdb_too_large_for_a_message_is_downloaded(self):
        noise = random.Random(1).randbytes(1_500_000).hex()
        self.write("one/src/optional.hlsli", f"// {noise}\n")
        self.write("one/inc/p.hlsli", '#include "../src/optional.hlsli"\n')
        made = self.assert_as_alone(*COMPILE, "-Fo", "a.dxil", "-Zi", "-Fd",
                                    "a.pdb", "-Qstrip_debug")[3]
        self.assertGreater(len(made["a.pdb"]), 1 << 20)

    def test_dxil_is_smoke_tested(self):
        self.launch(*COMPILE, "-Fo", "a.dxil")
        self.assertEqual(wait_for("it", lambda: self.stats()["smoke_tests"]),
                         {"passed": 1})

    def test_spirv_is_proved_and_has_dxcs_interface(self):
        for flags, bindings in (([], 2), (["-O0"], 2),
                                (["-fspv-preserve-bindings"], 3)):
            with self.subTest(flags):
                interface = self.assert_proved_with_same_interface(
                    *COMPILE, "-spirv", "-Fo", "a.spv", *flags)
                self.assertEqual(len(interface["bindings"]), bindings)

    def test_what_only_its_optimiser_does_is_its_own_and_unproved(self):
        self.write("one/src/a.hlsl", """
          struct Material { Texture2D image; SamplerState filter; } material;
          float4 main(float2 uv : UV) : SV_Target {
            return material.image.Sample(material.filter, uv);
          }""")
        command = (*COMPILE, "-spirv", "-Fo", "a.spv")
        self.assertEqual(self.assert_as_alone(*command)[0], 0)
        self.assertIn("unproved", self.explain(*command))

    def test_a_depfile_and_another_library_are_left_to_this_machine(self):
        self.assert_as_alone(*COMPILE, "-MD", "-MF", "a.d",
                             uncached="not_a_compile")
        self.assert_as_alone(*COMPILE, "-Fo", "a.dxil", "-external", "a.so",
                             uncached="unsupported_argument")


if __name__ == "__main__":
    unittest.main()
