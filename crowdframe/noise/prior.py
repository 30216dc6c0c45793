"""What the features say about each example's class, trusted as far as the responses bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from crowdframe._typing import Array

TINY = 1e-9
DOUBT = 0.02
"""No classifier may make a class less than this share as likely as it was."""


@dataclass(frozen=True)
class FeaturePrior:
    """Class probabilities before any response: the shares, times each classifier's weighed lift."""

    signals: Array
    log_shares: Array
    parameters: Array
    """A weight for each classifier, then an offset for each class."""
    gain: float = 0.0
    """The responses' penalised log-likelihood; for evidence that averages 1, what features add."""

    @classmethod
    def start(
        cls, opinions: Sequence[Array], known: Array, n_answered: int, shares: Array
    ) -> "FeaturePrior":
        """Begin with no trust in the ``opinions``, which are about the rows ``known``."""
        signals = np.zeros((len(opinions), max(n_answered, known[-1] + 1), len(shares)))
        for signal, opinion in zip(signals, opinions, strict=True):
            lift = opinion / (opinion[known < n_answered].mean(axis=0) + TINY)
            signal[known] = np.log((1 - DOUBT) * lift + DOUBT)
        return cls(signals, np.log(shares), np.zeros(len(signals) + len(shares)))

    def logs(self, parameters: Array | None = None, n_rows: int | None = None) -> Array:
        chosen = self.parameters if parameters is None else parameters
        weights, offsets = np.split(chosen, [len(self.signals)])
        lifts = np.einsum("m,mik->ik", weights, self.signals[:, :n_rows])
        return log_softmax(lifts + offsets + self.log_shares, axis=1)

    def posterior(self, evidence: Array) -> Array:
        logs = self.logs()
        logs[: len(evidence)] += evidence
        return softmax(logs, axis=1)

    def fitted(self, evidence: Array) -> "FeaturePrior":
        """Make the responses most likely, summed over each example's unknown class.

        This sees through label noise, which fitting to the inferred labels would not.
        """
        peaks = evidence.max(axis=1, keepdims=True)
        likelihoods = np.exp(evidence - peaks) + TINY**2
        signals = self.signals[:, : len(evidence)]

        def loss(parameters: Array) -> tuple[float, Array]:
            before = np.exp(self.logs(parameters, len(evidence)))
            totals = np.einsum("ik,ik->i", before, likelihoods)[:, None]
            moved = before * (likelihoods / totals - 1)
            slope = np.append(np.einsum("mik,ik->m", signals, moved), moved.sum(axis=0))
            return parameters @ parameters / 2 - np.log(totals).sum(), parameters - slope

        bounds = [(0, None)] * len(signals) + [(None, None)] * len(self.log_shares)
        best = minimize(loss, self.parameters, jac=True, method="L-BFGS-B", bounds=bounds)
        return FeaturePrior(self.signals, self.log_shares, best.x, peaks.sum() - best.fun)
