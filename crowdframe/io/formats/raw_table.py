"""A table as a file holds it, before its columns have a meaning."""

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import polars as pl

from crowdframe._messages import counted

# White space, and the invisible characters that copying and old exporters leave beside a value.
PADDING = " \t\r\n\0\x1a\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class RawTable:
    """Named columns, with null for an empty cell. ``place`` says where a row is in the file."""

    name: str
    frame: pl.DataFrame
    place: Callable[[int], str]
    unnamed: frozenset[str] = frozenset()
    """The columns that had no name in the header."""
    objects: Mapping[str, int] = field(default_factory=dict)
    """The columns in which JSON has an object, with the first such row."""
    is_typed: bool = False
    """Whether the file states its types, so that text is not to be read as numbers."""
    is_ascii: bool = False
    """Whether all text is known to be ASCII, which saves the search for accents."""

    def where(self, row: int) -> str:
        return f"{self.name}, {self.place(row)}"

    def keep(self, wanted: pl.Series) -> "RawTable":
        """Keep some rows, remembering their places."""
        if wanted.all():
            return self
        place = self.place
        return replace(
            self,
            frame=pl.DataFrame([column.filter(wanted) for column in self.frame]),
            place=lambda row: place(wanted.arg_true()[row]),
        )


def numbered(position: int) -> str:
    """Name a column that has no name, counting from 1 as spreadsheets do."""
    return f"column_{position + 1}"


def map_columns(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Change each column under a harmless name: Polars takes one such as ``^a$`` for a pattern."""
    return pl.DataFrame([change(column.alias("")).alias(column.name) for column in frame])


def with_nulls(frame: pl.DataFrame, null_values: Sequence[str]) -> pl.DataFrame:
    """Blank the cells that hold one of ``null_values``."""
    as_floats = [f"{value}.0" for value in null_values if value.lstrip("-").isdigit()]

    def blanked(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested():
            return column
        is_null = column.cast(pl.String).is_in([*null_values, *as_floats]).fill_null(False)
        return column.zip_with(~is_null, column.clear(1))

    return map_columns(frame, blanked) if null_values else frame


def stripped(frame: pl.DataFrame) -> pl.DataFrame:
    """Remove the padding from a table of text."""
    return frame.with_columns(pl.all().str.strip_chars(PADDING))


def is_filled(frame: pl.DataFrame) -> pl.Series:
    """Flag the rows that are not all null."""
    return reduce(operator.or_, (column.alias("").is_not_null() for column in frame))


def empty_as_null(frame: pl.DataFrame) -> pl.DataFrame:
    def blanked(column: pl.Series) -> pl.Series:
        has_empty = column.dtype == pl.String and (column == "").any()
        return column.set(column.eq_missing(""), None) if has_empty else column

    return map_columns(frame, blanked)


def under_header(raw: RawTable, header: Sequence[str], notes: list[str]) -> RawTable:
    """Name the columns; drop empty rows, copies of the header and unnamed last columns."""
    frame = raw.frame
    if frame.width and all(column.has_nulls() for column in frame):
        raw = raw.keep(is_filled(frame))
    width = named_width(header)
    if stray := [c for c in frame.get_columns()[width:] if c.null_count() < len(c)]:
        notes.append(
            f"Left out {counted(len(stray), 'column')} with no name, with values such as "
            f"{stray[0].drop_nulls()[0]!r}."
        )
    names = _distinct([name or numbered(i) for i, name in enumerate(header[:width])])
    raw = replace(
        raw,
        frame=pl.DataFrame([c.alias(name) for c, name in zip(raw.frame, names, strict=False)]),
        unnamed=frozenset(name for name, given in zip(names, header, strict=False) if not given),
    )
    return _without_header_rows(raw, header)


def named_width(cells: Sequence[str]) -> int:
    """Count the cells up to the last that is not empty."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip(PADDING)), 0)


def _distinct(names: Sequence[str]) -> list[str]:
    """Tell columns of one name apart by their positions, as in ``label (3)``."""
    seen = Counter(names)
    return [name if seen[name] == 1 else f"{name} ({i + 1})" for i, name in enumerate(names)]


def _without_header_rows(raw: RawTable, header: Sequence[str]) -> RawTable:
    """Files that were joined end to end have their headers among the rows."""
    same = None
    for column, name in zip(raw.frame, header, strict=False):
        if name:
            matches = column.eq_missing(name) if column.dtype == pl.String else None
            if matches is None or not matches.any():
                return raw
            same = matches if same is None else same & matches
    return raw if same is None or raw.frame.width < 2 else raw.keep(~same)
