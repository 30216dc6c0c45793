"""Combining the crowd's probabilities with the classifiers', as docs/noise.md explains.

All arrays have the shape (examples, classes). The examples with responses come first.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr, log_softmax

from crowdframe._typing import Array
from crowdframe.noise.feature_prior import SMOOTHING, TINY, FeaturePrior
from crowdframe.noise.worker_model import Responses

_REFIT_ROUNDS, _WARM_UP_ROUNDS = 10, 6
_CLEARLY_SHARED_ERROR = 0.05
# The correlation per share of entropy explained, if features and workers use the same information.
_FULL_CORRELATION = 1 / 3


def combine(
    crowd: Array,
    responses: Responses,
    predictions: Sequence[Array],
    known: Array,
    refit: bool = True,
) -> Array:
    """Return every example's probabilities.

    ``predictions`` are each classifier's out-of-fold probabilities for the rows ``known``, which
    are those with features. The other rows keep their probabilities from ``crowd``.
    ``refit`` is false where ``crowd`` knows something that a refit of the workers would lose.
    """
    with_both = known[known < len(crowd)]
    n_unanswered = len(known) - len(with_both)
    shares = crowd.mean(axis=0) + TINY
    found = np.vstack([crowd, np.tile(shares, (n_unanswered, 1))])
    evidence = np.log((crowd + TINY) / shares)
    prior = FeaturePrior.start(predictions, known, len(crowd), shares).fitted(evidence)
    if prior.gain <= np.log(len(with_both)):  # The features add no more than chance would.
        return found

    entropy, sizes = entr(shares).sum(), responses.sizes[with_both]
    explained = np.clip(_information(np.exp(prior.logs()[with_both])) / entropy, 0, 1)
    by_others = _information(crowd[with_both]) / entropy * np.mean(1 - 1 / sizes)
    independent = prior.posterior(evidence)
    if refit:
        feature_share = explained / (explained + by_others + SMOOTHING)
        independent = _independent_estimate(prior, evidence, responses, feature_share)

    plain = _tempered(predictions[0], crowd[with_both])
    correlated = plain * np.vstack(
        [crowd[with_both] + explained**2, np.ones((n_unanswered, len(shares)))]
    )
    correlated /= correlated.sum(axis=1, keepdims=True)

    several = np.flatnonzero(sizes > 1)
    votes = responses.votes[with_both] / sizes
    weight = _correlated_weight(
        votes[several], plain[several], independent[with_both[several]], explained
    )
    found[known] = _mix(independent[known], correlated, weight)
    return found


def _independent_estimate(
    prior: FeaturePrior, evidence: Array, responses: Responses, feature_share: float
) -> Array:
    """Treat the features as independent evidence, and mix two estimates.

    The first multiplies the prior by the crowd's evidence as inferred. The second refits the
    workers by Raykar et al.'s EM, in which the features expose a poor worker even if nobody else
    answered the same examples. The refit's weight grows with ``feature_share``, and with how well
    its assumption holds that workers make mistakes independently.
    """
    n_answered = len(evidence)
    posterior = as_inferred = prior.posterior(evidence)
    shared = 0.0
    for done in range(_REFIT_ROUNDS):
        if done == _WARM_UP_ROUNDS:  # Any earlier, all workers' mistakes look correlated.
            shared = responses.shared_error(posterior[:n_answered])
        evidence = responses.log_likelihoods(posterior[:n_answered])
        evidence /= 1 + shared * (responses.sizes - 1)
        prior = prior.fitted(evidence)
        posterior = prior.posterior(evidence)
    return _mix(as_inferred, posterior, max(feature_share, 1 - shared / _CLEARLY_SHARED_ERROR))


def _correlated_weight(
    votes: Array, prediction: Array, posterior: Array, explained: float
) -> float:
    """Estimate, from 0 to 1, how far the classifier makes the same mistakes as the workers.

    If their mistakes are independent, their supports for the true class are uncorrelated.
    """
    totals = posterior.sum(axis=0) + TINY
    a, b = (support - (posterior * support).sum(axis=0) / totals for support in (votes, prediction))
    spread = np.sqrt((posterior * a**2).sum() * (posterior * b**2).sum() + TINY)
    correlation, full = (posterior * a * b).sum() / spread, _FULL_CORRELATION * explained
    # The ratio of the two, shrunk to 0 where two standard errors of the correlation would hide it.
    ratio = np.clip(correlation * full / (full**2 + 4 / max(len(votes), 1)), 0, 1)
    # Flat at both ends, so that noise in a clear case does not mix in the wrong estimate.
    return ratio**2 * (3 - 2 * ratio)


def _tempered(prediction: Array, crowd: Array) -> Array:
    """Flatten a classifier's probabilities if that predicts the crowd's labels better."""
    logs = np.log(prediction + SMOOTHING / prediction.shape[1])
    usual = np.log(prediction[: len(crowd)].mean(axis=0) + TINY)
    labels = np.arange(len(crowd)), crowd.argmax(axis=1)

    def flattened(power: float) -> Array:
        return log_softmax(power * logs + (1 - power) * usual, axis=1)

    best = minimize_scalar(lambda power: -flattened(power)[labels].sum(), bounds=(0, 1))
    return np.exp(flattened(best.x))


def _information(probabilities: Array) -> float:
    """Return the entropy of the mean row minus the mean entropy of the rows, in nats."""
    return entr(probabilities.mean(axis=0)).sum() - entr(probabilities).sum(axis=1).mean()


def _mix(first: Array, second: Array, share: float) -> Array:
    return (1 - share) * first + share * second
