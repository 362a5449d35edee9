"""Runs real compilers alone and through the launcher."""

import os
import shutil
import subprocess
from unittest import mock

from programs import BUILD, ProgramsTest

COMMAND = BUILD / "bin/shadercache"


class LauncherTest(ProgramsTest):
    """Has a daemon with `compilers`, and a checkout in the folder "one"."""

    compilers = ()
    daemon_flags = ("--device", "none")

    def setUp(self):
        super().setUp()
        flags = [f"--compiler={shutil.which(each)}" for each in self.compilers]
        self.start_daemon("--http=127.0.0.1:0", *flags, *self.daemon_flags)
        self.enterContext(mock.patch.dict(os.environ, {
            "SHADERCACHE_SERVER": self.server,
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "XDG_CONFIG_HOME": str(self.folder / "config")}))
        (self.folder / "one").mkdir()

    def run_in(self, checkout, *command, **variables):
        """Returns its status, what it printed, and the files that it made."""
        folder = self.folder / checkout
        before = set(folder.rglob("*"))
        done = subprocess.run(command, capture_output=True, cwd=folder,
                              env=os.environ | variables, timeout=300)
        made = {}
        for path in set(folder.rglob("*")) - before:
            made[str(path.relative_to(folder))] = path.read_bytes()
            path.unlink()
        return done.returncode, done.stdout, done.stderr, made

    def launch(self, *command, checkout="one", **variables):
        """Returns the files that it made, and fails the test if it fails."""
        status, out, err, made = self.run_in(checkout, COMMAND, *command,
                                             **variables)
        self.assertEqual(status, 0, out + err)
        return made

    def stats(self):
        return self.command("stats")[0]

    def outcome(self, *command, **options):
        """Returns "hits", "misses" or the reason why it was not cached."""
        def counts():
            stats = self.stats()
            return stats["uncached_commands"] | {
                name: stats[name] for name in ("hits", "misses")}

        before = counts()
        self.run_in(options.pop("checkout", "one"), COMMAND, *command,
                    **options)
        return " ".join(name for name, count in counts().items()
                        if count > before.get(name, 0))

    def assert_as_alone(self, *command, uncached=None, **variables):
        """Both a miss and a hit give just what the compiler gives."""
        alone = self.run_in("one", *command)
        before = self.stats()["uncached_commands"]
        for _ in range(2):
            self.assertEqual(
                self.run_in("one", COMMAND, *command, **variables), alone)
        if uncached:
            before[uncached] = before.get(uncached, 0) + 2
        self.assertEqual(self.stats()["uncached_commands"], before)
        return alone

    def explain(self, *command, **variables):
        return self.run_in("one", COMMAND, "explain", *command,
                           **variables)[1].decode()

    def interface(self, module):
        """Its reflection, without names."""
        def unnamed(value):
            if isinstance(value, list):
                return [unnamed(each) for each in value]
            if not isinstance(value, dict):
                return value
            return {key: unnamed(each) for key, each in value.items()
                    if key != "name"}

        (self.folder / "module.spv").write_bytes(module)
        return unnamed(self.command("compile", "module.spv", "-O0", "-o",
                                    os.devnull, "--details")[0]["reflection"])

    def assert_proved_with_same_interface(self, *command, output="a.spv"):
        ours = self.launch(*command)[output]
        self.assertIn("verified", self.explain(*command))
        interface = self.interface(self.run_in("one", *command)[3][output])
        self.assertEqual(self.interface(ours), interface)
        return interface
