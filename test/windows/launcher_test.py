"""The Windows launcher, against a Linux daemon that has the real glslc."""

import os
import shutil
import subprocess
import unittest

from programs import BUILD
from wine import WINDOWS, WineTest

SHADER = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "tint.h"
layout(location = 0) out vec4 colour;
void main() { colour = TINT; }
"""


class WindowsLauncherTest(WineTest):
    def windows(self, program, *arguments):
        return subprocess.run(["wine", program, *arguments], cwd=self.folder,
                              env=self.environment, capture_output=True)

    def test_it_shares_hits_with_linux_and_falls_back(self):
        self.start_daemon("--device=none", "--http=none", "--compiler",
                          shutil.which("glslc"))
        for checkout, line_end in ("linux", "\n"), ("Jeu été", "\r\n"):
            self.write(f"{checkout}/src/a.frag",
                       SHADER.replace("\n", line_end))
            self.write(f"{checkout}/inc/tint.h",
                       f"#extension GL_ours : warn{line_end}"
                       f"#define TINT vec4(1){line_end}")
        self.execute(BUILD / "bin/shadercache", "--server", self.server,
                     "glslc", "-O", "-Ilinux/inc", "linux/src/a.frag",
                     env=os.environ | {"XDG_CACHE_HOME": str(self.folder)})
        command = WINDOWS / "bin/shadercache.exe"
        for folder, program in (("links", command),
                                ("sdk", WINDOWS / "bin/stand-in.exe")):
            (self.folder / folder).mkdir()
            shutil.copy(program, self.folder / folder / "glslc.exe")
        drive = "Z:" + str(self.folder).replace("/", "\\")
        self.environment |= {
            "SHADERCACHE_SERVER": self.server,
            "GLSLC_VERSION": self.execute("glslc", "--version"),
            "WINEPATH": f"{drive}\\links;{drive}\\sdk"}

        (self.folder / "a.rsp").write_text(
            f'-O -I "{drive}\\Jeu été\\inc"\r\n"Jeu été\\src\\a.frag" -MD',
            encoding="utf-16")
        for words in [command, "GLSLC"], ["links/glslc.exe"]:
            done = self.windows(*words, "@a.rsp", "-o", ".\\w.spv")
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            header = f"{drive}\\Jeu été\\inc/tint.h"
            self.assertIn(f"{header}:1: warning", done.stderr.decode())
            self.assertEqual((self.folder / "w.spv.d").read_text(),
                             f".\\w.spv: Jeu été\\src\\a.frag {header}\n")
            self.assertEqual((self.folder / "w.spv").read_bytes(),
                             (self.folder / "a.spv").read_bytes())
        self.assertEqual(self.command("stats")[0]["hits"], 2)

        self.daemon.kill()
        words = ["Jeu été\\src\\a.frag", '-DTEXT="a b"', "-Ia b\\", "-DX=*"]
        done = self.windows(command, "sdk\\glslc.exe", *words)
        self.assertEqual((done.returncode, done.stdout.decode().splitlines()),
                         (3, words))


if __name__ == "__main__":
    unittest.main()
