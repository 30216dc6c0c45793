"""Values that stand for a missing one."""

from collections.abc import Sequence

import polars as pl


def blanked(column: pl.Series, null_values: Sequence[str]) -> pl.Series:
    """Make null the cells that, as text, are one of ``null_values``. -1 also matches -1.0."""
    if column.dtype.is_nested() or not null_values:
        return column
    as_floats = [f"{value}.0" for value in null_values if value.lstrip("-").isdigit()]
    cells = column.alias("")
    is_null = cells.cast(pl.String).is_in([*null_values, *as_floats]).fill_null(False)
    return cells.zip_with(~is_null, cells.clear(1)).alias(column.name)
