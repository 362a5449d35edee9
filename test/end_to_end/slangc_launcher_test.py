"""The launcher before the slangc that SHADERCACHE_SLANGC_PROGRAM names."""

import os
import unittest

from launcher import LauncherTest

SLANGC = os.environ["SHADERCACHE_SLANGC_PROGRAM"]
COMPILE = (SLANGC, "src/a.slang", "-I", "inc", "-target", "spirv", "-entry",
           "main", "-stage", "fragment", "-o", "a.spv")


class SlangTest(LauncherTest):
    compilers = (SLANGC,)

    def setUp(self):
        super().setUp()
        self.write("one/src/a.slang", """import light_model;
          Sampler2D used;
          Sampler2D unused;
          float4 main(float2 uv : UV) : SV_Target {
            return used.Sample(uv) * gain();
          }""")
        self.write("one/inc/light-model.slang", "float gain() { return 2; }")

    def test_spirv_is_proved_and_has_slangs_interface(self):
        self.assert_proved_with_same_interface(*COMPILE)

    def test_exact_output_is_the_compilers(self):
        self.assert_as_alone(*COMPILE, SHADERCACHE_EXACT="1")

    def test_an_imported_module_counts_in_the_key(self):
        self.launch(*COMPILE)
        self.assertEqual(self.outcome(*COMPILE), "hits")
        self.write("one/inc/light-model.slang", "float gain() { return 3; }")
        self.assertEqual(self.outcome(*COMPILE), "misses")


if __name__ == "__main__":
    unittest.main()
