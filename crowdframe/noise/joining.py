"""Joining the crowd's probabilities with classifiers', as docs/noise.md explains.

All arrays are examples by classes. The examples with responses come first; any others follow.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import entr, log_softmax, softmax

from crowdframe.kernels.jit import Array
from crowdframe.noise.workers import Responses

_TINY = 1e-9
_DOUBT = 0.02  # No classifier may make a class less than this share as likely as it was.
_REFIT_ROUNDS = 10
# The correlation that features show, per share of entropy explained, if they see what workers see.
_FULL_ECHO = 1 / 3


def joined(crowd: Array, responses: Responses, opinions: Sequence[Array], known: Array) -> Array:
    """Give every example its probabilities.

    ``opinions`` are each classifier's out-of-fold probabilities for the rows ``known``, those with
    features. The other rows keep the ``crowd``'s.
    """
    n_answered, n_classes = crowd.shape
    n_rows = max(n_answered, known[-1] + 1)
    heard = known[known < n_answered]
    shares = crowd.mean(axis=0) + _TINY
    alone = np.vstack([crowd, np.tile(shares, (n_rows - n_answered, 1))])
    signals = np.zeros((len(opinions), n_rows, n_classes))
    for signal, opinion in zip(signals, opinions, strict=True):
        lift = opinion / (opinion[: len(heard)].mean(axis=0) + _TINY)
        signal[known] = np.log((1 - _DOUBT) * lift + _DOUBT)

    evidence = np.log((crowd + _TINY) / shares)
    prior = _FeaturePrior.start(signals, shares).fitted(evidence)
    if prior.gain <= np.log(len(heard)):  # No more than chance gives: the features earn nothing.
        return alone

    entropy = entr(shares).sum()
    explained = np.clip(_information(np.exp(prior.logs()[heard])) / entropy, 0, 1)
    sizes = responses.sizes[heard]
    by_others = _information(crowd[heard]) / entropy * np.mean(1 - 1 / sizes)
    as_inferred = prior.posterior(evidence)
    refitted = _with_workers_refitted(prior, responses, as_inferred)
    witness = _mix(as_inferred, refitted, explained / (explained + by_others + _DOUBT))

    plain = _no_surer_than_earned(opinions[0], crowd[heard])
    echo = np.vstack([crowd[heard] + explained**2, np.ones((len(known) - len(heard), n_classes))])
    echo *= plain
    echo /= echo.sum(axis=1, keepdims=True)

    several = np.flatnonzero(sizes > 1)
    correlation = _correlation_within_classes(
        (responses.votes[heard] / sizes)[several], plain[several], witness[heard[several]]
    )
    full = _FULL_ECHO * explained
    # The ratio of the two, shrunk to 0 where two standard errors of the correlation would hide it.
    dependence = correlation * full / (full**2 + 4 / max(len(several), 1))
    alone[known] = _mix(witness[known], echo, np.clip(dependence, 0, 1))
    return alone


@dataclass(frozen=True)
class _FeaturePrior:
    """Class probabilities before any response: the shares, times each classifier's weighed lift."""

    signals: Array
    log_shares: Array
    parameters: Array
    """A weight for each classifier, then an offset for each class."""
    gain: float = 0.0
    """The responses' penalised log-likelihood; for evidence that averages 1, what features add."""

    @classmethod
    def start(cls, signals: Array, shares: Array) -> "_FeaturePrior":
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

    def fitted(self, evidence: Array) -> "_FeaturePrior":
        """Make the responses most likely, summed over each example's unknown class.

        This sees through label noise, which fitting to the inferred labels would not.
        """
        peaks = evidence.max(axis=1, keepdims=True)
        likelihoods = np.exp(evidence - peaks) + _TINY**2
        signals = self.signals[:, : len(evidence)]

        def loss(parameters: Array) -> tuple[float, Array]:
            before = np.exp(self.logs(parameters, len(evidence)))
            totals = np.einsum("ik,ik->i", before, likelihoods)[:, None]
            moved = before * (likelihoods / totals - 1)
            slope = np.append(np.einsum("mik,ik->m", signals, moved), moved.sum(axis=0))
            return parameters @ parameters / 2 - np.log(totals).sum(), parameters - slope

        bounds = [(0, None)] * len(signals) + [(None, None)] * len(self.log_shares)
        best = minimize(loss, self.parameters, jac=True, method="L-BFGS-B", bounds=bounds)
        return _FeaturePrior(self.signals, self.log_shares, best.x, peaks.sum() - best.fun)


def _with_workers_refitted(prior: _FeaturePrior, responses: Responses, belief: Array) -> Array:
    """Raykar et al.'s EM. The features expose a poor worker even if nobody else shares the work."""
    n_answered = len(responses.votes)
    # Workers who err together count as fewer.
    discount = 1 + responses.shared_error(belief[:n_answered]) * (responses.sizes - 1)
    for _ in range(_REFIT_ROUNDS):
        evidence = responses.log_likelihoods(belief[:n_answered]) / discount
        prior = prior.fitted(evidence)
        belief = prior.posterior(evidence)
    return belief


def _no_surer_than_earned(opinion: Array, crowd: Array) -> Array:
    """Flatten a classifier's probabilities if that predicts the crowd's labels better."""
    logs = np.log(opinion + _DOUBT / opinion.shape[1])
    usual = np.log(opinion[: len(crowd)].mean(axis=0) + _TINY)
    labels = np.arange(len(crowd)), crowd.argmax(axis=1)

    def flattened(power: float) -> Array:
        return log_softmax(power * logs + (1 - power) * usual, axis=1)

    best = minimize_scalar(lambda power: -flattened(power)[labels].sum(), bounds=(0, 1))
    return np.exp(flattened(best.x))


def _correlation_within_classes(first: Array, second: Array, belief: Array) -> float:
    """Correlate two supports for the true class, which is 0 if they err independently."""
    totals = belief.sum(axis=0) + _TINY
    a, b = (support - (belief * support).sum(axis=0) / totals for support in (first, second))
    return (belief * a * b).sum() / np.sqrt((belief * a**2).sum() * (belief * b**2).sum() + _TINY)


def _information(probabilities: Array) -> float:
    """By how much the rows are, on average, surer than their mean, in nats."""
    return entr(probabilities.mean(axis=0)).sum() - entr(probabilities).sum(axis=1).mean()


def _mix(first: Array, second: Array, share: float) -> Array:
    return (1 - share) * first + share * second
