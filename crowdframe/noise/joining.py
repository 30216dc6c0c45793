"""Joining the crowd's probabilities with classifiers', as docs/noise.md explains.

All arrays are examples by classes. The examples with responses come first; any others follow.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr, log_softmax

from crowdframe._typing import Array
from crowdframe.noise.prior import DOUBT, TINY, FeaturePrior
from crowdframe.noise.workers import Responses

_REFIT_ROUNDS, _SETTLING_ROUNDS = 10, 6
_CLEARLY_SHARED_ERROR = 0.05
# The correlation that features show, per share of entropy explained, if they see what workers see.
_FULL_ECHO = 1 / 3


def joined(crowd: Array, responses: Responses, opinions: Sequence[Array], known: Array) -> Array:
    """Give every example its probabilities.

    ``opinions`` are each classifier's out-of-fold probabilities for the rows ``known``, those with
    features. The other rows keep the ``crowd``'s.
    """
    heard = known[known < len(crowd)]
    n_unanswered = len(known) - len(heard)
    shares = crowd.mean(axis=0) + TINY
    found = np.vstack([crowd, np.tile(shares, (n_unanswered, 1))])
    evidence = np.log((crowd + TINY) / shares)
    prior = FeaturePrior.start(opinions, known, len(crowd), shares).fitted(evidence)
    if prior.gain <= np.log(len(heard)):  # No more than chance gives: the features earn nothing.
        return found

    entropy, sizes = entr(shares).sum(), responses.sizes[heard]
    explained = np.clip(_information(np.exp(prior.logs()[heard])) / entropy, 0, 1)
    by_others = _information(crowd[heard]) / entropy * np.mean(1 - 1 / sizes)
    witness = _as_witness(prior, evidence, responses, explained / (explained + by_others + DOUBT))

    plain = _no_surer_than_earned(opinions[0], crowd[heard])
    echo = plain * np.vstack([crowd[heard] + explained**2, np.ones((n_unanswered, len(shares)))])
    echo /= echo.sum(axis=1, keepdims=True)

    several = np.flatnonzero(sizes > 1)
    votes = responses.votes[heard] / sizes
    echoing = _echoing(votes[several], plain[several], witness[heard[several]], explained)
    found[known] = _mix(witness[known], echo, echoing)
    return found


def _as_witness(
    prior: FeaturePrior, evidence: Array, responses: Responses, features_say: float
) -> Array:
    """Join the features as independent evidence: to the crowd's as inferred, and refitted.

    The refit is Raykar et al.'s EM, in which the features expose a poor worker even if nobody else
    shares the work. It counts as far as the features have a say in judging the workers, or as far
    as its assumption holds that workers err independently.
    """
    n_answered = len(evidence)
    belief = as_inferred = prior.posterior(evidence)
    shared = 0.0
    for done in range(_REFIT_ROUNDS):
        if done == _SETTLING_ROUNDS:  # An unsettled belief makes any workers seem to err together.
            shared = responses.shared_error(belief[:n_answered])
        evidence = responses.log_likelihoods(belief[:n_answered])
        evidence /= 1 + shared * (responses.sizes - 1)
        prior = prior.fitted(evidence)
        belief = prior.posterior(evidence)
    return _mix(as_inferred, belief, max(features_say, 1 - shared / _CLEARLY_SHARED_ERROR))


def _echoing(votes: Array, opinion: Array, belief: Array, explained: float) -> float:
    """Tell from 0 to 1 how far the classifier merely sees what the workers see.

    If they err independently, their supports for the true class are uncorrelated.
    """
    totals = belief.sum(axis=0) + TINY
    a, b = (support - (belief * support).sum(axis=0) / totals for support in (votes, opinion))
    spread = np.sqrt((belief * a**2).sum() * (belief * b**2).sum() + TINY)
    correlation, full = (belief * a * b).sum() / spread, _FULL_ECHO * explained
    # The ratio of the two, shrunk to 0 where two standard errors of the correlation would hide it.
    ratio = np.clip(correlation * full / (full**2 + 4 / max(len(votes), 1)), 0, 1)
    # Flat at both ends, so that noise in a clear case does not mix in the wrong reading.
    return ratio**2 * (3 - 2 * ratio)


def _no_surer_than_earned(opinion: Array, crowd: Array) -> Array:
    """Flatten a classifier's probabilities if that predicts the crowd's labels better."""
    logs = np.log(opinion + DOUBT / opinion.shape[1])
    usual = np.log(opinion[: len(crowd)].mean(axis=0) + TINY)
    labels = np.arange(len(crowd)), crowd.argmax(axis=1)

    def flattened(power: float) -> Array:
        return log_softmax(power * logs + (1 - power) * usual, axis=1)

    best = minimize_scalar(lambda power: -flattened(power)[labels].sum(), bounds=(0, 1))
    return np.exp(flattened(best.x))


def _information(probabilities: Array) -> float:
    """By how much the rows are, on average, surer than their mean, in nats."""
    return entr(probabilities.mean(axis=0)).sum() - entr(probabilities).sum(axis=1).mean()


def _mix(first: Array, second: Array, share: float) -> Array:
    return (1 - share) * first + share * second
