"""Turning a features table into a matrix.

Pickled pipelines refer to ``FeatureMatrix`` by this module's path, and to its attributes by name.
"""

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.learn.features import is_text, usable_column
from crowdframe.tables.frames import to_frame

# A column of names or notes would otherwise make the matrix as wide as it is long.
_MAX_CATEGORIES = 100
_MAX_Z_SCORE = 1e6  # Keeps an extreme value in new data within float32.


class FeatureMatrix(TransformerMixin, BaseEstimator):
    """Turn a features table into a ``float32`` matrix, using statistics of the training rows only.

    Numbers, booleans and times are standardised. A null becomes the mean, and sets an indicator
    column. An embedding is centred and scaled as a whole, which keeps its relative distances. Text
    is one-hot encoded by its 100 most frequent values, including null; any other value is all
    zeros. With ``unit_range``, numbers are scaled to the range 0 to 1 instead.
    """

    def __init__(self, unit_range: bool = False) -> None:
        self.unit_range = unit_range

    def fit(self, features: Table, y: object = None) -> "FeatureMatrix":
        """Learn the columns, their scales and their categories."""
        columns = [usable_column(c) for c in to_frame(features, "features") if c.name != "example"]
        self.widths_ = {c.name: _width(c) for c in columns if not is_text(c)}
        self.categories_ = {c.name: _frequent_values(c) for c in columns if is_text(c)}
        self.unknown_ = [c.name for c in columns if c.null_count() == len(c)]
        numbers = self._numbers({column.name: column for column in columns})
        missing = np.isnan(numbers)
        n_known = np.maximum(len(numbers) - missing.sum(axis=0), 1)
        self.means_ = np.nansum(numbers, axis=0) / n_known
        np.copyto(numbers, self.means_, where=missing)
        widths = np.array(list(self.widths_.values()), np.int64)
        starts = np.cumsum(widths) - widths
        self.marked_ = starts[missing[:, starts].any(axis=0)]
        lowest, highest = numbers.min(axis=0), numbers.max(axis=0)
        self.origins_ = lowest if self.unit_range else self.means_
        scales = np.where(highest > lowest, highest - lowest, np.inf)
        numbers -= self.means_
        numbers /= scales  # Squares of huge values would overflow.
        if not self.unit_range:
            deviations = np.sqrt(np.einsum("ij,ij->j", numbers, numbers) / n_known)
            scales = np.where(deviations > 0, scales, 0) * deviations
            for start, width in zip(starts[widths > 1], widths[widths > 1], strict=True):
                scales[start : start + width] = np.sqrt(np.mean(scales[start : start + width] ** 2))
        self.scales_ = np.where(scales > 0, scales, np.inf)
        return self

    def transform(self, features: Table) -> Array:
        """Make the matrix. Columns are found by name, and others are ignored."""
        frame = to_frame(features, "features", [*self.widths_, *self.categories_])
        columns = {column.name: self._as_fitted(column) for column in frame}
        numbers = self._numbers(columns)
        missing = np.isnan(numbers)
        np.copyto(numbers, self.means_, where=missing)
        numbers -= self.origins_
        numbers /= self.scales_
        np.clip(
            numbers, *((0, 1) if self.unit_range else (-_MAX_Z_SCORE, _MAX_Z_SCORE)), out=numbers
        )
        blocks = [numbers, missing[:, self.marked_]]
        blocks += [_one_hot(columns[name], values) for name, values in self.categories_.items()]
        return np.hstack(blocks, dtype=np.float32, casting="same_kind")

    def _as_fitted(self, column: pl.Series) -> pl.Series:
        name, width = column.name, self.widths_.get(column.name)
        if name in self.unknown_ or column.null_count() == len(column):
            dtype = pl.String if width is None else pl.Array(pl.Float64, width)
            return pl.Series(name, dtype=dtype).clear(len(column))
        column = usable_column(column)
        if width is None and not column.dtype.is_nested():
            return column.cast(pl.String)
        if is_text(column) or _width(column) != width:
            before = {None: "text", 1: "a number"}.get(width, f"{width} numbers")
            raise InputError(
                f"The column {name!r} of features has the type {column.dtype}, but the model was "
                f"trained with {before} there."
            )
        return column

    def _numbers(self, columns: dict[str, pl.Series]) -> Array:
        n_rows = len(next(iter(columns.values())))
        numbers = np.empty((n_rows, sum(self.widths_.values())), order="F")
        start = 0
        for name, width in self.widths_.items():
            numbers[:, start : start + width] = columns[name].to_numpy().reshape(n_rows, width)
            start += width
        if np.isinf(numbers).any():
            row, place = np.argwhere(np.isinf(numbers))[0]
            name = np.repeat(list(self.widths_), list(self.widths_.values()))[place]
            raise InputError(
                f"The column {str(name)!r} of features holds {numbers[row, place]}. "
                "Replace it by a number or a null."
            )
        return numbers


def _width(column: pl.Series) -> int:
    return column.dtype.size if isinstance(column.dtype, pl.Array) else 1


def _frequent_values(column: pl.Series) -> list[str | None]:
    counts = column.alias("value").value_counts().sort("count", "value", descending=[True, False])
    return counts["value"].head(_MAX_CATEGORIES).sort().to_list()


def _one_hot(column: pl.Series, values: list[str | None]) -> Array:
    known = [value for value in values if value is not None]
    codes = column.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(-1)
    block = codes.to_numpy()[:, None] == np.arange(len(known))
    return np.column_stack([block, column.is_null().to_numpy()]) if None in values else block
