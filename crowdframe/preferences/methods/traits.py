"""The workers' traits in the default method, and the priors that they share."""

from collections.abc import Callable

import numpy as np

from crowdframe._typing import Array
from crowdframe.preferences.comparisons import Comparisons

SENSITIVITY, SIDE_BIAS, LOG_TIE_ODDS, DOUBT = range(4)

_USUAL_VARIANCES, _IMAGINED_WORKERS = np.array([0.25, 0.1, 0.5]), 3
"""The priors' variances start here, and stay near while there are few workers."""
_MAX_VARIANCES = np.array([2.0, 4.0, 9.0])
_PRECISION_OF_MEANS = np.array([0.0, 10.0, 0.0])
"""Without it, an item that is always shown on one side would pass for the crowd's side bias."""
_ONE_SIDED = 0.95
"""If one side wins this often, the table lists the winner first, and says nothing about sides."""
_RESPONSES_TO_TELL = 5
"""With fewer, a worker's trait cannot be told from noise, and says nothing about the variance."""
_MAX_STEP = 1.0


class Traits:
    """``values`` has one row per trait and one column per worker. Each trait has a Normal prior.

    A last row holds the posterior variance of the sensitivity.
    """

    def __init__(self, data: Comparisons) -> None:
        lefts, ties, rights = np.bincount(data.outcome, minlength=3)
        self.n_labels = np.diff(data.offsets)
        self.free = np.array([True, max(lefts, rights) < _ONE_SIDED * (lefts + rights), ties > 0])
        tie_odds = 2 * ties / (lefts + rights + 1) if ties else 1e-100
        self.means, self.variances = np.array([1, 0, np.log(tie_odds)]), _USUAL_VARIANCES.copy()
        self.values = np.repeat(np.append(self.means, 0)[:, None], len(data.workers), axis=1)

    def start_from_gold(self, sweep: Callable[[], tuple[Array, Array]]) -> None:
        """Start each sensitivity from how the worker treats the gold items."""
        self.values[SENSITIVITY] = 0
        gradients, curvatures = sweep()[0][:, SENSITIVITY]
        self.values[SENSITIVITY] = (gradients + 0.5) / (curvatures + 1)
        self._fix_scale()
        self.variances[SENSITIVITY] += np.mean((self.values[SENSITIVITY] - 1) ** 2)

    def step(self, gradients: Array, curvatures: Array) -> float:
        """Take a Newton step on the priors and on each worker; return the mean change."""
        before = self.values.copy()
        for trait in np.flatnonzero(self.free).tolist():
            own, curvature, variance = self.values[trait], curvatures[trait], self.variances[trait]
            # Each worker alone says: my trait is evidence / curvature, give or take 1 / curvature.
            evidence = gradients[trait] + curvature * own
            shrinkage = 1 / (1 + curvature * variance)
            weights = curvature * shrinkage
            precision = weights.sum() + _PRECISION_OF_MEANS[trait] + 0.1
            mean = ((evidence * shrinkage).sum() + 0.1 * self.means[trait]) / precision
            mean = self.means[trait] + np.clip(mean - self.means[trait], -_MAX_STEP, _MAX_STEP)
            pulls = (evidence - curvature * mean) * shrinkage
            own += (mean + variance * pulls - own).clip(-_MAX_STEP, _MAX_STEP)
            if trait == SENSITIVITY:
                self.values[DOUBT] = variance * shrinkage
            self.variances[trait] = self._next_variance(trait, pulls, weights)
            self.means[trait] = mean
        self._fix_scale()
        return self._mean(np.abs(self.values - before).max(axis=0))

    def columns(self, typical_gap: float) -> dict[str, Array]:
        """The columns of the workers' table."""
        sensitivity, bias, log_tie_odds, _ = self.values
        reliability = np.zeros(len(bias))
        for side in (1, -1):
            half = ((sensitivity * typical_gap + side * bias) / 2).clip(-100, 100)
            reliability += np.sinh(half) / (2 * np.cosh(half) + np.exp(log_tie_odds))
        side_bias = bias if self.free[SIDE_BIAS] else np.full(len(bias), np.nan)
        return {"reliability": reliability, "side_bias": side_bias, "sensitivity": sensitivity}

    def _next_variance(self, trait: int, pulls: Array, weights: Array) -> float:
        """A Newton step, since EM's update crawls when most workers give few responses."""
        variance, usual = self.variances[trait], _USUAL_VARIANCES[trait]
        telling = self.n_labels >= _RESPONSES_TO_TELL
        squares, weights = pulls[telling] ** 2 * variance, weights[telling] * variance
        slope = (squares - weights).sum() + _IMAGINED_WORKERS * (usual / variance - 1)
        curvature = max((weights**2).sum(), (weights * (2 * squares - weights)).sum())
        curvature += _IMAGINED_WORKERS * max(1, 2 * usual / variance - 1)
        factor = 1 + slope / curvature
        return min(variance * np.clip(factor, 0.2, 3), _MAX_VARIANCES[trait])

    def _fix_scale(self) -> None:
        """Only sensitivity times score is determined, so the mean sensitivity is set to 1.

        The mean is weighted by the sensitivity, so that careless workers do not change the scale.
        """
        sizes = np.abs(self.values[SENSITIVITY])
        if total := self._mean(sizes):
            size = self._mean(sizes**2) / total
            self.values[SENSITIVITY] /= size
            self.means[SENSITIVITY] /= size

    def _mean(self, per_worker: Array) -> float:
        return float((per_worker * self.n_labels).sum() / max(self.n_labels.sum(), 1))
