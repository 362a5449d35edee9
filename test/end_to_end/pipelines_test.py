"""A game is played once, and the farm builds its pipelines for other GPUs."""

import json
import re
import shutil
import signal
import struct
import subprocess
import unittest

from games import GAME, GamesTest
from programs import BUILD, needs_newer_lavapipe, wait_for

GPUS = ["polaris10", "vangogh", "navi31"]
COMPUTE = ["--kinds", "compute"]
# Lavapipe has no module identifiers, and RADV asks to compile such a library
# even when the game's own cache has it.
LEFT_OUT = {"identifier", "ray-tracing-library"}


def entries_of(archive):
    """Yields the tag, the name and the payload of each."""
    data, at = archive.read_bytes(), 16
    while at < len(data):
        size, = struct.unpack_from("<I", data, at + 40)
        yield (int(data[at:at + 24], 16), data[at + 24:at + 40],
               data[at + 56:at + 56 + size])
        at += 56 + size


def write_archive(path, entries):
    path.write_bytes(b"\x81FOSSILIZEDB\0\0\0\6" + b"".join(
        b"%024x%s" % (tag, name)
        + struct.pack("<4I", len(payload), 1, 0, len(payload)) + payload
        for tag, name, payload in entries))


class FirstRunTest(GamesTest):
    def check_every_kind(self, **settings):
        self.start_farm(*GPUS)
        for gpu in GPUS:
            self.assertEqual(
                set(self.hits(gpu, **settings).values()), {0}, gpu)
        recorded = self.play(None, "--garbage", **settings)
        self.assertLessEqual(
            {"mesh", "ray-tracing-library", "fast-link"}, set(recorded))
        self.assertNotIn("not recorded", self.log)
        progress = self.await_farm()
        self.assertEqual(progress["navi31"]["failures"], [])
        for failure in progress["polaris10"]["failures"]:
            self.assertIn("the GPU lacks", failure["message"])
        for gpu in GPUS:
            made = self.hits(gpu, **settings)
            missed = {kind for kind in made if made[kind] == 0}
            self.assertLessEqual(missed, LEFT_OUT, gpu)
        self.assertLessEqual(set(recorded), set(made))

    @needs_newer_lavapipe
    def test_every_kind_hits_on_other_gpus(self):
        self.check_every_kind()
        self.assertIn("shaders: left alone", self.log)

    @needs_newer_lavapipe
    def test_every_kind_hits_with_swapped_shaders(self):
        self.check_every_kind(swap=1)
        self.assertRegex(self.log, r"shaders: \d\d swapped, 0 missed")
        self.assertEqual(self.hits("vangogh", *COMPUTE), {"compute": 1})

    def test_vkcube_hits_in_its_first_run(self):
        self.start_farm("vangogh")
        screen = {"DISPLAY": self.start_screen()}
        cube = ["vkcube", "--c", "2"]
        self.assertEqual(
            self.count_hits(cube, "vangogh", screen, record=0), (0, 1))
        self.run_game(cube, self.environment(None) | screen)
        self.await_farm()
        self.assertEqual(self.count_hits(cube, "vangogh", screen), (1, 0))

    def test_a_pipeline_is_made_by_its_module_identifier(self):
        self.start_farm("navi31")
        for swap in 0, 1:
            self.play("vangogh", "--kinds", "identifier", swap=swap)
            self.await_farm()
            self.assertEqual(
                self.hits("navi31", "--kinds", "identifier", swap=swap),
                {"identifier": 1})

    def test_the_features_of_the_device_are_kept(self):
        self.start_farm("vangogh")
        self.play(None, *COMPUTE, "--more-features")
        self.await_farm()
        self.assertEqual(self.hits("vangogh", *COMPUTE), {"compute": 0})
        self.assertEqual(
            self.hits("vangogh", *COMPUTE, "--more-features"), {"compute": 1})

    def test_a_driver_that_knows_the_game_by_name_is_served(self):
        self.start_farm("vangogh")
        programs = [[*COMPUTE, "--name", name] for name in ("DOOM", "editor")]
        for flags in programs:
            self.play(None, *flags, application="both")
        self.assertEqual(self.await_farm()["vangogh"]["built"], 2)
        for flags in programs:
            self.assertEqual(self.hits("vangogh", *flags, application="both"),
                             {"compute": 1})
        self.assertEqual(self.hits("vangogh", *COMPUTE), {"compute": 0})

    def test_an_engine_fetches_them_and_a_game_ships_them(self):
        self.start_farm("vangogh", "navi31")
        for first in "0", "1":
            self.play(None, *COMPUTE, "--first", first)
            self.await_farm()
        both = [*COMPUTE, "--count", "2"]
        self.assertEqual(self.hits("navi31", *both, "--library", layer=0),
                         {"compute": 2})
        self.assertEqual(self.command("pipelines", "--export", "cache"), [])
        self.command("pipelines", "--export", "cache", "--target", "navi31")
        self.assertEqual(
            self.hits("navi31", *both, "--cache", "cache", layer=0),
            {"compute": 2})

    def test_only_new_parts_are_downloaded_and_damage_is_mended(self):
        self.start_farm("vangogh")
        local = self.folder / "local"

        def bytes_at_hand(count):
            self.assertEqual(
                self.hits("vangogh", *COMPUTE, "--count", str(count),
                          local_cache=local), {"compute": count})
            found = re.search(r"\((\d+) from the local cache", self.log)
            return int(found[1]) if found else 0

        self.play(None, *COMPUTE)
        size = self.await_farm()["vangogh"]["bytes"]
        self.assertEqual(bytes_at_hand(1), 0)
        [part] = local.glob("pipelines/*/*.part")
        self.play(None, *COMPUTE, "--count", "2")
        total = self.await_farm()["vangogh"]["bytes"]
        self.assertEqual(bytes_at_hand(2), size)
        part.write_bytes(part.read_bytes()[:-1] + b"?")
        self.assertEqual(bytes_at_hand(2), total - size)
        self.daemon.kill()
        self.assertEqual(bytes_at_hand(2), total)


