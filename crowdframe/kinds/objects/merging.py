"""From a method's candidate objects to the tables of its result."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from crowdframe._typing import Array, By, Table
from crowdframe.inference import Inference
from crowdframe.inference.engine.loop import Trace
from crowdframe.kinds.objects.marks import Marks, Objects
from crowdframe.kinds.objects.scores import worker_scores
from crowdframe.kinds.objects.shape import Shape
from crowdframe.kinds.result import Fit
from crowdframe.tables.ids import take


@dataclass(frozen=True)
class Merged:
    """The candidates of a method, and which of them it keeps."""

    objects: Objects
    confidence: Array
    kept: Array
    trace: Trace = field(default_factory=Trace)


def typical_change(differences: Array) -> float:
    """The root mean square. The largest change would need more rounds on a larger table."""
    return float(np.sqrt(np.square(differences).sum() / max(differences.size, 1)))


def solve(
    shape: Shape,
    name: str,
    merge: Callable[[Marks, int], Merged],
    iou: float,
    labels: Table,
    gold: Table | None,
    by: By,
    seed: int,
) -> Inference:
    """The body of a method: call ``merge(marks, seed)`` per group, and score workers at ``iou``."""

    def fit(table: pl.DataFrame, known: pl.DataFrame | None, seed: int) -> Fit:
        marks = Marks.of(shape, table, known)
        merged = merge(marks, seed)
        kept = merged.kept & ~marks.has_gold[merged.objects.example]
        objects = Objects.joined(merged.objects[kept], marks.gold)
        objects = replace(objects, worker=np.full(len(objects), -1))
        confidence = np.append(merged.confidence[kept], np.ones(len(marks.gold)))
        consensus = _consensus(marks, objects, confidence, _best_candidates(marks, merged))
        return Fit(consensus, worker_scores(marks, objects, iou), merged.trace)

    return shape.kind.solve(name, fit, labels, gold, by, seed)


def _best_candidates(marks: Marks, merged: Merged) -> Array:
    best = np.zeros(len(marks.examples))
    np.maximum.at(best, merged.objects.example, merged.confidence)
    return np.where(marks.has_gold, 0, best)


def _consensus(marks: Marks, objects: Objects, confidence: Array, best: Array) -> pl.DataFrame:
    """Add a row of nulls for each example that has no object, and decode."""
    empty = np.flatnonzero(np.bincount(objects.example, minlength=len(best)) == 0)
    none, nowhere = np.full(len(empty), -1), np.full((len(empty), objects.corners.shape[1]), np.nan)
    rows = Objects.joined(objects, Objects(empty, nowhere, none, none))
    order = rows.order()
    rows, confidence = rows[order], np.append(confidence, 1 - best[empty])[order]
    return pl.DataFrame(
        [
            take(marks.examples, rows.example),
            *marks.shape.series(rows.corners),
            take(marks.classes, rows.label if len(marks.classes) else np.full(len(rows), -1)),
            pl.Series("confidence", np.clip(confidence, 0, 1)),
        ]
    )
