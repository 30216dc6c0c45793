"""Labels, gold and features that belong together."""

from dataclasses import dataclass

import polars as pl

from crowdframe._typing import Table
from crowdframe.errors import InputError
from crowdframe.tables.schemas import as_labels, features_table, gold_table


@dataclass(frozen=True, init=False, eq=False)
class Dataset:
    """Responses together with their optional gold labels and features.

    The three tables are matched by ``example``, and each may cover different examples. They are
    checked, converted to Polars DataFrames and stored as attributes of the same names.

    Parameters
    ----------
    labels : Table
        One row per response, with the columns ``worker, example, label``.
    gold : Table, optional
        The known labels, with the columns ``example, label``.
    features : Table, optional
        One row per example: the column ``example``, then any other columns.

    Examples
    --------
    >>> dataset = Dataset(pl.DataFrame({"worker": ["ann", "bob"], "example": 7, "label": "cat"}))
    >>> dataset.labels.height, dataset.gold
    (2, None)
    """

    labels: pl.DataFrame
    gold: pl.DataFrame | None
    features: pl.DataFrame | None

    def __init__(self, labels: Table, gold: Table | None = None, features: Table | None = None):
        object.__setattr__(self, "labels", as_labels(labels))
        object.__setattr__(self, "gold", None if gold is None else gold_table(gold))
        object.__setattr__(self, "features", None if features is None else features_table(features))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dataset):
            return NotImplemented
        return all(
            mine is theirs if mine is None or theirs is None else mine.equals(theirs)
            for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        )

    def __repr__(self) -> str:
        parts = [f"labels: {self.labels.height:,} rows"]
        if self.gold is not None:
            parts.append(f"gold: {self.gold.height:,} rows")
        if self.features is not None:
            parts.append(f"features: {self.features.height:,} x {self.features.width - 1:,}")
        return f"Dataset({', '.join(parts)})"


def check_dataset(dataset: object) -> None:
    """Raise unless the argument is a ``Dataset``."""
    if not isinstance(dataset, Dataset):
        raise InputError(
            f"dataset must be a cf.Dataset, not {type(dataset).__name__}. "
            "Make one with cf.Dataset(labels, gold, features) or cf.read_dataset(stem)."
        )
