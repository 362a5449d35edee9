"""Plays games under the layer, on lavapipe and on AMD's GPUs through RADV."""

import json
import os
import subprocess
import tempfile
import tomllib

from programs import BUILD, SOURCE, ProgramsTest

GAME = [BUILD / "bin/pipeline-game", BUILD / "test/game/shaders"]


def radv(gpu):
    """The variables that make it the only GPU."""
    with open(SOURCE / ".tools/radv/env.toml", "rb") as file:
        return tomllib.load(file) | {"AMDGPU_GPU_ID": gpu}


def targets(*gpus, **more_variables):
    """A daemon's config, with a target that is named after each GPU."""
    return "".join(
        f'[[target]]\nname = "{gpu}"\n[target.env]\n' + "".join(
            f"{name} = {json.dumps(value)}\n"
            for name, value in (radv(gpu) | more_variables).items())
        for gpu in gpus)


class GamesTest(ProgramsTest):
    def start_farm(self, *gpus, flags=(), listen="127.0.0.1:0",
                   **more_variables):
        config = self.write("daemon.toml", targets(*gpus, **more_variables))
        self.start_daemon("--device", "none", "--config", config, *flags,
                          listen=listen)

    def environment(self, gpu, **settings):
        """That of a new tester. `gpu` is None for lavapipe. The names of
        the settings are in small letters, and lack SHADERCACHE_."""
        home = tempfile.mkdtemp(dir=self.folder)
        settings = {"layer": 1, "log": 1, "exit_wait_ms": 120000,
                    "fetch_wait_ms": 120000, "server": self.server} | settings
        return os.environ | {
            "HOME": home, "XDG_CACHE_HOME": home,
            "XDG_DATA_DIRS": f"{BUILD}/share:/usr/share",
            "MESA_SHADER_CACHE_DISABLE": "true",
        } | (radv(gpu) | {"VK_ADD_DRIVER_FILES": ""} if gpu else {}) | {
            f"SHADERCACHE_{name.upper()}": str(value)
            for name, value in settings.items()}

    def run_game(self, command, environment):
        done = subprocess.run(command, env=environment, cwd=self.folder,
                              capture_output=True, text=True)
        self.log = done.stderr
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertNotIn("Validation ", done.stdout + done.stderr)
        return done.stdout

    def play(self, gpu, *flags, **settings):
        """Returns how many pipelines it made, by their kind."""
        return json.loads(self.run_game(
            GAME + list(flags), self.environment(gpu, **settings)))["made"]

    def hits(self, gpu, *flags, **settings):
        return self.play(gpu, "--forbid-compiling", *flags,
                         **{"record": 0} | settings)

    def count_hits(self, command, gpu, variables, **settings):
        """Returns the hits and the misses of any program."""
        environment = self.environment(gpu, **settings) | variables
        self.run_game(command, environment | {
            "MESA_VK_WSI_DEBUG": "sw,linear",
            "VK_LAYER_PATH": f"{BUILD}/test/game",
            "VK_INSTANCE_LAYERS": "VK_LAYER_TEST_hit_counter"})
        return self.log.count("pipeline hit"), self.log.count("pipeline miss")

    def start_screen(self):
        """Returns the value for DISPLAY."""
        screen = self.start("Xvfb", "-displayfd", "1", "-nolisten", "tcp",
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.addCleanup(screen.wait)
        self.addCleanup(screen.terminate)
        return ":" + screen.stdout.readline().strip()

    def await_farm(self):
        """Returns the lines of `pipelines`, by target."""
        return {line["target"]: line
                for line in self.command("pipelines", "--wait")}
