"""Runs clang-tidy on the build's sources, or on those below the given folders.

    /usr/bin/python3 test/tidy.py [FOLDER...]

Parsing headers is most of the cost, so the files of a unity batch are checked
as one. They are concatenated, not included, since some checks look only at the
main file. A batch that has passed is not checked again until its text, a
header, a flag, the settings or the tool changes.
"""

import bisect
import concurrent.futures
import dataclasses
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

TOOL = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME")
             or Path.home() / ".cache") / "shadercache-lint"
START = time.time()

# Clang does not know all of GCC's warnings, and faults std::stable_sort of
# GCC 12's library.
LENIENCY = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]

# readability-duplicate-include forgets what it has seen when a macro changes.
SEPARATOR = "#define NEXT_FILE\n#undef NEXT_FILE\n"

# This check of .clang-tidy reports every use of a file-local name. Only a use
# from another file of the batch is a fault.
LOCAL_NAME_CHECK = "custom-file-local-name"

DIAGNOSTIC = re.compile(r"^(?=(?:\S.*:\d+:\d+: )?(?:warning|error): )", re.M)


def portable(text: str) -> str:
    """Lets checkouts in different folders share the cache."""
    return text.replace(str(ROOT), "<root>")


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@functools.cache
def digest_of_file(name: str) -> str:
    try:
        return hashlib.sha256((ROOT / name).read_bytes()).hexdigest()
    except FileNotFoundError:
        return "missing"


@functools.cache
def digest_of_tools() -> str:
    version = subprocess.check_output([TOOL, "--version"], text=True)
    return digest(version, digest_of_file(".clang-tidy"),
                  digest_of_file(__file__))


@dataclasses.dataclass
class Batch:
    sources: list[Path]
    # The compiler and its flags.
    command: list[str]

    def __post_init__(self) -> None:
        self.text = ""
        self.lines_before: list[int] = []
        for source in self.sources:
            self.lines_before.append(self.text.count("\n"))
            self.text += source.read_text() + SEPARATOR

    def locate(self, line: int) -> tuple[Path, int]:
        """The source and its line, for a line of the concatenated text."""
        index = bisect.bisect_left(self.lines_before, line) - 1
        return self.sources[index], line - self.lines_before[index]


def batches() -> Iterator[Batch]:
    """Those of the Linux build, and for its other files the Windows one's."""
    linux = list(batches_of(BUILD))
    yield from linux
    seen = {source for batch in linux for source in batch.sources}
    if (BUILD / "windows/compile_commands.json").exists():
        for batch in batches_of(BUILD / "windows"):
            if sources := [each for each in batch.sources if each not in seen]:
                seen.update(sources)
                yield Batch(sources, batch.command)


def batches_of(build: Path) -> Iterator[Batch]:
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = [Path(entry["file"])]
        if sources[0].parent.name == "Unity":
            sources = [Path(name) for name in re.findall(
                r'^#include "(.*)"', sources[0].read_text(), re.M)]
        sources = [source.resolve() for source in sources]
        sources = [source for source in sources if source.is_relative_to(ROOT)
                   and not source.is_relative_to(BUILD.resolve())
                   and source.suffix in (".c", ".cc")]
        command = shlex.split(entry["command"])
        if sources:
            yield Batch(sources, command[:command.index("-o")] + LENIENCY)


def unused_using_declarations(source: Path) -> Iterator[str]:
    """misc-unused-using-decls would count a use in a later file."""
    text = source.read_text()
    for found in re.finditer(r"^using [\w:]*::(\w+);(?!.*NOLINT)", text, re.M):
        if not re.search(rf"(?<!::)\b{found[1]}\b", text[found.end():]):
            line = text.count("\n", 0, found.start()) + 1
            yield (f"{source}:{line}:1: error: using decl '{found[1]}' is "
                   "unused [misc-unused-using-decls]\n")


def findings(batch: Batch, main: Path, output: str) -> Iterator[str]:
    """The faults in clang-tidy's output, with their real files and lines."""
    place = re.compile(re.escape(str(main)) + r":(\d+)")
    for diagnostic in DIAGNOSTIC.split(output):
        files = {batch.locate(int(line))[0]
                 for line in place.findall(diagnostic)}
        if LOCAL_NAME_CHECK in diagnostic and len(files) < 2:
            continue
        yield place.sub(
            lambda found: "%s:%d" % batch.locate(int(found[1])), diagnostic)


def run_tidy(batch: Batch) -> tuple[str, list[str]]:
    """Returns the faults, and the headers that the batch includes."""
    with tempfile.TemporaryDirectory() as folder:
        main = Path(folder, "batch" + batch.sources[0].suffix)
        main.write_text(batch.text)
        rule = Path(folder, "batch.d")
        Path(folder, "compile_commands.json").write_text(json.dumps([{
            "directory": str(BUILD), "file": str(main),
            "arguments": [
                *batch.command, f"-Wp,-MD,{rule}",
                *(f"-iquote{source.parent}" for source in batch.sources),
                "-c", str(main)]}]))
        result = subprocess.run(
            [TOOL, "-p", folder, "--quiet", "--experimental-custom-checks",
             f"--config-file={ROOT / '.clang-tidy'}", main],
            capture_output=True, text=True)
        # The margin of an excerpt shows lines of the concatenated text.
        output = re.sub(r"^ +\d* \| ", "", result.stdout, flags=re.M)
        faults = "".join(findings(batch, main, output))
        if result.returncode != 0:
            return faults or f"{TOOL} failed:\n{result.stderr}", []
        words = shlex.split(rule.read_text().replace("\\\n", " "))[1:]
        return faults, [word.removeprefix(f"{ROOT}/") for word in words
                        if word != str(main)]


def check(batch: Batch) -> str:
    """Returns the faults, from the cache if it knows that there are none."""
    key = digest(digest_of_tools(), batch.text,
                 *(portable(str(source)) for source in batch.sources),
                 *map(portable, batch.command))
    # The text's last known headers, and an empty file for each state of its
    # headers in which it has passed.
    known_headers = CACHE / f"{key}.headers"

    def stamp(headers: list[str]) -> Path:
        return CACHE / digest(key, *headers, *map(digest_of_file, headers))

    if known_headers.exists():
        if stamp(known_headers.read_text().splitlines()).exists():
            return ""
    faults, headers = run_tidy(batch)
    faults += "".join(fault for source in batch.sources
                      for fault in unused_using_declarations(source)
                      if fault.partition(":1: ")[0] + ":" not in faults)
    # The tool may have seen another text of a header that has just changed.
    if not faults and all((ROOT / header).stat().st_mtime < START
                          for header in headers):
        known_headers.write_text("\n".join(headers))
        stamp(headers).touch()
    return faults


def main() -> int:
    folders = [Path(name).resolve() for name in sys.argv[1:]] or [ROOT]
    wanted = [batch for batch in batches() if any(
        source.is_relative_to(folder)
        for source in batch.sources for folder in folders)]
    if not wanted:
        sys.exit("The build has no source there.")
    wanted.sort(key=lambda batch: -len(batch.text))
    CACHE.mkdir(parents=True, exist_ok=True)
    failed = 0
    cores = len(os.sched_getaffinity(0))
    with concurrent.futures.ThreadPoolExecutor(cores) as pool:
        for faults in pool.map(check, wanted):
            print(faults, end="", flush=True)
            failed += bool(faults)
    print(f"clang-tidy found faults in {failed} of {len(wanted)} batches.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
