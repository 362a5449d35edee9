"""The real programs, for the tests that are written in Python."""

import json
import os
import pathlib
import subprocess
import tempfile
import time
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("SHADERCACHE_BUILD", SOURCE / "build"))

needs_newer_lavapipe = unittest.skipUnless(
    "VK_ADD_DRIVER_FILES" in os.environ,
    "it needs the lavapipe that set-up installs with micromamba")

# spirv-opt turns the division into a product, and some pixels change.
MISCOMPILED = """#version 450
layout(location = 0) out vec4 colour;
void main() {
  uint n = uint(gl_FragCoord.x) + 32u * uint(gl_FragCoord.y);
  uint band = n / 48u;
  colour = vec4(float(-band & 7u) / 7.0);
}"""

# For layer-probe, which then prints 1.
WORD_WRITER = """#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Word { uint value; };
layout(push_constant) uniform Push { Word word; };
void main() { uint one = 1; word.value = one; }"""


def numbered_shader(number):
    return f"""#version 450
layout(set = 1, binding = 2) uniform sampler2D albedo;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {{ colour = texture(albedo, uv) + {number}.0; }}"""


def wait_for(what, condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.05)
    return value


class ProgramsTest(unittest.TestCase):
    """Has a folder of its own, and ends what it starts."""

    def setUp(self):
        self.folder = pathlib.Path(
            self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def execute(self, *command, **options):
        """Returns what it printed, and fails the test if it fails."""
        done = subprocess.run(command, capture_output=True, text=True,
                              cwd=self.folder, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def start(self, *command, **options):
        process = self.enterContext(
            subprocess.Popen(command, text=True, cwd=self.folder, **options))
        self.addCleanup(process.kill)
        return process

    def start_daemon(self, *flags, programs=BUILD / "bin",
                     listen="127.0.0.1:0", **options):
        self.programs = programs
        self.daemon = self.start(
            programs / "shadercached", "--data", "data", "--listen",
            listen, *flags, stdout=subprocess.PIPE, **options)
        _, grpc, http = self.daemon.stdout.readline().split()
        self.server = grpc.removeprefix("grpc=")
        self.http = http.removeprefix("http=")

    def command(self, *arguments):
        """Returns its lines of JSON, whatever its exit status."""
        done = subprocess.run(
            [self.programs / "shadercache", "--server", self.server,
             *arguments, "--json"],
            stdout=subprocess.PIPE, text=True, cwd=self.folder)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def word_writer(self):
        """Returns the path of a module for layer-probe."""
        self.execute("glslangValidator", "--target-env", "vulkan1.2",
                     self.write("one.comp", WORD_WRITER), "-o", "one.spv")
        return self.folder / "one.spv"

    def compile(self, name, text, *flags):
        self.write(name, text)
        return self.command("compile", name, "-o", "out.spv", *flags)[0]
