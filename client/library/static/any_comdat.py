"""Lets the linker keep any copy of a COMDAT section, whatever its size.

    any_comdat.py ARCHIVE

GCC asks that the copies of a type's name have one size, and pads them. Clang
does not pad, so GNU ld would warn of each one that both have made. No tool can
change that choice, so this edits the COFF objects of the archive in place.
"""

import mmap
import struct
import sys
from collections.abc import Iterator

AMD64 = 0x8664
SYMBOL_BYTES = 18
STATIC = 3
SELECT_ANY = 2
SELECT_SAME_SIZE = 3


def members(archive: mmap.mmap) -> Iterator[int]:
    """Where each member's contents start."""
    header = len("!<arch>\n")
    while header < len(archive):
        size = int(archive[header + 48:header + 58])
        yield header + 60
        header += 60 + size + size % 2


def selections(archive: mmap.mmap, start: int) -> Iterator[int]:
    """Where an object has the Selection of each section's definition."""
    machine, table, count = struct.unpack_from("<H6xII", archive, start)
    symbol = start + table
    end = symbol + count * SYMBOL_BYTES if machine == AMD64 else symbol
    while symbol < end:
        kind, storage, auxiliary = struct.unpack_from("<14xHBB", archive,
                                                      symbol)
        if (kind, storage, auxiliary) == (0, STATIC, 1):
            yield symbol + SYMBOL_BYTES + 14
        symbol += (1 + auxiliary) * SYMBOL_BYTES


def main() -> None:
    with open(sys.argv[1], "r+b") as file, \
            mmap.mmap(file.fileno(), 0) as archive:
        for start in members(archive):
            for place in selections(archive, start):
                if archive[place] == SELECT_SAME_SIZE:
                    archive[place] = SELECT_ANY


if __name__ == "__main__":
    main()