class NoHarmTest(GamesTest):
    def test_a_games_own_cache_hits_as_it_does_without_the_layer(self):
        self.start_farm("vangogh")
        self.play("vangogh", "--cache", "own", layer=0)
        shutil.copy(self.folder / "own", self.folder / "copy")
        without = self.hits("vangogh", "--cache", "copy", layer=0)
        self.assertGreater(sum(without.values()), 8)
        self.assertEqual(self.hits("vangogh", "--cache", "own"), without)

    def test_a_games_own_cache_is_seeded_within_its_own_calls(self):
        self.start_farm("vangogh", flags=["--max-driver-cache", "1MiB"])
        self.play(None, *COMPUTE)
        self.await_farm()
        for own in [], ["--cache", "own"]:
            self.assertEqual(
                self.hits("vangogh", *COMPUTE, "--allocator", *own,
                          publish=1), {"compute": 1})

    def test_the_validation_layer_has_no_message(self):
        self.start_farm("vangogh")
        kinds = ["--kinds", "compute,render-pass,dynamic-rendering,discard"]
        for own in [], ["--cache", "own"]:
            self.run_game(
                GAME + kinds + own, self.environment("vangogh")
                | {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
                   "VK_LOADER_DEBUG": "layer"})
            self.assertIn("VK_LAYER_KHRONOS_validation", self.log)
            self.await_farm()
        self.assertRegex(self.log, r"fetched \d+ bytes")

    @needs_newer_lavapipe
    def test_shader_objects_are_counted_and_named(self):
        self.start_farm("vangogh")
        self.run_game([BUILD / "bin/layer-probe", "shader-object",
                       self.word_writer()], self.environment(None))
        self.assertIn("1 not recorded (it is a shader object", self.log)
        [(cause, count)] = self.await_farm()["vangogh"]["unrecorded"].items()
        self.assertEqual((cause[:21], count), ("it is a shader object", 1))


