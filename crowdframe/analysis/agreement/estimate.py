"""A statistic with its 95% interval."""

from typing import NamedTuple

import polars as pl
from numpy.typing import ArrayLike

from crowdframe.tables.results import float_columns


class Estimate(NamedTuple):
    """Numbers, or arrays with one per class. What is undefined is NaN."""

    value: ArrayLike
    low: ArrayLike
    high: ArrayLike


def estimate_columns(**estimates: Estimate) -> list[pl.Series]:
    """Make the columns ``NAME, NAME_low, NAME_high`` of each estimate."""
    columns: dict[str, ArrayLike] = {}
    for name, (value, low, high) in estimates.items():
        columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return float_columns(**columns)
