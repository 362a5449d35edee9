"""The .deb, unpacked, under the tools that check each of its parts."""

import gzip
import pathlib
import subprocess
import tempfile
import tomllib
import unittest

from programs import SOURCE, ProgramsTest


class DebianPackageTest(ProgramsTest):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.package = subprocess.check_output(
            [SOURCE / "deploy/debian/build.sh", folder], text=True).strip()
        cls.root = pathlib.Path(folder) / "root"
        subprocess.check_call(["dpkg", "-x", cls.package, cls.root])

    def test_lintian_has_no_error_or_warning(self):
        self.execute("lintian", "--fail-on", "error,warning", self.package)

    def test_the_main_job_runs_from_it(self):
        self.execute(SOURCE / "test/deploy/main_job.sh", self.root / "usr")

    def test_its_settings_are_sound(self):
        settings = self.root / "etc/shadercache/shadercached.toml"
        self.assertEqual(tomllib.loads(settings.read_text())["data"],
                         "/var/lib/shadercache")
        # Only root may make that folder.
        self.execute(self.root / "usr/bin/shadercached", "--check-config",
                     "--config", settings, "--data", self.root / "store")

    def test_systemd_finds_the_unit_sound_and_hardened(self):
        text = (self.root / "lib/systemd/system/shadercached.service")
        unit = self.write("shadercached.service", text.read_text().replace(
            "=/usr/bin", f"={self.root}/usr/bin"))
        complaints = self.execute(
            "sh", "-c", 'systemd-analyze verify --man=no "$0" 2>&1', unit)
        self.assertNotIn("shadercached", complaints)
        # An exposure of at most 2.5 out of 10.
        self.execute("systemd-analyze", "security", "--offline=true",
                     "--threshold=25", unit)

    def test_each_command_has_a_manual_page_with_its_options(self):
        for page, option in (("man1/shadercache-compile.1", "verify"),
                             ("man1/shadercache-doctor.1", "toolchain"),
                             ("man8/shadercached.8", "insecure"),
                             ("man8/shadercached-token.8", "role")):
            with gzip.open(self.root / f"usr/share/man/{page}.gz") as text:
                self.assertIn(rf"\-\-{option}", text.read().decode())

    def complete(self, line):
        script = self.root / "usr/share/bash-completion/completions"
        return self.execute("bash", "-c", """
            source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _shadercache "$1"; echo "${COMPREPLY[@]}" """,
                            script / "shadercache",
                            *f"{self.root}/usr/bin/{line}".split(" ")).split()

    def test_bash_completes_commands_options_and_choices(self):
        for line, words in {
            "shadercache p": ["pack", "prewarm", "pin", "purge", "pipelines"],
            "shadercache --server x compile a --veri": ["--verify"],
            "shadercache compile --verify r": ["required"],
            "shadercache compile -o ": [],
            "shadercached --log-format ": ["text", "json"],
            "shadercached token a --role c": ["compile"],
            "shadercache purge --ol": ["--older-than"],
            "shadercache compile --level = s": ["size"],
        }.items():
            self.assertEqual(self.complete(line), words, line)


if __name__ == "__main__":
    unittest.main()