class FaultTest(GamesTest):
    def restart(self, *gpus, **options):
        self.daemon.kill()
        self.daemon.wait()
        self.start_farm(*gpus, listen=self.server, **options)

    def kill_a_builder(self):
        """Returns whether there was one."""
        return subprocess.run([
            "pkill", "-KILL", "--newest", "--parent", str(self.daemon.pid),
            "shadercache-pip"]).returncode == 0

    def test_a_game_that_just_exits_loses_none(self):
        self.start_farm("vangogh")
        self.play(None, *COMPUTE, "--exit-abruptly")
        self.assertEqual(self.await_farm()["vangogh"]["built"], 1)

    def test_what_missed_the_daemon_is_sent_by_a_later_run(self):
        self.start_farm("vangogh")
        self.daemon.kill()
        local = self.folder / "local"
        for _ in range(2):
            self.play(None, *COMPUTE, "--count", "3", local_cache=local)
            self.assertIn("3 recorded, not yet sent (cannot reach", self.log)
        self.assertEqual(
            len({file.read_bytes() for file in local.rglob("*.recording")}),
            len(list(local.rglob("*.recording"))))
        self.restart("vangogh")
        self.play(None, "--count", "0", local_cache=local)
        self.assertEqual(self.await_farm()["vangogh"]["built"], 3)
        self.assertEqual(list(local.rglob("*.recording")), [])

    def test_what_the_daemon_refuses_waits_for_the_right_token(self):
        tokens = [self.execute(BUILD / "bin/shadercached", "--access",
                               "a.toml", "token", role, "--role", role).strip()
                  for role in ("read", "compile")]
        self.start_farm("vangogh", flags=["--access", "a.toml"])
        local = self.folder / "local"
        self.play(None, *COMPUTE, token=tokens[0], local_cache=local, log=0)
        self.assertEqual(self.log.count("refuses this game's pipelines"), 1)
        self.play(None, "--count", "0", token=tokens[1], local_cache=local)
        token = self.write("token", tokens[0])
        [line] = self.command("--token-file", token, "pipelines", "--wait")
        self.assertEqual(line["built"], 1)

    def test_a_frozen_daemon_does_not_keep_recordings_from_the_disk(self):
        self.start_farm("vangogh")
        self.daemon.send_signal(signal.SIGSTOP)
        local = self.folder / "local"
        self.start(*GAME, *COMPUTE, "--pause", stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE,
                   env=self.environment(None, local_cache=local))
        wait_for("the outbox", lambda: list(local.rglob("*.recording")))

    def test_a_running_game_sends_them_once_the_daemon_is_back(self):
        self.start_farm("vangogh")
        self.daemon.kill()
        game = self.start(*GAME, *COMPUTE, "--pause", stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE,
                          env=self.environment(None, local_cache="none"))
        game.stdout.readline()
        self.restart("vangogh")
        wait_for("the recording", self.await_farm)
        self.assertEqual(self.await_farm()["vangogh"]["built"], 1)

    def test_killing_a_builder_or_the_daemon_loses_none(self):
        many = [*COMPUTE, "--count", "300"]
        self.start_farm()
        self.play("navi31", *many)
        self.restart("vangogh")
        wait_for("a builder", self.kill_a_builder)
        wait_for("a part", lambda: self.command("pipelines")[0]["built"])
        wait_for("a builder", self.kill_a_builder)
        self.restart("vangogh")
        line = self.await_farm()["vangogh"]
        self.assertEqual((line["built"], line["failed"]), (300, 0))
        self.assertEqual(self.hits("vangogh", *many), {"compute": 300})

    def test_a_new_driver_rebuilds_them(self):
        self.start_farm("vangogh")
        self.play(None, *COMPUTE)
        self.await_farm()
        # This flag is part of the cache's UUID, like the driver's version.
        self.restart("vangogh", RADV_DEBUG="nonggc", RADV_PERFTEST="cswave32")
        self.await_farm()
        self.assertEqual(json.loads(self.run_game(
            GAME + COMPUTE + ["--forbid-compiling"],
            self.environment("vangogh")
            | {"RADV_DEBUG": "nonggc", "RADV_PERFTEST": "cswave32"}))["made"],
            {"compute": 1})

    def test_a_target_that_cannot_be_loaded_says_why(self):
        self.start_farm("vangogh", VK_DRIVER_FILES="absent.json")
        self.play(None, *COMPUTE)
        line = self.await_farm()["vangogh"]
        self.assertEqual((line["failed"], line["error"]),
                         (1, "the Vulkan loader finds no driver"))


