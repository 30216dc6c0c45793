"""Types that every layer uses."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import polars as pl
from numpy.typing import NDArray


class ArrowTable(Protocol):
    """A pandas DataFrame, a PyArrow table, or any other table with Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Array: TypeAlias = NDArray[Any]
Table: TypeAlias = pl.DataFrame | pl.LazyFrame | ArrowTable
"""A Polars DataFrame or LazyFrame, a pandas DataFrame or an Arrow table."""
By: TypeAlias = str | Sequence[str] | None
"""The columns whose groups are handled separately."""
