"""The workers' parameters in ``auto``, and their update from the statistics of a sweep."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from crowdframe._typing import Array
from crowdframe.kernels.models import ratings as kernels
from crowdframe.ratings.start import SMALLEST_VARIANCE, Scale

_OUTLIER_DEVIATIONS = 4
_FAR_DEVIATIONS = 8
_PSEUDO_RESPONSES = 10
_TILT_VARIANCE = 0.1**2
# Workers who copy each other seem free of noise. This share of the crowd's bounds their weight.
_LEAST_NOISE = 0.03


@dataclass(frozen=True)
class Workers:
    bias: Array
    tilt: Array
    """The slope of a worker's responses against the truth, minus 1."""
    noise: Array
    """The variance of each worker's noise."""
    doubt: Array
    """The variance that the uncertainty of bias and tilt adds to a corrected response."""
    votes: Array
    """How much each worker counts in the crowd's level, from 0 to 1."""
    bias_variance: float
    crowd_noise: float
    freedom: float
    """The degrees of freedom behind ``crowd_noise``."""

    @classmethod
    def alike(cls, n_workers: int, scale: Scale) -> "Workers":
        zeros, noise = np.zeros(n_workers), np.full(n_workers, scale.noise)
        return cls(zeros, zeros, noise, zeros, zeros, scale.noise / 4, scale.noise, 0.0)

    @property
    def weights(self) -> Array:
        return 1 / (self.noise + self.doubt + _LEAST_NOISE * self.crowd_noise)

    def parameters(self, scale: Scale) -> Array:
        """The table that the kernels read."""
        limits = _OUTLIER_DEVIATIONS**2 * (self.noise + _LEAST_NOISE * self.crowd_noise)
        limits = np.maximum(limits, (1.5 * scale.step) ** 2)  # One star is never a typing error.
        return np.column_stack([self.bias, self.tilt, limits, self.weights])

    def updated(self, statistics: Array, scale: Scale) -> "Workers":
        """Take one Newton step on each bias and tilt, and estimate the variances again."""
        columns = statistics.T
        counts, freedom = columns[kernels.COUNT], columns[kernels.FREEDOM]
        bias, bias_known = self._step(
            self.bias,
            self.bias_variance,
            *columns[[kernels.RESIDUAL, kernels.CURVATURE, kernels.FREEDOM]],
        )
        tilt, tilt_known = self._step(
            self.tilt,
            _TILT_VARIANCE,
            *columns[[kernels.TILT_RESIDUAL, kernels.TILT_CURVATURE, kernels.TILT_FREEDOM]],
        )

        # Responses fix neither the level nor the unit of the truth, so the average worker does.
        # Only very noisy workers lose their say. Noise often grows with the rating, so weights by
        # precision would favour low raters.
        levels = self.bias + columns[kernels.RESIDUAL] / np.maximum(counts, 1e-9)
        usual = _usual(levels, counts >= 1, scale)
        level_noise = np.maximum(self.crowd_noise, self.noise / 4)
        votes = usual * counts / (counts + level_noise / self.bias_variance)
        bias -= _mean(levels, votes) * (counts > 0)
        mean_tilt = _mean(tilt, usual * counts * np.clip(2 * (1 + tilt), 0, 1))
        tilt = (1 + tilt) / (1 + mean_tilt * tilt_known) - 1

        # MacKay's updates, which divide by the degrees of freedom, need far fewer rounds than EM.
        bias_variance = ((usual * bias**2).sum() + 0.1 * self.crowd_noise) / max(
            (usual * bias_known).sum(), 1
        )
        squares, freedom = (
            columns[kernels.SQUARES],
            np.maximum(freedom - bias_known - tilt_known, 0),
        )
        # One very noisy worker must not make all others seem noisy, through the prior.
        capped = np.minimum(squares, (3 * freedom + _OUTLIER_DEVIATIONS**2) * self.crowd_noise)
        crowd_noise = ((usual * capped).sum() + scale.noise) / ((usual * freedom).sum() + 1)
        crowd_noise = max(crowd_noise, SMALLEST_VARIANCE)
        noise = (squares + _PSEUDO_RESPONSES * crowd_noise) / (freedom + _PSEUDO_RESPONSES)
        doubt = bias_variance * (1 - bias_known)
        return Workers(bias, tilt, noise, doubt, votes, bias_variance, crowd_noise, freedom.sum())

    def _step(
        self, values: Array, prior_variance: float, pull: Array, curvature: Array, freedom: Array
    ) -> tuple[Array, Array]:
        """The new values, and the share of each that the responses decide, not the prior."""
        prior = self.noise / prior_variance
        return (pull + curvature * values) / (curvature + prior), freedom / (freedom + prior)

    def rounding_variance(self, scale: Scale) -> float:
        """The error that all workers share by rounding alike, which fades as their noise grows."""
        squared = max(scale.step**2, SMALLEST_VARIANCE)
        return squared / 12 * np.exp(-16 * self.crowd_noise / squared)

    def shared_variances(self) -> tuple[float, float]:
        """How far the mean bias and the mean tilt of so few workers may be from 0, as variances."""
        if not self.votes.any():
            return 0.0, 0.0
        shares = self.votes / self.votes.sum()
        n_workers = 1 / (shares**2).sum()
        # The variances come from the same few workers, which Student's t allows for.
        factor = (special.stdtrit(max(n_workers - 0.5, 1.5), 0.975) / 1.96) ** 2 / n_workers
        tilts = _mean(np.minimum(self.tilt**2, 0.25), self.votes)
        return factor * self.bias_variance, factor * tilts


def _mean(values: Array, weights: Array) -> float:
    return (values * weights).sum() / (weights.sum() or 1.0)


def _usual(levels: Array, is_known: Array, scale: Scale) -> Array:
    """1 for most workers, falling to 0 for one who is far off the scale, as in other units."""
    if not is_known.any():
        return np.ones(len(levels))
    squares = (levels - np.median(levels[is_known])) ** 2
    limit = _FAR_DEVIATIONS**2 * max(2.2 * np.median(squares[is_known]), scale.variance)
    return (limit / np.maximum(squares, limit)) ** 4
