"""Checking a features table, and finding the rows of given examples in it."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from crowdframe._messages import listing, warn
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.tables.ids import dense_codes, shared_positions, take
from crowdframe.tables.schemas import features_table, take_rows

_FLOATS = pl.List(pl.Float64)


def usable_features(features: Table) -> tuple[pl.Series, pl.DataFrame]:
    """Check a features table; return its sorted examples and, in that order, its other columns."""
    frame = features_table(features)
    if frame.width == 1:
        raise InputError("features has no column but 'example'. Add the examples' features.")
    codes, examples = dense_codes(frame["example"])
    columns = [usable_column(column) for column in frame if column.name != "example"]
    return examples, take_rows(pl.DataFrame(columns), np.argsort(codes))


def training_features(features: Table) -> tuple[pl.Series, pl.DataFrame]:
    """Like ``usable_features``, but warn if the class seems to be among the features."""
    examples, columns = usable_features(features)
    if "label" in columns:
        warn("features has a column 'label', which is used as a feature. Is it the class?")
    return examples, columns


def feature_rows(
    examples: pl.Series, what: str, known: pl.Series, columns: pl.DataFrame, consequence: str
) -> Array:
    """Return the row of each of ``examples`` in ``known``, or -1 with a warning.

    A row that holds only nulls counts as missing. ``consequence`` ends the warning.
    """
    rows = shared_positions(examples, known, what, "features")
    rows[~np.append(has_features(columns), False)[rows]] = -1
    if len(missing := np.flatnonzero(rows < 0)):
        warn(
            f"There are no features for {len(missing):,} of the {len(examples):,} examples of "
            f"{what}, such as {listing(take(examples, missing[:3]))}. {consequence}"
        )
    return rows


def has_features(columns: pl.DataFrame) -> Array:
    """Tell for each row of ``usable_features`` whether it holds any value."""
    found = np.zeros(columns.height, bool)
    for column in columns:
        if found.all():
            break
        if is_text(column):
            found |= column.is_not_null().to_numpy()
        else:
            found |= ~np.isnan(column.to_numpy().reshape(len(column), -1)).all(axis=1)
    return found


def usable_column(column: pl.Series) -> pl.Series:
    """Convert a column to text, numbers or a flat array of floats."""
    dtype: Any = column.dtype
    if dtype.is_float() or dtype == pl.String:
        return column
    if dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return column if dtype in (pl.Int64, pl.Int32) else column.cast(pl.Float64)
    if dtype.is_temporal():
        if dtype in (pl.Date, pl.Datetime):
            return column.dt.epoch("us")
        return column.dt.total_microseconds() if dtype == pl.Duration else column.to_physical()
    if dtype == pl.Object:  # A pandas column of arrays with a missing value.
        with suppress(TypeError, ValueError, pl.exceptions.PolarsError):
            lists = [None if value is None else list(map(float, value)) for value in column]
            column, dtype = pl.Series(column.name, lists, _FLOATS), _FLOATS
    if dtype == pl.List and dtype.inner.is_numeric():
        lengths = column.list.len().drop_nulls().unique().sort()
        if len(lengths) > 1:
            raise InputError(
                f"The lists in the column {column.name!r} of features have the lengths "
                f"{listing(lengths, 4)}. All embeddings must have the same length."
            )
        if not lengths.sum():
            return pl.Series(column.name, dtype=pl.Float64).clear(len(column))
        return usable_column(column.list.to_array(lengths[0]))
    if dtype == pl.Array and dtype.size and (dtype.inner.is_numeric() or dtype.inner == pl.Boolean):
        return column if dtype.inner.is_float() else column.cast(pl.Array(pl.Float64, dtype.size))
    raise InputError(
        f"The column {column.name!r} of features has the type {dtype}. Features may be numbers, "
        "booleans, times, text, or flat arrays of numbers. Convert or drop it."
    )


def is_text(column: pl.Series) -> bool:
    """Whether a usable column holds categories."""
    return column.dtype == pl.String
