"""The fast way through delimited text: Polars parses, and a count of the bytes vouches for it.

Polars fills up short rows, reads ``007`` as 7 and has its own ideas about stray quotes, all in
silence. A file in which any of that may have happened is left to the slow reader.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl

from crowdframe._threads import run_all
from crowdframe.io.files.limits import Bytes
from crowdframe.io.files.sources import Part
from crowdframe.io.formats.csv.byte_scan import Survey, survey
from crowdframe.io.formats.csv.records import BLANKS, Dialect
from crowdframe.io.shaping.types import written_length


def read_regular(
    part: Part, start: int, dialect: Dialect, integers: Sequence[bool]
) -> tuple[pl.DataFrame | None, Survey]:
    """Parse the rows from byte ``start``, if possible. ``integers`` is a guess for each column."""
    if part.data.find(b'"', start, start + 10_000) >= 0:
        integers = [False] * len(integers)
    steps: list[Callable[[], Any]] = [
        partial(_parse, part, start, dialect, integers),
        partial(survey, part.data, start, dialect.separator),
    ]
    frame, found = run_all(operator.call, steps)
    if (
        found.has_lone_return
        or (found.has_stray_quote and dialect.has_quotes)
        or b"\r" in part.data[:start].replace(b"\r\n", b"")
        or (dialect.separator == BLANKS and part.data.find(b"\t", start) >= 0)
    ):
        return None, found
    if any(integers) and (frame is None or not _accounts_for_all(frame, part.data, start, found)):
        frame = _parse(part, start, dialect, [False] * len(integers))
    return frame if frame is not None and _has_whole_rows(frame, dialect, found) else None, found


def _parse(
    part: Part, start: int, dialect: Dialect, integers: Sequence[bool]
) -> pl.DataFrame | None:
    from_disk = part.path is not None and not isinstance(part.data, bytes)
    try:
        return pl.read_csv(
            part.path if part.path and from_disk else part.data[:],
            has_header=False,
            separator=dialect.separator,
            quote_char='"' if dialect.has_quotes else None,
            skip_lines=part.data[:start].count(b"\n"),
            schema={str(i): pl.Int64 if whole else pl.String for i, whole in enumerate(integers)},
            glob=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None


def _accounts_for_all(frame: pl.DataFrame, data: Bytes, start: int, found: Survey) -> bool:
    """Any other way to write an integer is longer than its own, so it leaves bytes over."""
    n_line_ends = frame.height - (data[-1:] != b"\n")
    in_cells = len(data) - start - found.n_separators - found.n_returns - n_line_ends
    return not found.n_quotes and in_cells == sum(map(written_length, frame))


def _has_whole_rows(frame: pl.DataFrame, dialect: Dialect, found: Survey) -> bool:
    if not any(column.has_nulls() for column in frame):
        return True
    is_filled = pl.any_horizontal(pl.all().is_not_null())
    has_gap = pl.any_horizontal(pl.all().is_null())
    if dialect.separator == BLANKS:
        return not frame.select((is_filled & has_gap).any()).item()
    if not frame.select((is_filled & pl.nth(-1).is_null()).any()).item():
        return True
    quoted = sum(
        int(column.str.count_matches(dialect.separator, literal=True).sum())
        for column in frame
        if found.n_quotes and column.dtype == pl.String
    )
    return found.n_separators - quoted == frame.height * (frame.width - 1)
