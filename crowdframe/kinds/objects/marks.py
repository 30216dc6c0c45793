"""Tables of spans or boxes as arrays, in an order that does not depend on the rows' order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.kernels.objects.overlaps import find_pairs
from crowdframe.kinds.objects.shape import Shape
from crowdframe.tables.ids import comparable, dense_codes, positions, stable_keys

MAX_OBJECTS = 50_000
"""Per example, from all workers together."""
MAX_OVERLAPS = 10_000_000
"""Overlapping pairs per example. Time and memory grow with their number."""


@dataclass(frozen=True)
class Objects:
    """One entry per object. Gold and merged objects have the worker -1."""

    example: Array
    corners: Array
    label: Array
    worker: Array

    def __len__(self) -> int:
        return len(self.example)

    def __getitem__(self, rows: Array | slice) -> "Objects":
        return Objects(*(values[rows] for values in vars(self).values()))

    @classmethod
    def joined(cls, *parts: "Objects") -> "Objects":
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def order(self) -> Array:
        """Sort by example, coordinates, label and worker."""
        return np.lexsort((self.worker, self.label, *self.corners.T[::-1], self.example))

    def distinct(self) -> "Objects":
        """Sort the objects and drop duplicates."""
        ordered = self[self.order()]
        return ordered[run_starts(*vars(ordered).values())]


def run_starts(*columns: Array) -> Array:
    """Tell which rows differ from the row before, in any of the columns."""
    starts = np.arange(len(columns[0])) == 0
    for values in columns:
        differs = values[1:] != values[:-1]
        starts[1:] |= differs if differs.ndim == 1 else differs.any(axis=1)
    return starts


def sums(index: Array, values: Array, n: int) -> Array:
    """Add up ``values`` by ``index``. ``bincount`` alone gives integers for an empty index."""
    return np.bincount(index, values, n).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Marks:
    """The objects of a labels table or a result, and the gold of its examples."""

    shape: Shape
    examples: pl.Series
    workers: pl.Series
    classes: pl.Series
    """Empty if the objects have no labels; their code is then 0."""
    objects: Objects
    seen: sparse.csr_array
    """Examples by workers: 1 where the worker saw the example."""
    gold: Objects
    has_gold: Array

    @classmethod
    def of(cls, shape: Shape, table: pl.DataFrame, gold: pl.DataFrame | None = None) -> "Marks":
        gold = table.clear() if gold is None else gold
        example, examples = dense_codes(table["example"])
        ids = table["worker"] if "worker" in table else pl.Series(np.zeros(table.height, np.int64))
        worker, workers = dense_codes(ids)
        classes, (label, gold_label) = _classes(shape, table, gold)
        gold_example = positions(gold["example"], examples)
        objects = _objects(shape, table, example, label, worker)
        known = _objects(shape, gold, gold_example, gold_label, np.full(gold.height, -1))
        for some in objects, known:
            if len(some) and (counts := np.bincount(some.example)).max() > MAX_OBJECTS:
                raise _too_crowded(
                    examples, counts.argmax(), f"{counts.max():,} objects", MAX_OBJECTS
                )
        size = len(examples), len(workers)
        seen = sparse.csr_array((np.ones(table.height), (example, worker)), shape=size)
        seen.data[:] = 1
        has_gold = np.isin(np.arange(len(examples)), gold_example)
        return cls(shape, examples, workers, classes, objects, seen, known, has_gold)

    @property
    def n_classes(self) -> int:
        return max(len(self.classes), 1)

    @cached_property
    def n_viewers(self) -> Array:
        """The number of workers who saw each example."""
        return np.diff(self.seen.indptr)

    @cached_property
    def has_referee(self) -> Array:
        """Whether gold or a third worker can settle a dispute on each example."""
        return self.has_gold | (self.n_viewers > 2)

    def overlaps(self, objects: Objects, lowest: float = 0.0) -> tuple[Array, Array, Array]:
        """List the pairs i < j of sorted objects whose IoU is ``lowest`` or more, and that IoU."""
        given = objects.example, np.ascontiguousarray(objects.corners), float(lowest), MAX_OVERLAPS
        n = find_pairs(*given, np.empty((2, 0), np.int64), np.empty(0))
        if n < 0:
            raise _too_crowded(self.examples, -1 - n, "too many overlapping pairs", MAX_OVERLAPS)
        pairs, ious = np.empty((2, n), np.int64), np.empty(n)
        find_pairs(*given, pairs, ious)
        return pairs[0], pairs[1], ious

    def tie_keys(self, example: Array, label: Array, seed: int) -> Array:
        """Hash the seed, the example and the class, so that a tie favours no class."""
        if len(self.classes) < 2:
            return np.zeros(len(example), np.uint64)
        keys = stable_keys(self.examples, seed)[example]
        return (keys ^ stable_keys(self.classes, seed + 1)[label]) * np.uint64(0x9E3779B97F4A7C15)


def _classes(shape: Shape, *tables: pl.DataFrame) -> tuple[pl.Series, Sequence[Array]]:
    """Code the labels of two tables together."""
    given = [table["label"].drop_nulls() for table in tables]
    marked = [t.height - t[shape.columns[0]].null_count() for t in tables]
    if all(marked) and bool(len(given[0])) != bool(len(given[1])):
        raise InputError(
            f"Either gold or the other table gives no {shape.noun} a label. Label both or neither."
        )
    first, second = comparable(*given) if len(given[1]) else (given[0], given[0].clear())
    classes = dense_codes(first.clone().append(second))[1]
    return classes, [np.maximum(positions(table["label"], classes), 0) for table in tables]


def _objects(
    shape: Shape, table: pl.DataFrame, example: Array, label: Array, worker: Array
) -> Objects:
    corners = shape.corners(table)
    every = Objects(example.astype(np.int64), corners, label, worker.astype(np.int64))
    return every[~np.isnan(corners[:, 0]) & (every.example >= 0)].distinct()


def _too_crowded(
    examples: pl.Series, example: int | np.integer, has: str, limit: int
) -> InputError:
    return InputError(
        f"The example {examples[int(example)]!r} has {has}; the limit is {limit:,} per example, "
        "from all workers together. Split it into smaller examples."
    )
