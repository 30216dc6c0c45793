"""From cells to values. Text becomes a number only where nothing of it is lost."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import polars as pl

from crowdframe._threads import run_all

_BLOCK_ROWS = 1 << 17
_POINT_ZERO = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_EXPONENT = r"^-?[0-9](\.[0-9]+)?[eE]\+0[0-9]$"  # Larger numbers have usually been rounded.
_ACCENT = "[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"
_REAL = r"^(-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?|-?inf|NaN)$"


def blocks(n_rows: int) -> list[slice]:
    """Cut rows into blocks that stay in the processor's cache through several passes."""
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows, _BLOCK_ROWS)]


def written_length(column: pl.Series) -> int:
    """Count the bytes that a column of text or of integers takes when written plainly."""
    return sum(run_all(lambda rows: _written_length(column[rows]), blocks(len(column))))


def _written_length(column: pl.Series) -> int:
    column = column.drop_nulls()
    if column.dtype == pl.String:
        return int(column.str.len_bytes().to_numpy().sum())
    values = column.to_numpy()
    total = len(values)
    if values.min(initial=0) < 0:
        total += int(np.count_nonzero(values < 0))
        values = np.abs(values).view(np.uint64)
    for exponent in range(1, len(str(values.max(initial=0)))):
        total += int(np.count_nonzero(values >= 10**exponent))
    return total


def distinct_labels(column: pl.Series) -> pl.Series:
    """List a column's values. Comparing with a few known classes is quicker than hashing."""
    known = column.head(1000).drop_nulls().unique()

    def others(rows: slice) -> pl.Series:
        block = column[rows]
        if len(known) <= 5 and sum((block == label).sum() for label in known) == block.count():
            return known
        return block.drop_nulls().unique()

    return pl.concat([known, *run_all(others, blocks(len(column)))]).unique()


def as_integers(column: pl.Series) -> pl.Series:
    """Turn text into integers if every value reads back the same, so that ``007`` stays text."""
    if column.dtype != pl.String or column.null_count() == len(column):
        return column
    for cells in (column.head(50), column):
        integers = cells.cast(pl.Int64, strict=False)
        if integers.null_count() != cells.null_count():
            return column
        if written_length(integers) != written_length(cells):
            return column
    return integers


def as_measures(column: pl.Series) -> pl.Series:
    """Type a column that holds no ids: as integers, floats or Booleans if all its values are."""
    column = as_integers(column)
    if column.dtype != pl.String or column.null_count() == len(column):
        return column
    if column.str.contains("^(?i:true|false)$").all():
        return column.str.to_lowercase() == "true"
    if column.str.contains(_REAL).all() and not column.str.contains("^-?[0-9]{16,}$").any():
        return column.cast(pl.Float64)
    return column


def whole_number(text: str) -> str:
    """Spell a whole float as an integer; leave all else.

    >>> [whole_number(text) for text in ("1.0", "1.20E+01", "3.10", "1e3", "1.23457E+17")]
    ['1', '12', '3.10', '1e3', '1.23457E+17']
    """
    if re.fullmatch(_EXPONENT, text) and float(text).is_integer():
        return str(int(float(text)))
    return whole[1] if (whole := _POINT_ZERO.fullmatch(text)) else text


def composed(text: str) -> str:
    """Join accents to their letters, which macOS stores apart, if that leaves none over."""
    joined = unicodedata.normalize("NFC", text) if re.search(_ACCENT, text) else text
    return text if re.search(_ACCENT, joined) else joined


def respelled(column: pl.Series, among: pl.Series, spell: Callable[[str], str]) -> pl.Series:
    """Apply ``spell`` to the cells that are ``among`` some distinct values."""
    changes = {old: new for old in among.drop_nulls() if (new := spell(old)) != old}
    return column.replace(changes) if changes else column


def as_classes(column: pl.Series, distinct: pl.Series | None = None) -> pl.Series:
    """Type a column of labels. Pass its ``distinct`` values if they are at hand."""
    if column.dtype != pl.String:
        return column
    distinct = distinct_labels(column) if distinct is None else distinct
    return as_integers(respelled(column, distinct, lambda label: whole_number(composed(label))))


def as_file_ids(column: pl.Series, *, is_ascii: bool = False) -> pl.Series:
    """Type a column of workers or examples."""
    if column.dtype != pl.String:
        return column
    if all(cells.str.contains(_EXPONENT).all() for cells in (column.head(50), column)):
        column = respelled(column, column.unique(), whole_number)  # As NumPy saves integers.
    if not is_ascii:
        accented = column.filter(column.str.contains(_ACCENT))
        column = respelled(column, accented.unique(), composed)
    return as_integers(column)
