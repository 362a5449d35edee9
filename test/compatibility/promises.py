"""Prints what programs may rely on, one fact a line.

A later version is compatible if it prints every line that an earlier one did.
    /usr/bin/python3 test/compatibility/promises.py SOURCE BUILD
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2

Facts = Iterator[str]


def output_of(*command: object) -> bytes:
    return subprocess.check_output([str(word) for word in command])


def facts_of_types(scope: str, messages: Any, enums: Any) -> Facts:
    kinds = descriptor_pb2.FieldDescriptorProto
    for enum in enums:
        for value in enum.value:
            yield f"enum {scope}.{enum.name} {value.name} = {value.number}"
    for message in messages:
        name = f"{scope}.{message.name}"
        for field in message.field:
            kind = field.type_name[1:] or kinds.Type.Name(field.type)[5:]
            if field.label == kinds.LABEL_REPEATED:
                kind = f"repeated {kind}"
            elif field.HasField("oneof_index"):
                kind = f"{message.oneof_decl[field.oneof_index].name}: {kind}"
            yield f"field {name} {field.name} = {field.number} {kind}"
        yield from facts_of_types(name, message.nested_type, message.enum_type)


def facts_of_protos(source: Path) -> Facts:
    root = source / "proto"
    paths = sorted(root.glob("shadercache/v1/*.proto"))
    files = descriptor_pb2.FileDescriptorSet.FromString(
        output_of("protoc", "-I", root, "-o", "/dev/stdout", *paths))
    for file in files.file:
        yield from facts_of_types(
            file.package, file.message_type, file.enum_type)
        for service in file.service:
            for rpc in service.method:
                asks = "stream " * rpc.client_streaming + rpc.input_type[1:]
                gives = "stream " * rpc.server_streaming + rpc.output_type[1:]
                yield (f"rpc {file.package}.{service.name}/{rpc.name}"
                       f"({asks}) returns ({gives})")


def facts_of_header(header: Path) -> Facts:
    code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    for macro in re.findall(r"^#define (SHC_(?!API)\w+ .+)", code, re.M):
        yield f"macro {macro.strip()}"
    code = " ".join(re.sub(r"^#.*", "", code, flags=re.M).split())
    for constant in re.findall(r"\bSHC_\w+ = [^,}]*[^,} ]", code):
        yield f"constant {constant}"
    # Their places and types settle their offsets.
    for name, members in re.findall(r"struct (\w+) \{(.*?);\s*\}", code):
        for place, member in enumerate(members.split(";")):
            yield f"member {name} {place} {member.strip()}"
    for callback in re.findall(r"typedef ([^;{]*\(\*[^;]*);", code):
        yield f"callback {callback}"
    for function in re.findall(r"(?:SHC_API|static inline) ([^;{]*\))", code):
        yield f"function {function}"


def facts_of_command(program: Path, *words: str) -> Facts:
    text = output_of(program, *words, "--help").decode()
    options, _, subcommands = text.partition("\nSubcommands:\n")
    command = " ".join([program.name, *words])
    yield f"command {command}"
    for names in re.findall(r"^ {2,4}(-\S+)", options, re.M):
        for flag in names.split(","):
            yield f"flag {command} {flag}"
    for name in re.findall(r"^ {2}(\w\S*)", subcommands, re.M):
        yield from facts_of_command(program, *words, name)


def facts(source: Path, build: Path) -> Facts:
    yield from facts_of_protos(source)
    for header in sorted(source.glob("client/include/shadercache/*.h")):
        yield from facts_of_header(header)
    for program in "shadercache", "shadercached":
        yield from facts_of_command(build / "bin" / program)


if __name__ == "__main__":
    print(*facts(Path(sys.argv[1]), Path(sys.argv[2])), sep="\n")
