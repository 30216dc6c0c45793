"""Learning from gold what the workers cannot show: the mistakes that they share."""

import numpy as np

from crowdframe._blas import one_blas_thread
from crowdframe._typing import Array
from crowdframe.tags.encoding import Ticks

# The prior deviations of the weights of a constant, the log odds and the vote, and of a tag's own.
_DEVIATIONS, _TAG_DEVIATION = (0.5, 0.2, 0.5), 0.5
_LARGEST_LOG_ODDS = 8


def corrected_by_gold(ticks: Ticks, log_odds: Array, votes: Array) -> Array:
    """Fit a logistic correction on the ticked cells of the gold examples, and apply it to all."""
    cells = np.flatnonzero((ticks.known >= 0) & (ticks.shares > 0))
    if len(cells) == 0:
        return log_odds
    from scipy.optimize import minimize

    bounded = np.clip(log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    features = np.array(_DEVIATIONS)[:, None] * [np.ones(len(votes)), bounded, votes]
    own, tags, known = features[:, cells], ticks.cell_tags[cells], ticks.known[cells]
    n_shared, n_tags = len(features), len(ticks.names)

    def shift(weights: Array, features: Array, tags: Array) -> Array:
        shared = (weights[:n_shared, None] * features).sum(axis=0)
        return shared + _TAG_DEVIATION * weights[n_shared:][tags]

    def loss(weights: Array) -> tuple[float, Array]:
        scores = bounded[cells] + shift(weights, own, tags)
        normalisers = np.logaddexp(0, scores)
        errors = np.exp(scores - normalisers) - known
        slopes = (own * errors).sum(axis=1), _TAG_DEVIATION * np.bincount(tags, errors, n_tags)
        value = (normalisers - known * scores).sum() + (weights**2).sum() / 2
        return value, np.concatenate(slopes) + weights

    with one_blas_thread():
        start = np.zeros(n_shared + n_tags)
        fitted = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-12)
    return log_odds + shift(fitted.x, features, ticks.cell_tags)
