"""The default method for ratings.

    response = truth + bias + tilt * (truth - centre) + noise

Each worker has a bias, a tilt and a variance of noise, all shrunk toward the crowd's. A sweep
moves each truth to the weighted mean of its corrected responses, where an outlier has almost no
weight. Gold is used afterwards, for what the responses cannot show: see ``gold.py``.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, PerBlock, Run
from crowdframe.inference.engine.decoding import Coded
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.statistics import Largest
from crowdframe.kernels.models import ratings as kernels
from crowdframe.ratings.copies import find_copies, merged
from crowdframe.ratings.encoding import (
    Rated,
    in_order,
    per_example,
    per_response,
    relative_weights,
)
from crowdframe.ratings.gold import Correction, GoldExamples, learn
from crowdframe.ratings.start import Scale, start
from crowdframe.ratings.workers import Workers
from crowdframe.tables.results import ratio

_PSEUDO_RESPONSES = 8.0
_SHARE_AT_AN_END = 0.005


class _Described(NamedTuple):
    estimates: Array
    variances: Array
    pulls: Array
    is_outlier: Array


def fit_auto(run: Run, loop: Loop) -> Rated:
    run = in_order(run, drop_duplicates=True)
    truth, scale = start(run)
    groups = find_copies(run, scale)
    voices, given = np.where(groups >= 0, groups, np.arange(run.n_workers)), run
    if groups.max(initial=-1) >= 0:
        run = merged(run, voices)
        truth, scale = start(run)
    workers, statistics = Workers.alike(run.n_workers, scale), None

    def next_round() -> tuple[float, None]:
        nonlocal workers, statistics
        first = statistics is None
        if statistics is not None:
            workers = workers.updated(statistics, scale)
        change, statistics = truth.update(_sweep, workers.parameters(scale), scale)
        change /= max(run.n_examples, 1) * np.sqrt(workers.crowd_noise)
        # The medians may be the means already, but the workers are still to be judged.
        return max(change, 1.0) if first else change, None

    trace = loop.run("auto", next_round)
    described = truth.map(
        _describe, workers.parameters(scale), scale, workers.rounding_variance(scale)
    )
    known = GoldExamples(*map(np.concatenate, described.sum(_gold_examples)))
    n_gold = len(known.gold)
    correction = learn(known, workers, scale) if n_gold else Correction.without_gold(workers, scale)
    n_outliers, *ends = described.sum(_outliers_and_ends)
    bounds = _bounds(described, -ends[0], ends[1], known.gold)

    has_noise = run.n_responses > run.n_examples or n_gold > 1
    freedom = max(workers.freedom + n_gold, 1)
    quantile = special.stdtrit(freedom, 0.975) if has_noise else np.nan
    values = described.map(_values, correction, quantile, bounds)
    assert statistics is not None
    columns = _worker_columns(workers, correction, statistics[:, kernels.COUNT] > 0, n_gold)
    columns = {name: column[voices] for name, column in columns.items()}
    columns["weight"] = relative_weights(given, columns["weight"] / np.bincount(voices)[voices])
    columns["n_outliers"] = n_outliers
    return Rated(values, {**columns, "merged_with": Coded(run.worker_ids, groups)}, trace)


def _sweep(block: Block, truth: Array, parameters: Array, scale: Scale) -> tuple[float, Array]:
    statistics = np.zeros((block.n_workers, kernels.TILT_RESIDUAL + 1))
    model = parameters, scale.centre, scale.variance
    return kernels.sweep(*block.responses, *model, truth, statistics), statistics


def _describe(
    block: Block, truth: Array, parameters: Array, scale: Scale, rounding: float
) -> _Described:
    size = len(block.labels)
    variances, *of_responses = np.empty(len(truth)), np.empty(size), np.empty(size, np.bool_)
    model = parameters, scale.centre, scale.variance
    kernels.describe(*block.responses, *model, truth, _PSEUDO_RESPONSES, variances, *of_responses)
    return _Described(truth, variances + rounding, *of_responses)


def _gold_examples(block: Block, described: _Described) -> tuple[list[Array], ...]:
    """The fields of ``GoldExamples``, each in a list, because adding lists joins them."""
    known = ~np.isnan(block.gold)
    rows = np.flatnonzero(per_response(block, known)) if known.any() else slice(0)
    of_examples = block.gold, described.estimates, described.variances, np.diff(block.offsets)
    return (
        *([values[known]] for values in of_examples),
        *([values[rows].copy()] for values in (block.workers, described.pulls)),
    )


def _outliers_and_ends(block: Block, described: _Described) -> tuple[Array, Largest, Largest]:
    """Each worker's outliers; and of the other ratings, minus the lowest, and the highest."""
    counts = np.bincount(block.workers[described.is_outlier], minlength=block.n_workers)
    ordinary = block.labels[~described.is_outlier]
    return counts, Largest(-ordinary.min(initial=np.inf)), Largest(ordinary.max(initial=-np.inf))


def _bounds(
    described: PerBlock[_Described], lowest: float, highest: float, gold: Array
) -> tuple[float, float]:
    """Keep labels within the ratings. Gold may lead past an end, unless ratings pile up there."""
    if lowest > highest:
        return -np.inf, np.inf
    if not len(gold):
        return lowest, highest
    counts = described.run.sum(_count_equal, lowest, highest)
    is_end = counts > max(_SHARE_AT_AN_END * described.run.n_responses, 2)
    floor = 0.0 if min(lowest, gold.min()) >= 0 else -np.inf
    return (
        lowest if is_end[0] and gold.min() >= lowest else floor,
        highest if is_end[1] and gold.max() <= highest else np.inf,
    )


def _count_equal(block: Block, *values: float) -> Array:
    return np.array([np.count_nonzero(block.labels == value) for value in values])


def _values(
    block: Block,
    described: _Described,
    correction: Correction,
    quantile: float,
    bounds: tuple[float, float],
) -> Array:
    estimates, variances = correction.apply(described.estimates, described.variances)
    if correction.reweighting is not None:
        estimates += per_example(block, correction.reweighting[block.workers] * described.pulls)
    labels, margins = np.clip(estimates, *bounds), quantile * np.sqrt(variances)
    low, high = np.minimum(estimates - margins, labels), np.maximum(estimates + margins, labels)
    return np.stack([labels, low, high])


def _worker_columns(
    workers: Workers, correction: Correction, compared: Array, n_gold: int
) -> dict[str, Array]:
    """Describe the workers against the truth, which gold has shifted and stretched."""
    shift, stretch, _ = correction.line
    weights = workers.weights * (1 + workers.tilt) ** 2
    if correction.reweighting is not None:
        weights *= np.maximum(1 + correction.reweighting, 0)
    judged = np.where(compared | (n_gold > 0), 1.0, np.nan)
    return {
        "bias": judged * (workers.bias - shift),
        "spread": np.where(compared, np.sqrt(workers.noise), np.nan),
        "weight": weights,
        "slope": judged * ratio(1 + workers.tilt, 1 + stretch),
    }
