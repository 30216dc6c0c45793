"""Platt's logistic curve from confidence to accuracy, fitted to very few examples.

A few dozen examples cannot fix both the curve's level and its slope. So both get a prior, and
the curves that the examples allow are averaged.
"""

from collections.abc import Callable

import numpy as np

from crowdframe._typing import Array

# Before any gold is seen, accuracy is expected this far under the mean confidence, give or take.
_USUAL_EXCESS, _EXCESS_SPREAD = 0.07, 0.08
_LOG_SLOPE_SPREAD = 0.6
# Log odds that average or vary more than this are seldom earned.
_PLAUSIBLE_MEAN, _PLAUSIBLE_SPREAD = 2.5, 1.5
_KNOTS = np.linspace(-4, 9, 326)
_CLAIMS = 1 / (1 + np.exp(-3 * np.sinh(_KNOTS / 3)))


def _evidence(confidence: Array) -> Array:
    """Log odds, drawn in beyond 3, so that 0.999 and 0.999999 differ but neither dominates."""
    bounded = np.clip(confidence, _CLAIMS[0], _CLAIMS[-1])
    return 3 * np.arcsinh(np.log(bounded / (1 - bounded)) / 3)


def fit_curve(confidence: Array, right: Array, population: Array) -> Callable[[Array], Array]:
    """Fit a rising curve to whether examples of this ``confidence`` were ``right``.

    ``population`` holds the confidences of all the examples, scored or not.
    """
    n_right, n_wrong = _counts(confidence[right]), _counts(confidence[~right])
    shares = _counts(population) / len(population)
    centre = float(shares @ _KNOTS)
    usual_slope = 1 / max(1.0, float(shares @ (_KNOTS - centre) ** 2) ** 0.5 / _PLAUSIBLE_SPREAD)
    # A method that is nearly certain of everything says little about its accuracy.
    excess_spread = _EXCESS_SPREAD * max(1.0, centre / _PLAUSIBLE_MEAN) ** 2

    # Levels and log slopes on a grid that closes in on the posterior, however narrow it is.
    middle, reach = np.array([1.0, 0.0]), np.array([8.0, 3.0])
    unit = np.stack(np.meshgrid(*[np.linspace(-1, 1, 31)] * 2), axis=2).reshape(-1, 2)
    for _ in range(4):
        grid = middle + reach * unit
        lines = grid[:, :1] + usual_slope * np.exp(grid[:, 1:]) * (_KNOTS - centre)
        log_right, log_wrong = -np.logaddexp(0, -lines), -np.logaddexp(0, lines)
        curves = np.exp(log_right)
        surprise = ((_CLAIMS - curves) @ shares - _USUAL_EXCESS) / excess_spread
        log_posterior = (
            log_right @ n_right
            + log_wrong @ n_wrong
            - 0.5 * surprise**2
            + np.log(np.exp(log_right + log_wrong) @ shares + 1e-300)  # From level to accuracy.
            - 0.5 * (grid[:, 1] / _LOG_SLOPE_SPREAD) ** 2
        )
        weights = np.exp(log_posterior - log_posterior.max())
        weights /= weights.sum()
        middle = weights @ grid
        reach = np.maximum(4 * np.sqrt(weights @ (grid - middle) ** 2), reach / 8)
    curve = weights @ curves
    return lambda values: np.interp(_evidence(values), _KNOTS, curve)


def _counts(confidence: Array) -> Array:
    nearest = np.searchsorted((_KNOTS[1:] + _KNOTS[:-1]) / 2, _evidence(confidence))
    return np.bincount(nearest, minlength=len(_KNOTS))
