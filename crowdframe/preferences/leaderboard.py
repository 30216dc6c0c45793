"""What every method shares: from the caller's table to arrays, and from scores to tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from crowdframe._checks import check_choice, check_number
from crowdframe._messages import listing
from crowdframe._typing import Array, By, Table
from crowdframe.errors import InputError
from crowdframe.inference import Inference
from crowdframe.inference.engine.loop import Trace
from crowdframe.kernels.models import preferences as kernels
from crowdframe.kinds import Fit
from crowdframe.preferences import intervals
from crowdframe.preferences.comparisons import Comparisons
from crowdframe.preferences.graph import Curvature, Graph
from crowdframe.preferences.intervals import Units
from crowdframe.preferences.rankings import holds_rankings
from crowdframe.preferences.tables import KIND
from crowdframe.tables.frames import column_names
from crowdframe.tables.groups import by_columns
from crowdframe.tables.ids import as_ids, take
from crowdframe.tables.results import count_columns, float_columns, ratio
from crowdframe.tables.schemas import without_nulls

_EQUAL_SCORES = 1e-9


@dataclass(frozen=True)
class Estimate:
    """Each item's score and interval, and the method's own columns for the workers."""

    scores: Array
    low: Array
    high: Array
    trace: Trace = field(default_factory=Trace)
    workers: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Problem:
    """One group's comparisons, and the options that all methods have."""

    data: Comparisons
    graph: Graph
    gold: Array
    units: Units | None
    level: float
    seed: int
    progress: bool | None

    def bounds(
        self, scores: Array, curvature: Curvature, row_gradients: Callable[[], Array]
    ) -> tuple[Array, Array]:
        """Each score's interval. Units never make it narrower than rows would."""
        sums, widening = None, 0.0
        if self.units is not None:
            gradients = row_gradients()
            sums = self.units.sums(self.data, gradients, -gradients)
            widening = self.units.widening(self.level)
        by_rows, by_units = intervals.score_variances(curvature, sums, self.seed, self.progress)
        variances = np.maximum(by_rows, widening * by_units)
        margins = intervals.normal_quantile(self.level) * variances**0.5
        # Uncertain gaps flatten the logistic curve (MacKay 1992), so such scores lie too near 0.
        further = scores * np.sqrt(1 + np.pi / 4 * by_rows)
        return np.minimum(scores, further) - margins, np.maximum(scores, further) + margins


def run_method(
    name: str,
    estimate: Callable[[Problem], Estimate],
    labels: Table,
    gold: Table | None,
    by: By,
    resample: str,
    level: float,
    progress: bool | None,
    seed: int,
) -> Inference:
    """The body of a method: call ``estimate`` on each group, and make the tables."""
    check_number("level", level, 0, 0.9999, open_low=True)
    check_choice("progress", progress, (None, True, False))
    unit = _unit_column(labels, resample, by)

    def fit(frame: pl.DataFrame, known: pl.DataFrame | None, seed: int) -> Fit:
        if unit is not None:
            frame = frame.with_columns(without_nulls(as_ids(frame[unit], "labels"), "labels"))
        data = Comparisons.of(frame, unit)
        graph, scores = Graph.of(data), data.gold_scores(known)
        graph.warn_if_split(data)
        problem = Problem(data, graph, scores, Units.of(data, resample), level, seed, progress)
        return _tables(problem, estimate(problem))

    return KIND.solve(name, fit, labels, gold, by, seed, [] if unit is None else [unit])


def _unit_column(labels: Table, resample: str, by: By) -> str | None:
    """Name the column to resample by, unless it is the worker or there is none."""
    names, taken = column_names(labels, "labels"), ["left", "right", *by_columns(by, labels)]
    if holds_rankings(names):
        if resample in ("auto", "ranking"):
            return "ranking"
        taken += ["item", "rank"]
    if resample in ("auto", "row", "worker"):
        return None
    if resample not in (
        free := [name for name in names if name not in ("worker", "label", *taken)]
    ):
        raise InputError(
            f"resample must be 'auto', 'row', 'worker' or another column of labels "
            f"({listing(free, 40)}), not {resample!r}."
        )
    return resample


def gold_positions(scores: Array, gold: Array) -> Array:
    """For each item, the item whose score it takes so that the gold items are in gold's order."""
    source, known = np.arange(len(scores)), np.flatnonzero(~np.isnan(gold))
    source[known[np.lexsort((scores[known], gold[known]))]] = known[np.argsort(scores[known])]
    return source


def _ranks(scores: Array) -> Array:
    """1 is the highest score, and equal scores share the best of their ranks."""
    order = np.argsort(-scores, kind="stable")
    is_new = np.diff(scores[order], prepend=np.inf) < -_EQUAL_SCORES
    ranks = np.empty(len(scores), np.int64)
    ranks[order] = np.maximum.accumulate(is_new * np.arange(1, len(scores) + 1))
    return ranks


def _tables(problem: Problem, estimate: Estimate) -> Fit:
    data, source = problem.data, gold_positions(estimate.scores, problem.gold)
    scores = estimate.scores[source]
    # A gold item that moves keeps what its own comparisons say inside its interval.
    low = np.minimum(estimate.low, estimate.low[source])
    high = np.maximum(estimate.high, estimate.high[source])
    ranks = _ranks(scores)
    order = np.argsort(ranks, kind="stable")
    rows = np.concatenate([order, np.full(len(data.unanswered), -1)])
    columns = [*float_columns(score=scores, low=low, high=high), *count_columns(rank=ranks)]
    items = take(data.items, order).append(data.unanswered)
    leaderboard = pl.DataFrame([items, *(take(column, rows) for column in columns)])

    lefts, ties, rights, agreeing, opposing = kernels.count_outcomes(data.rows, ranks).T
    n_labels = lefts + ties + rights
    own = {name: np.where(n_labels, values, np.nan) for name, values in estimate.workers.items()}
    rates = float_columns(
        accuracy=ratio(agreeing, agreeing + opposing),
        left_rate=ratio(lefts, lefts + rights),
        tie_rate=ratio(ties, n_labels),
        **own,
    )
    workers = pl.DataFrame([data.workers, *count_columns(n_labels=n_labels), *rates])
    return Fit(leaderboard, workers, estimate.trace)
