"""The mean, the median, CRH and CATD.

CRH: Li et al. (SIGMOD 2014), Resolving conflicts in heterogeneous data by truth discovery and
source reliability estimation. CATD: Li et al. (VLDB 2014), A confidence-aware approach for truth
discovery on long-tail data.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, PerBlock, Run
from crowdframe.inference.engine.loop import Loop, Trace
from crowdframe.ratings.encoding import (
    Rated,
    in_order,
    middle_ratings,
    per_example,
    per_response,
    relative_weights,
)
from crowdframe.tables.results import ratio

_PSEUDO_RESPONSES = 4
_SMALLEST_SHARE = 1e-12


def fit_mean(run: Run) -> Rated:
    run, equal = in_order(run), np.ones(run.n_workers)
    return _described(run.map(_means, equal), equal, Trace())


def fit_median(run: Run) -> Rated:
    # Under normal noise, the variance of a median approaches π / 2 times that of a mean.
    return _described(in_order(run).map(_medians), np.ones(run.n_workers), Trace(), np.pi / 2)


def fit_crh(run: Run, loop: Loop) -> Rated:
    def weigh(shares: Array) -> Array:
        # The worst worker keeps a trace of weight, for the examples that only they rated.
        return np.maximum(np.log(shares.max(initial=0) / shares), _SMALLEST_SHARE)

    return _reweigh("crh", run, loop, True, weigh)


def fit_catd(run: Run, loop: Loop) -> Rated:
    # The 2.5% quantile of chi-squared, which gives the upper bound of a worker's variance.
    quantiles = special.chdtri(run.n_labels, 0.975)
    return _reweigh("catd", run, loop, False, lambda shares: quantiles / shares)


def _reweigh(
    name: str, run: Run, loop: Loop, normalized: bool, weigh: Callable[[Array], Array]
) -> Rated:
    """Alternate weighted means with weights from each worker's share of the total loss."""
    run, weights = in_order(run), np.ones(run.n_workers)
    truth = run.map(_means, weights)
    noise = np.sqrt(truth.sum(_losses, False).sum() / max(run.n_responses, 1)) or 1.0

    def next_round() -> tuple[float, None]:
        nonlocal weights
        losses = truth.sum(_losses, normalized)
        weights = weigh(np.maximum(losses / (losses.sum() or 1.0), _SMALLEST_SHARE))
        return truth.update(_move, weights) / max(run.n_examples, 1) / noise, None

    trace = loop.run(name, next_round)
    return _described(truth, weights, trace)


def _with_gold(block: Block, values: Array) -> Array:
    return np.where(np.isnan(block.gold), values, block.gold)


def _medians(block: Block) -> Array:
    lower, upper = middle_ratings(block)
    return _with_gold(block, (lower + upper) / 2)


def _means(block: Block, weights: Array) -> Array:
    # Measured from one of the ratings, so that equal ratings give exactly their value.
    origin, own = middle_ratings(block)[0], weights[block.workers]
    shift = per_example(block, own * (block.labels - per_response(block, origin)))
    return _with_gold(block, origin + shift / per_example(block, own))


def _move(block: Block, truth: Array, weights: Array) -> float:
    new = _means(block, weights)
    change = np.abs(new - truth).sum()
    truth[:] = new
    return change


def _squares_about_mean(block: Block) -> Array:
    shifted = block.labels - per_response(block, middle_ratings(block)[0])
    means = per_example(block, shifted) / np.diff(block.offsets)
    return per_example(block, (shifted - per_response(block, means)) ** 2)


def _losses(block: Block, truth: Array, normalized: bool) -> Array:
    losses = (block.labels - per_response(block, truth)) ** 2
    if normalized:
        deviations = np.sqrt(_squares_about_mean(block) / np.diff(block.offsets))
        losses /= per_response(block, np.where(deviations > 0, deviations, np.inf))
    return np.bincount(block.workers, losses, block.n_workers)


def _described(
    truth: PerBlock[Array], weights: Array, trace: Trace, inefficiency: float = 1.0
) -> Rated:
    """Add intervals, and describe each worker by their differences from the consensus."""
    run = truth.run
    counts, sums, squares, within = truth.sum(_differences)
    bias = ratio(sums, counts)
    spread = np.sqrt(ratio(np.maximum(squares - sums * bias, 0), np.maximum(counts - 1, 0)))
    freedom = run.n_responses - run.n_examples
    values = truth.map(_intervals, weights, float(ratio(within, freedom)), freedom, inefficiency)
    columns = {"bias": bias, "spread": spread, "weight": relative_weights(run, weights)}
    return Rated(values, columns, trace)


def _differences(block: Block, truth: Array) -> tuple[Array, Array, Array, float]:
    compared = per_response(block, (np.diff(block.offsets) > 1) | ~np.isnan(block.gold))
    residuals = (block.labels - per_response(block, truth))[compared]
    counts, sums, squares = (
        np.bincount(block.workers[compared], residuals**power, block.n_workers)
        for power in range(3)
    )
    return counts, sums, squares, _squares_about_mean(block).sum()


def _intervals(
    block: Block, truth: Array, weights: Array, pooled: float, freedom: int, inefficiency: float
) -> Array:
    """Student's interval, with each example's variance shrunk toward the pooled one."""
    own_freedom, own = np.diff(block.offsets) - 1 + _PSEUDO_RESPONSES, weights[block.workers]
    variances = (_squares_about_mean(block) + _PSEUDO_RESPONSES * pooled) / own_freedom
    variances *= inefficiency * per_example(block, own**2) / per_example(block, own) ** 2
    distinct, which = np.unique(np.minimum(own_freedom, freedom), return_inverse=True)
    margins = special.stdtrit(distinct, 0.975)[which] * np.sqrt(variances)
    return np.stack([truth, truth - margins, truth + margins])
