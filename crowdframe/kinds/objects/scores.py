"""Matching objects one to one: against gold, against the consensus, and between workers."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from crowdframe._messages import listing, warn
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.kinds.objects.marks import Marks, Objects
from crowdframe.kinds.objects.shape import Shape
from crowdframe.tables.ids import dense_codes, take
from crowdframe.tables.results import count_columns, float_columns, ratio

MAX_VIEWERS = 5_000
"""Workers per example in ``agreement``, which looks at every pair of them."""


def against_gold(
    shape: Shape,
    iou: float,
    result: pl.DataFrame,
    gold: pl.DataFrame,
    others: Mapping[str, Callable[[Objects, Objects], float]] | None = None,
) -> pl.DataFrame:
    """Score the examples that both tables have. ``others`` adds scores by name."""
    marks = Marks.of(shape, result, gold)
    found, true = marks.objects[marks.has_gold[marks.objects.example]], marks.gold
    given, wanted = np.unique(found.label), np.unique(true.label)
    if len(given) and len(wanted) and len(marks.classes) > 2 and not np.isin(given, wanted).any():
        warn(
            f"result and gold share no class: one has {listing(take(marks.classes, given))} and "
            f"the other {listing(take(marks.classes, wanted))}. Check their spelling."
        )
    n_right, n_scored = len(matched(marks, found, true, iou)), marks.has_gold.sum()
    n_missing = len(dense_codes(gold["example"])[1]) - n_scored
    return pl.DataFrame(
        [
            *count_columns(n_scored=n_scored, n_missing=n_missing),
            *float_columns(
                precision=ratio(n_right, len(found)),
                recall=ratio(n_right, len(true)),
                f1=ratio(2 * n_right, len(found) + len(true)),
                **{name: score(found, true) for name, score in (others or {}).items()},
            ),
            *count_columns(n_gold=len(true), n_predicted=len(found), n_right=n_right),
        ]
    )


def worker_scores(marks: Marks, merged: Objects, iou: float) -> pl.DataFrame:
    """Score each worker against the merged objects of the examples that they saw."""
    n_workers = len(marks.workers)
    n_marked = np.bincount(marks.objects.worker, minlength=n_workers)
    n_true = marks.seen.T @ np.bincount(merged.example, minlength=len(marks.examples))
    n_right = np.bincount(
        marks.objects.worker[matched(marks, marks.objects, merged, iou)], minlength=n_workers
    )
    n_examples = np.bincount(marks.seen.indices, minlength=n_workers)
    return pl.DataFrame(
        [
            marks.workers,
            *count_columns(n_labels=n_marked, n_examples=n_examples),
            *float_columns(
                recall=ratio(n_right, n_true),
                false_rate=ratio(n_marked - n_right, n_true),
                precision=ratio(n_right, n_marked),
                f1=ratio(2 * n_right, n_marked + n_true),
            ),
        ]
    )


def pairwise_f1(shape: Shape, iou: float, labels: pl.DataFrame) -> pl.DataFrame:
    """The F1 of each pair of workers on the examples that both saw (Hripcsak and Rothschild)."""
    marks = Marks.of(shape, labels)
    if (most := marks.n_viewers.max(initial=0)) > MAX_VIEWERS:
        raise InputError(
            f"The example {marks.examples[int(marks.n_viewers.argmax())]!r} has {most:,} workers; "
            f"the limit of agreement is {MAX_VIEWERS:,} per example. Use a sample of the workers."
        )
    objects, n_workers = marks.objects, len(marks.workers)
    worker = objects.worker
    i, j = _alike(marks, objects, iou)
    i, j = np.where(worker[i] < worker[j], [i, j], [j, i])[:, worker[i] != worker[j]]
    # Each pair of workers gets its own copy of their objects, so one call matches all pairs.
    chosen = _matching(i * n_workers + worker[j], j * n_workers + worker[i])
    pairs = worker[i[chosen]], worker[j[chosen]]
    matches = sparse.csr_array((np.ones(len(chosen)), pairs), shape=(n_workers, n_workers))
    counts = sparse.csr_array((np.ones(len(worker)), (objects.example, worker)), marks.seen.shape)
    marked = counts.T @ marks.seen
    totals = sparse.csr_array(sparse.triu(marked + marked.T, 1))
    f1_sum = (2 * matches * totals.power(-1)).sum()
    return pl.DataFrame(
        [
            *float_columns(
                pairwise_f1=min(ratio(f1_sum, totals.nnz).item(), 1.0),
                pooled_f1=ratio(2 * len(chosen), totals.sum()),
            ),
            *count_columns(
                n_pairs=totals.nnz, n_examples=(marks.n_viewers > 1).sum(), n_workers=n_workers
            ),
        ]
    )


def _alike(marks: Marks, objects: Objects, iou: float) -> tuple[Array, Array]:
    """The pairs of sorted objects that have one class and overlap enough."""
    # The margin keeps an IoU of exactly 0.5 from depending on the unit of the coordinates.
    i, j, _ = marks.overlaps(objects, iou if marks.shape.whole else iou * (1 - 1e-9))
    same = objects.label[i] == objects.label[j]
    return i[same], j[same]


def matched(marks: Marks, found: Objects, true: Objects, iou: float) -> Array:
    """Match each worker's objects one to one with the true ones; list those that match."""
    both = Objects.joined(found, true)
    order = both.order()
    i, j = np.sort(order[np.array(_alike(marks, both[order], iou))], axis=0)
    across = (i < len(found)) & (j >= len(found))
    i, j = i[across], j[across]
    return i[_matching(i, j * len(marks.workers) + found.worker[i])]


def _matching(left: Array, right: Array) -> Array:
    """Choose as many edges as possible that share no node; return their positions."""
    if not len(left):
        return left
    left, right = (np.unique(n, return_inverse=True)[1].astype(np.int32) for n in (left, right))
    graph = sparse.csr_array((np.ones(len(left), np.int8), (left, right)))
    return np.flatnonzero(maximum_bipartite_matching(graph, "column")[left] == right)
