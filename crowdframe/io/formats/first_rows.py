"""The first rows of a text file or a worksheet, among which its header is."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from crowdframe.io.formats.raw_table import named_width

Rows: TypeAlias = Sequence[Sequence[str]]
"""A file's first rows, without the empty ones and with the padding off their cells."""

N_HEAD_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """The columns' names, and which row is the first of the data."""

    header: Sequence[str]
    first_row: int
    header_row: int | None = None
    n_optional: int = 0
    """How many of the last columns a row may lack."""


class HeaderRules(Protocol):
    """What a format asks of its caller, who knows which columns to expect."""

    def header_row(self, rows: Rows) -> int | None: ...
    def layout(self, rows: Rows, name: str, *, ceka: bool = False) -> Layout: ...
    def likely_sheets(self, sheets: Mapping[str, Rows]) -> list[str]: ...


def usual_width(rows: Rows) -> int:
    """Give the commonest number of cells in a row, not counting columns that are always empty."""
    counts = Counter(len(cells) for cells in rows if len(cells) > 1)
    width = max(counts, key=lambda width: (counts[width], width), default=1)
    return max((named_width(cells) for cells in rows if len(cells) == width), default=width)


def is_comment(cells: Sequence[str]) -> bool:
    return re.match(r"(#|%|//) .", cells[0]) is not None or (
        cells[0] in ("#", "%", "//") and any(cell.endswith(":") for cell in cells)
    )
