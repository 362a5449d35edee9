"""A 32-bit game gets the 32-bit layer, with Debian's loader and lavapipe."""

import os
import subprocess
import unittest

from programs import BUILD, SOURCE, ProgramsTest

I386 = SOURCE / ".tools/i386"


class Layer32Test(ProgramsTest):
    def test_it_swaps_shaders_from_a_small_cache_of_its_own(self):
        layer = BUILD / "lib32/libVkLayer_shadercache.so"
        self.assertLessEqual(layer.stat().st_size, 3_000_000)
        self.assertEqual(
            self.execute("nm", "-D", "--defined-only", "-j", layer),
            "vkNegotiateLoaderLayerInterfaceVersion\n")
        self.execute(
            "c++", "-m32", "-std=c++20", "-DVK_NO_PROTOTYPES", f"-I{SOURCE}",
            f"-I{SOURCE}/client/include", "/usr/include/volk.c",
            SOURCE / "test/client/layer_probe.cc",
            SOURCE / "test/support/plain_device.cc", "-o", "probe")
        self.word_writer()
        self.start_daemon()
        driver = self.write("driver.json", """{"file_format_version": "1.0.0",
"ICD": {"library_path": "libvulkan_lvp.so", "api_version": "1.3.0"}}""")
        environment = os.environ | {
            "LD_LIBRARY_PATH":
                f"{I386}/usr/lib/i386-linux-gnu:{I386}/lib/i386-linux-gnu",
            "VK_DRIVER_FILES": str(driver),
            "XDG_DATA_DIRS": str(BUILD / "share"),
            "SHADERCACHE_LAYER": "1", "SHADERCACHE_LOG": "1",
            "SHADERCACHE_SWAP": "1",
            "SHADERCACHE_EXIT_WAIT_MS": "120000",
            "SHADERCACHE_SERVER": self.server,
            "SHADERCACHE_LOCAL_CACHE": str(self.folder / "local")}
        for expected in "0 swapped, 1 missed", "1 swapped, 0 missed":
            run = subprocess.run(
                ["./probe", "module", "one.spv"], cwd=self.folder,
                env=environment, capture_output=True, text=True)
            self.assertEqual(run.stdout, "1\n", run.stderr)
            self.assertEqual(run.stderr.count(expected), 1, run.stderr)
        # Once swapped, and once plain.
        self.assertEqual(self.command("pipelines", "--wait")[0]["built"], 2)
        [segment] = self.folder.glob("local/32-bit/*/*.shaders")
        self.assertEqual(segment.stat().st_size, 1 << 20)


if __name__ == "__main__":
    unittest.main()
