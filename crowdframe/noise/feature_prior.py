"""A class prior from the features, weighted by how well it predicts the responses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from crowdframe._typing import Array

TINY = 1e-9
SMOOTHING = 0.02
"""The lowest lift, so that no classifier can rule out a class."""


@dataclass(frozen=True)
class FeaturePrior:
    """Class probabilities before any response: ``shares * prod(lift ** weight)``, normalised.

    A classifier's lift is its probability for a class, divided by its mean for that class.
    """

    log_lifts: Array
    log_shares: Array
    parameters: Array
    """A weight for each classifier, then an offset for each class."""
    gain: float = 0.0
    """The penalised log-likelihood. If the evidence averages 1, this is what the features add."""

    @classmethod
    def start(
        cls, predictions: Sequence[Array], known: Array, n_answered: int, shares: Array
    ) -> "FeaturePrior":
        """Start with zero weights. ``predictions`` are for the rows ``known``."""
        log_lifts = np.zeros((len(predictions), max(n_answered, known[-1] + 1), len(shares)))
        for log_lift, prediction in zip(log_lifts, predictions, strict=True):
            lift = prediction / (prediction[known < n_answered].mean(axis=0) + TINY)
            log_lift[known] = np.log((1 - SMOOTHING) * lift + SMOOTHING)
        return cls(log_lifts, np.log(shares), np.zeros(len(log_lifts) + len(shares)))

    def logs(self, parameters: Array | None = None, n_rows: int | None = None) -> Array:
        chosen = self.parameters if parameters is None else parameters
        weights, offsets = np.split(chosen, [len(self.log_lifts)])
        lifts = np.einsum("m,mik->ik", weights, self.log_lifts[:, :n_rows])
        return log_softmax(lifts + offsets + self.log_shares, axis=1)

    def posterior(self, evidence: Array) -> Array:
        logs = self.logs()
        logs[: len(evidence)] += evidence
        return softmax(logs, axis=1)

    def fitted(self, evidence: Array) -> "FeaturePrior":
        """Maximise the likelihood of the responses, summed over each example's unknown class.

        Unlike a fit to the inferred labels, this allows for label noise.
        """
        peaks = evidence.max(axis=1, keepdims=True)
        likelihoods = np.exp(evidence - peaks) + TINY**2
        log_lifts = self.log_lifts[:, : len(evidence)]

        def loss(parameters: Array) -> tuple[float, Array]:
            before = np.exp(self.logs(parameters, len(evidence)))
            totals = np.einsum("ik,ik->i", before, likelihoods)[:, None]
            moved = before * (likelihoods / totals - 1)
            slope = np.append(np.einsum("mik,ik->m", log_lifts, moved), moved.sum(axis=0))
            return parameters @ parameters / 2 - np.log(totals).sum(), parameters - slope

        bounds = [(0, None)] * len(log_lifts) + [(None, None)] * len(self.log_shares)
        best = minimize(loss, self.parameters, jac=True, method="L-BFGS-B", bounds=bounds)
        return FeaturePrior(self.log_lifts, self.log_shares, best.x, peaks.sum() - best.fun)
