"""A table of comparisons as arrays of codes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from crowdframe._typing import Array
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
    units: Array | None = None
    """Each row's code in the column to resample by, unless that is the worker."""

    @classmethod
    def of(cls, labels: pl.DataFrame, unit: str | None = None) -> Self:
        """Encode a checked table."""
        worker, workers = dense_codes(labels["worker"])
        codes, items = dense_codes(labels["left"].alias("item").append(labels["right"]))
        sides, unanswered = codes.reshape(2, -1), items.clear()
        units = [] if unit is None else [dense_codes(labels[unit])[0]]
        if labels["label"].has_nulls():
            answered = labels["label"].is_not_null().to_numpy()
            worker, sides = worker[answered], sides[:, answered]
            units = [codes[answered] for codes in units]
            seen = np.bincount(sides.ravel(), minlength=len(items)) > 0
            items, unanswered = (take(items, np.flatnonzero(rows)) for rows in (seen, ~seen))
            sides = (seen.cumsum() - 1).astype(np.uint32)[sides]
        outcome = labels["label"].drop_nulls().to_physical().to_numpy()
        left, right, outcome, *rest = _sorted_by(worker, [*sides, outcome, *units])
        offsets, outcome = run_offsets(worker, len(workers)), outcome.astype(np.uint8)
        return cls(workers, items, unanswered, offsets, left, right, outcome, *rest)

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


def _sorted_by(first: Array, others: list[Array]) -> list[Array]:
    """Sort columns of codes by ``first`` and then by each other; return the others."""
    bits = [int(column.max(initial=0)).bit_length() for column in others]
    if int(first.max(initial=0)).bit_length() + sum(bits) > 64:
        order = np.lexsort([*others[::-1], first])
        return [column[order] for column in others]
    keys = first.astype(np.uint64)  # Sorting whole rows as numbers is over ten times faster.
    for column, size in zip(others, bits, strict=True):
        keys <<= np.uint64(size)
        keys |= column
    keys.sort()
    columns = []
    for size in bits[::-1]:
        columns.append(keys.astype(np.uint32) & np.uint32(2**size - 1))
        keys >>= np.uint64(size)
    return columns[::-1]
