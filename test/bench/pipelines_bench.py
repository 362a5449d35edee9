"""Times native pipelines, each figure beside its peer in the same run.

    PYTHONPATH=test/support test/bench/pipelines_bench.py Bench.PART

FOSSILIZE_REPLAY names that program, and SHADERCACHE_CAPTURES a folder of .foz
files. The parts are the methods of Bench.
"""

import json
import os
import pathlib
import re
import statistics
import subprocess
import threading
import time
import unittest

from games import GAME, GamesTest, radv

KINDS = ["--kinds", "compute,dynamic-rendering,render-pass,tessellation,mesh"]
CORES = str(len(os.sched_getaffinity(0)))


def memory_of(name):
    """The proportional set of all processes of that name, in MiB."""
    total = 0
    for folder in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            if (folder / "exe").readlink().name == name:
                total += sum(map(int, re.findall(
                    r"^Pss: +(\d+)", (folder / "smaps").read_text(), re.M)))
        except OSError:
            pass
    return total // 1024


def timed(work):
    start = time.monotonic()
    work()
    return time.monotonic() - start


def peaks_during(work, *names):
    done = threading.Event()
    peaks = [0] * len(names)

    def watch():
        while not done.wait(0.3):
            peaks[:] = map(max, peaks, map(memory_of, names))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return peaks


class Bench(GamesTest):
    server = "none"

    def capture(self, count):
        name = f"{count}.foz"
        self.hits("vangogh", *KINDS, "--count", str(count // 5), capture=name,
                  server="none")
        return name

    def replay(self, *arguments, cache="replayed"):
        """Into the driver's disk cache, which is how a game gains by it."""
        return subprocess.run(
            [os.environ["FOSSILIZE_REPLAY"], "--num-threads", CORES,
             *arguments], cwd=self.folder, check=True, text=True,
            capture_output=True, env=os.environ | radv("vangogh") | {
                "MESA_SHADER_CACHE_DIR": str(self.folder / cache),
                "MESA_SHADER_CACHE_MAX_SIZE": "10G"}).stderr

    def build(self, name, count):
        job = self.command("prewarm", "--only-pipelines", name)[-1]
        self.assertEqual(job["pipelines_built"], count)

    def seconds_of_game(self, environment, *flags):
        return json.loads(
            self.run_game(GAME + list(flags), environment))["seconds"]

    def beside_fossilize(self):
        self.start_farm("vangogh")
        for what, count in ("cold", 5000), ("1% new", 5050):
            name = self.capture(count)
            ours = timed(lambda: self.build(name, count))
            threads = timed(lambda: self.replay(name))
            processes = timed(
                lambda: self.replay("--progress", name, cache="other"))
            print(f"{what}: {ours:.2f} s; fossilize-replay {threads:.2f} s "
                  f"with threads and {processes:.2f} s with processes")
        start = self.seconds_of_game(
            self.environment("vangogh"), "--kinds", "compute")
        replaying = timed(lambda: self.replay(name, cache="tester"))
        print(f"a tester's start: {start:.3f} s, replaying {replaying:.2f} s;",
              self.log.strip().splitlines()[-1])

    def memory(self):
        self.start_farm("vangogh")
        for count in 5000, 50000:
            name = self.capture(count)
            print(f"{count}: builders, daemon and command in MiB:",
                  peaks_during(lambda: self.build(name, count),
                               "shadercache-pipeline-builder", "shadercached",
                               "shadercache"))
        for flags in [], ["--progress"]:
            print("5000: fossilize-replay", *flags, peaks_during(
                lambda: self.replay(*flags, "5000.foz", cache=str(flags)),
                "fossilize-replay"))

    def captures(self):
        self.start_farm("vangogh")
        totals = [0, 0]
        folder = pathlib.Path(os.environ["SHADERCACHE_CAPTURES"])
        for path in sorted(folder.resolve().glob("*.foz")):
            theirs = sum(map(int, re.findall(
                r"Playing back (\d+) \w+ pipelines", self.replay(path))))
            *failures, job = self.command("prewarm", "--only-pipelines", path)
            totals = totals[0] + job["pipelines_built"], totals[1] + theirs
            if failures or job["pipelines_built"] < theirs:
                print(path.name, job["pipelines_built"], theirs, failures)
        print("built: {}; fossilize-replay {}".format(*totals))

    def recording(self):
        self.start_farm()
        runs = [[self.seconds_of_game(self.environment("vangogh", layer=on),
                                      *KINDS, "--count", "40")
                 for on in (0, 1)] for _ in range(15)]
        ratio = statistics.median(on / off for off, on in runs)
        print(f"200 pipelines take {ratio:.3f} times as long under the layer;"
              f" the fastest runs {list(map(min, zip(*runs)))}")

    def own_device(self):
        """PIPELINES_FOZ is the game's, as `--count 40` on lavapipe."""
        self.start_daemon()
        self.command("prewarm", os.environ["PIPELINES_FOZ"])
        print(self.await_farm())
        for _ in range(3):
            cold, warm = (self.seconds_of_game(
                self.environment(None, layer=on)
                | {"__GL_SHADER_DISK_CACHE": "0"}, *KINDS, "--count", "40")
                for on in (0, 1))
            print(f"{cold:.3f} s cold, {warm:.4f} s: {cold / warm:.0f} times")

    def real_programs(self):
        self.start_farm("vangogh", "navi31", "polaris10")
        screen = {"DISPLAY": self.start_screen(), "LIBGL_KOPPER_DRI2": "1",
                  "MESA_LOADER_DRIVER_OVERRIDE": "zink"}
        for command in (
                ["vkcube", "--c", "2"],
                ["mpv", "--no-config", "--vo=gpu-next", "--gpu-api=vulkan",
                 "--gpu-sw=yes", "--profile=gpu-hq", "--frames=5",
                 "--dither-depth=8", "av://lavfi:testsrc"],
                ["glmark2", "--off-screen", "-s", "64x64", "-b",
                 ":duration=0.05"]):
            before = self.count_hits(command, "vangogh", screen, record=0)
            self.count_hits(command, "navi21", screen)
            self.await_farm()
            print(command[0], "hits and misses: no farm", before, {
                gpu: self.count_hits(command, gpu, screen, record=0)
                for gpu in ("vangogh", "navi31", "polaris10")})


if __name__ == "__main__":
    unittest.main()
