"""Limits, far above real files, that turn a runaway input into a quick refusal."""

import mmap
from typing import TypeAlias

from crowdframe.errors import InputError

Bytes: TypeAlias = bytes | mmap.mmap

MIB = 1 << 20
MAX_LINE_BYTES = 32 * MIB
MAX_JSON_DEPTH = 100
MAX_SHEET_CELLS = 50_000_000
MAX_ARCHIVE_DEPTH = 3
MAX_UNPACK_RATIO = 200
ALWAYS_UNPACKED = 128 * MIB
NEVER_UNPACKED = 16 * 1024 * MIB


def check_line_lengths(data: Bytes, name: str) -> None:
    """Raise if a line is too long. Looks at a few bytes in every ``MAX_LINE_BYTES``."""
    start = 0
    while len(data) - start > MAX_LINE_BYTES:
        stop = start + MAX_LINE_BYTES + 1
        end = data.rfind(b"\n", start, stop)
        end = end if end >= 0 else data.rfind(b"\r", start, stop)
        if end < 0:
            line = data[:start].count(b"\n") + 1
            raise InputError(
                f"{name}, line {line}, is longer than the limit of {MAX_LINE_BYTES // MIB} MiB. "
                "Check that this is the right file, with one record a line."
            )
        start = end + 1


class UnpackBudget:
    """How much one file, with all archives inside it, may still unpack to."""

    def __init__(self, packed_size: int) -> None:
        self.limit = min(max(ALWAYS_UNPACKED, MAX_UNPACK_RATIO * packed_size), NEVER_UNPACKED)
        self.spent = 0

    def spend(self, size: int, name: str) -> None:
        self.spent += size
        if self.spent > self.limit:
            raise InputError(
                f"{name} unpacks to more than {self.limit // MIB:,} MiB, the limit for a file of "
                "its size. If you trust it, unpack it yourself and pass the result."
            )
