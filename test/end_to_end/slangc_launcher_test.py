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

    def test_the_depfile_is_the_compilers(self):
        self.write("one/inc/light-model.slang", """#include "../src/z z.h"
          #include "gain.h"
          #include "../inc/gain.h"
          """)
        self.write("one/src/z z.h", "#warning it is read")
        self.write("one/inc/gain.h",
                   "#pragma once\nfloat gain() { return 2; }")
        self.assert_as_alone(*COMPILE, "-depfile", "a.d",
                             SHADERCACHE_EXACT="1")

    def test_messages_name_files_as_the_compiler_does(self):
        self.write("one/b.slang", """#include "h.h"
          #include "./y.h"
          import near;
          import far;
          #warning input
          float4 main() : SV_Target { return 1; }""")
        self.write("one/inc/h.h", '#include "../src/z.h"\n#warning h')
        for name in "y.h", "near.slang", "src/z.h", "inc/far.slang":
            self.write("one/" + name, "#warning here")
        for lead in "", "./", "../one/", "src/../", f"{self.folder}/one/":
            with self.subTest(lead):
                self.assert_as_alone(
                    SLANGC, lead + "b.slang", "-I", lead + "inc", *COMPILE[4:],
                    SHADERCACHE_EXACT="1")

    def test_a_file_that_names_itself_gets_the_compilers_name(self):
        self.write("one/inc/light-model.slang",
                   "float gain() { return getStringHash(__FILE__); }")
        self.assert_as_alone(*COMPILE, SHADERCACHE_EXACT="1")

    def test_debug_information_has_no_path_of_the_daemons(self):
        module = self.launch(*COMPILE, "-g")["a.spv"]
        self.assertIn("verified", self.explain(*COMPILE, "-g"))
        for path in b"src/a.slang", b"inc/light-model.slang":
            self.assertIn(b"\0" + path + b"\0", module)
        self.assertNotIn(os.path.dirname(SLANGC).encode(), module)
        self.assert_as_alone(*COMPILE, "-g", SHADERCACHE_EXACT="1",
                             uncached="unsupported_path")

    def test_an_imported_module_counts_in_the_key(self):
        self.launch(*COMPILE)
        self.assertEqual(self.outcome(*COMPILE), "hits")
        self.write("one/inc/light-model.slang", "float gain() { return 3; }")
        self.assertEqual(self.outcome(*COMPILE), "misses")


if __name__ == "__main__":
    unittest.main()
