"""Runs the Windows build under Wine."""

import os
import subprocess

from programs import BUILD, ProgramsTest

WINDOWS = BUILD / "windows"


class WineTest(ProgramsTest):
    """Has a Wine prefix and a screen of its own, which Direct3D needs."""

    def setUp(self):
        super().setUp()
        screen = self.start("Xvfb", "-displayfd", "1", "-nolisten", "tcp",
                            stdout=subprocess.PIPE)
        self.addCleanup(screen.wait)
        self.addCleanup(screen.terminate)
        self.environment = os.environ | {
            "DISPLAY": ":" + screen.stdout.readline().strip(),
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(self.folder / "wine"),
            "WINEDEBUG": "-all",
            # Wine would offer to download these.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
            "WINE_D3D_CONFIG": "renderer=vulkan"}
        # Wine 8's Direct3D 12 needs descriptor indexing, which Debian 12's
        # lavapipe lacks.
        if newer := os.environ.get("VK_ADD_DRIVER_FILES"):
            self.environment |= {"VK_DRIVER_FILES": newer,
                                 "DRIVER_FILES": newer}
        self.environment.pop("SHADERCACHE_SERVER", None)
        (self.folder / "wine").mkdir()
        # Its helpers would hold the pipes of whichever command starts them.
        quiet = {"env": self.environment, "stdout": subprocess.DEVNULL,
                 "stderr": subprocess.DEVNULL}
        subprocess.run(["wineserver", "--persistent"], check=True, **quiet)
        self.addCleanup(subprocess.run, ["wineserver", "--wait"], **quiet)
        self.addCleanup(subprocess.run, ["wineserver", "--kill"], **quiet)
        subprocess.run(["wine", "wineboot"], check=True, **quiet)

    def wine(self, *command, **variables):
        return self.execute("wine", *command, timeout=600,
                            env=self.environment | variables)