class CaptureTest(GamesTest):
    def capture(self, *flags):
        self.server = "none"
        self.play(None, *flags, capture="game.foz")
        return self.folder / "game.foz"

    @needs_newer_lavapipe
    def test_prewarm_builds_a_capture_once(self):
        archive = self.capture("--more-features")
        size = archive.stat().st_size
        self.assertEqual(self.capture("--more-features").stat().st_size, size)
        count = sum(tag in (6, 7, 9) for tag, _, _ in entries_of(archive))
        self.start_farm("navi31")
        dry = subprocess.run(
            [self.programs / "shadercache", "--server", self.server,
             "prewarm", archive, "--dry-run"], capture_output=True, text=True)
        self.assertIn(f"also hold {count} pipelines", dry.stderr)
        self.assertEqual(self.command("list", "pipelines"), [])
        for flags in ["--only-pipelines"], []:
            job = self.command("prewarm", archive, *flags)[-1]
            self.assertEqual(
                (job["pipelines_built"], job["pipelines_failed"],
                 job["shaders"]), (count, 0, 0 if flags else 10))
        made = self.hits("navi31", "--more-features", record=1)
        self.assertLessEqual({kind for kind in made if not made[kind]},
                             LEFT_OUT)

    def test_a_capture_keeps_each_pipelines_features(self):
        runs = [COMPUTE, COMPUTE + ["--count", "2", "--more-features"]]
        for flags in runs:
            archive = self.capture(*flags)
        self.start_farm("vangogh")
        job = self.command("prewarm", archive)[-1]
        self.assertEqual(job["pipelines_built"], 3)
        self.assertEqual([self.hits("vangogh", *flags) for flags in runs],
                         [{"compute": 1}, {"compute": 2}])

    def test_a_capture_adds_to_a_cut_off_archive_and_to_no_other_file(self):
        archive = self.capture(*COMPUTE)
        whole = archive.read_bytes()
        archive.write_bytes(whole[:-5])
        self.assertEqual(self.capture(*COMPUTE).read_bytes(), whole)
        archive.write_text("notes")
        self.assertEqual(self.capture(*COMPUTE).read_text(), "notes")
        self.assertIn("cannot capture into game.foz", self.log)

    def test_a_bad_pipeline_fails_alone_with_its_cause(self):
        entries = list(entries_of(self.capture(
            "--kinds", "dynamic-rendering,compute")))
        made = list(entries)
        faults = {
            "has no entry point other": (7, b'"main"', b'"other"'),
            "which the capture lacks": (
                7, b'"layout":"', b'"layout":"1","":"'),
            "is not a number": (7, b'"flags":0', b'"flags":"x"'),
            "outside its data": (7, b'"offset":0', b'"offset":400'),
            "the driver ": (6, b'"rasterizationState"', b'"lost"')}
        for number, (tag, old, new) in enumerate(faults.values(), 1):
            [(name, payload)] = [each[1:] for each in made
                                 if each[0] == tag]
            other = b"%016x" % number
            entries.append(
                (tag, other, payload.replace(name, other).replace(old, new)))
        write_archive(self.folder / "bad.foz", reversed(entries))
        self.start_farm("vangogh")
        *failures, job = self.command("prewarm", "bad.foz")
        self.assertEqual((job["pipelines_built"], job["pipelines_failed"]),
                         (2, len(faults)))
        failures.sort(key=lambda line: line["pipeline"][-1])
        for cause, failure in zip(faults, failures, strict=True):
            self.assertIn(cause, failure["error"])
        self.assertEqual(
            set(self.hits("vangogh", "--kinds",
                          "dynamic-rendering,compute").values()), {1})

    def test_fossilizes_other_files_are_no_damage(self):
        entries = list(entries_of(self.capture(*COMPUTE)))
        for name, payload in ("whitelist", b""), ("last-use", b"12345678"):
            write_archive(self.folder / f"{name}.foz",
                          [(tag, hash, payload) for tag, hash, _ in entries])
        write_archive(self.folder / "modules.foz",
                      [each for each in entries if each[0] == 4])
        write_archive(self.folder / "game.foz",
                      [each for each in entries if each[0] != 4])
        self.start_farm("vangogh")
        [job] = self.command("prewarm", *sorted(self.folder.glob("*.foz")))
        self.assertEqual(
            (job["failed"], job["pipelines_built"], job["pipelines_failed"]),
            (0, 1, 0))


if __name__ == "__main__":
    unittest.main()
