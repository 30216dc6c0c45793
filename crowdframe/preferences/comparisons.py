"""A table of comparisons as arrays of codes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.kernels.encoding.grouping import group_by_example
from crowdframe.preferences.tables import known_scores
from crowdframe.tables.ids import dense_codes, positions, take


@dataclass(frozen=True)
class Comparisons:
    """The answered rows, sorted by worker and content, so that the table's order changes nothing.

    Worker ``w`` owns rows ``offsets[w]:offsets[w + 1]``. An outcome is 0 if the left item won, 1
    for a tie, and 2 if the right item won.
    """

    workers: pl.Series
    items: pl.Series
    """The items that have a response."""
    unanswered: pl.Series
    """The items that have only null labels."""
    offsets: Array
    left: Array
    right: Array
    outcome: Array
    units: Array | None
    """Each row's code in the column to resample by, unless that is the worker."""

    @classmethod
    def of(cls, labels: pl.DataFrame, unit: str | None = None) -> Self:
        """Encode a checked table."""
        worker, workers = dense_codes(labels["worker"])
        codes, items = dense_codes(labels["left"].alias("item").append(labels["right"]))
        sides, unanswered = codes.reshape(2, -1), items.clear()
        units = None if unit is None else dense_codes(labels[unit])[0]
        if labels["label"].has_nulls():
            answered = labels["label"].is_not_null().to_numpy()
            worker, sides = worker[answered], sides[:, answered]
            units = None if units is None else units[answered]
            seen = np.bincount(sides.ravel(), minlength=len(items)) > 0
            items, unanswered = (take(items, np.flatnonzero(rows)) for rows in (seen, ~seen))
            sides = np.ascontiguousarray((seen.cumsum() - 1).astype(np.uint32)[sides])
        rest = sides[1] << 2 | labels["label"].drop_nulls().to_physical().to_numpy()
        if units is None:
            offsets, left, rest = group_by_example(worker, sides[0], rest, len(workers))
        else:
            order = np.lexsort((units, sides[0].astype(np.uint64) << np.uint64(32) | rest, worker))
            left, rest, units = sides[0][order], rest[order], units[order]
            offsets = run_offsets(worker, len(workers))
        outcome = (rest & 3).astype(np.uint8)
        return cls(workers, items, unanswered, offsets, left, rest >> 2, outcome, units)

    @property
    def rows(self) -> tuple[Array, Array, Array, Array]:
        """The arrays that the kernels take."""
        return self.offsets, self.left, self.right, self.outcome

    def gold_scores(self, gold: pl.DataFrame | None) -> Array:
        """Each item's score in gold, or NaN."""
        scores = np.full(len(self.items), np.nan)
        if gold is not None:
            known = known_scores(gold, "gold")
            found = positions(known["item"], self.items)
            scores[found[found >= 0]] = known["score"].to_numpy()[found >= 0]
        return scores


def run_offsets(codes: Array, n_codes: int) -> Array:
    """Where each code's rows start and end, once they are sorted by code."""
    return np.concatenate([[0], np.bincount(codes, minlength=n_codes).cumsum()]).astype(np.uint32)
