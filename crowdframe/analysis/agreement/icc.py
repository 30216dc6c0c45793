"""The six intraclass correlations (Shrout and Fleiss 1979; McGraw and Wong 1996).

Workers may skip examples. The variance components then come from fitting constants (Henderson's
method III), which on a complete table is the usual analysis of variance.
"""

from typing import NamedTuple

import numpy as np

from crowdframe._typing import Array
from crowdframe.analysis.agreement.distances import from_own_group, shrunk
from crowdframe.analysis.agreement.estimate import Estimate
from crowdframe.analysis.agreement.responses import Responses

_NAMES = ("icc1", "icc2", "icc3", "icc1k", "icc2k", "icc3k")
_MAX_ROUNDS = 1000


class _Source(NamedTuple):
    """A line of the analysis of variance. It expects ``size`` times its variance plus the error."""

    mean_square: float
    freedom: float
    size: float


def intraclass_correlations(responses: Responses, values: Array) -> dict[str, Estimate]:
    """Those of one rating, then of an example's mean, for classes with these ``values``."""
    if responses.pairable.sum() < 2:
        return dict.fromkeys(_NAMES, Estimate(np.nan, np.nan, np.nan))
    examples, workers, ratings = _one_rating_per_answer(responses, shrunk(values))
    sizes = np.bincount(examples)
    n, n_examples, n_workers = len(ratings), len(sizes), workers.max() + 1
    n_parts = _count_connected(examples, workers)
    total = _squares(np.zeros(n, np.intp), ratings)
    in_examples, in_workers = _squares(examples, ratings), _squares(workers, ratings)
    unexplained = _squares(examples, ratings - _worker_effects(examples, workers, ratings)[workers])

    def source(squares: float, freedom: int, weight: float = 0) -> _Source:
        divisor = np.float64(freedom or np.nan)
        return _Source(squares * (squares > 1e-13 * total) / divisor, divisor, weight / divisor)

    between = source(total - in_examples, n_examples - 1, n - (sizes**2).sum() / n)
    of_examples = source(in_workers - unexplained, n_examples - n_parts, n - n_workers)
    of_workers = source(in_examples - unexplained, n_workers - n_parts, n - n_examples)
    error = source(unexplained, n - n_examples - n_workers + n_parts)
    k = 1 / np.mean(1 / sizes)
    with np.errstate(divide="ignore", invalid="ignore"):
        single = [
            _consistency(between, source(in_examples, n - n_examples)),
            _absolute(of_examples, of_workers, error),
            _consistency(of_examples, error),
        ]
        # The Spearman-Brown formula, which has no meaning at or below its pole.
        means = [
            np.where(1 + (k - 1) * r > 1e-12, k * r / (1 + (k - 1) * r), np.nan) for r in single
        ]
    return {name: Estimate(*r) for name, r in zip(_NAMES, single + means, strict=True)}


def _consistency(examples: _Source, error: _Source) -> Array:
    signal = examples.mean_square * _f_factors(examples.freedom, error.freedom)
    return (signal - error.mean_square) / (signal + (examples.size - 1) * error.mean_square)


def _absolute(examples: _Source, workers: _Source, error: _Source) -> Array:
    k, n, noise = examples.size, workers.size, error.mean_square
    rest = k * (workers.mean_square - noise) / n + (k - 1) * noise
    value = (examples.mean_square - noise) / (examples.mean_square + rest)
    # Satterthwaite's degrees of freedom for a sum of two mean squares.
    a, b = k * value * workers.mean_square, (n * (1 + (k - 1) * value) - k * value) * noise
    freedom = (a + b) ** 2 / (a**2 / workers.freedom + b**2 / error.freedom)
    factors = _f_factors(examples.freedom, freedom if freedom > 0 else error.freedom)
    signal = examples.mean_square * factors
    return (signal - noise) / (signal + rest)


def _f_factors(above: float, below: float) -> Array:
    """What a ratio of mean squares is multiplied by for the estimate and the interval's ends."""
    from scipy.special import fdtri

    low, high = 1 / fdtri(above, below, 0.975), fdtri(below, above, 0.975)
    return np.array([1, np.minimum(low, 1), np.maximum(high, 1)])


def _one_rating_per_answer(responses: Responses, values: Array) -> tuple[Array, Array, Array]:
    """Dense codes and ratings of the pairable examples. A worker's several ratings are averaged."""
    ratings = np.bincount(responses.answers, responses.weights * values[responses.labels])
    first = np.flatnonzero(np.diff(responses.answers, prepend=-1))
    kept = responses.pairable[responses.examples[first]]
    examples, workers = (
        (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        for codes in (responses.examples[first[kept]], responses.crowd.workers[first[kept]])
    )
    return examples, workers, ratings[kept] - ratings[kept].min()


def _centred(groups: Array, values: Array, sizes: Array) -> Array:
    return values - (np.bincount(groups, values) / sizes)[groups]


def _squares(groups: Array, values: Array) -> float:
    return (_centred(groups, from_own_group(groups, values), np.bincount(groups)) ** 2).sum()


def _worker_effects(examples: Array, workers: Array, ratings: Array) -> Array:
    """Fit rating = example + worker by least squares, with conjugate gradients on the workers."""
    sizes, loads = np.bincount(examples), np.bincount(workers)
    residual = np.bincount(workers, _centred(examples, ratings, sizes))
    effects, direction = np.zeros(len(loads)), residual / loads
    left = (residual * direction).sum()
    enough = 1e-18 * len(ratings) * ratings.var()
    for _ in range(_MAX_ROUNDS):
        if left <= enough:
            break
        change = np.bincount(workers, _centred(examples, direction[workers], sizes))
        step = left / (direction * change).sum()
        effects += step * direction
        residual -= step * change
        before, left = left, (residual**2 / loads).sum()
        direction = residual / loads + left / before * direction
    return effects


def _count_connected(examples: Array, workers: Array) -> int:
    """Count the teams of workers that share no example with each other."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    same, n = examples[1:] == examples[:-1], workers.max() + 1
    links = coo_matrix((np.ones(same.sum()), (workers[1:][same], workers[:-1][same])), (n, n))
    return int(connected_components(links, directed=False)[0])
