"""From cells to values. Text becomes a number only where nothing of it is lost."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdframe.kernels.threads import run_all

_BLOCK_ROWS = 1 << 17
_POINT_ZERO = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_COMBINING = re.compile("[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")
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


def with_nulls(column: pl.Series, null_values: Sequence[str]) -> pl.Series:
    """Blank the cells that hold one of ``null_values``."""
    if not null_values or column.dtype.is_nested():
        return column
    is_null = column.cast(pl.String).is_in(null_values).fill_null(False)
    return pl.select(pl.when(~is_null).then(column).alias(column.name)).to_series()


def class_name(label: str) -> str:
    """Spell a label in one way: ``1.0`` is ``1``, and an accent is joined to its letter."""
    if whole := _POINT_ZERO.fullmatch(label):
        return whole[1]
    return unicodedata.normalize("NFC", label) if _COMBINING.search(label) else label


def as_classes(column: pl.Series, distinct: pl.Series | None = None) -> pl.Series:
    """Type a column of labels. Pass its ``distinct`` values if they are at hand."""
    if column.dtype != pl.String:
        return column
    labels = (column.unique() if distinct is None else distinct).drop_nulls()
    changes = {label: name for label in labels if (name := class_name(label)) != label}
    return as_integers(column.replace(changes) if changes else column)
