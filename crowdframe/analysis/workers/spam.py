"""The probability that a worker's answers say next to nothing about the true class.

Three accounts of a worker compete by Bayes' rule: a coin of some accuracy, chance included; one
habit of answering whatever the class; and a habit for each class, as one who swaps classes has.
"""

import numpy as np

from crowdframe._typing import Array
from crowdframe.analysis.workers.peer_review import Answers, Verdicts
from crowdframe.kernels.audit import spam as kernels

LIKELY_SPAM = 0.8
"""The score from which charts and reports mark a worker."""
_NEXT_TO_NOTHING = 0.025
"""Of the information in the true class. On two even classes, an accuracy of 59% carries that."""
_SKILLS = np.array([*np.arange(0.05, 1, 0.1), 0.998])
_PRIOR_GUESSES, _PRIOR_ONE_HABIT, _PRIOR_HABITS, _PRIOR_SKILLED, _PRIOR_CONTRARY = (
    0.1, 0.05, 0.05, 0.75, 0.05,
)  # fmt: skip
_WORKERS_AT_ONCE = 1 << 16


def spam_scores(answers: Answers, verdicts: Verdicts) -> Array:
    """Score each worker; NaN where nothing was judged, or there is only one class."""
    n_classes, n_workers = answers.crowd.n_classes, answers.crowd.n_workers
    scores = np.full(n_workers, np.nan)
    if n_classes < 2:
        return scores
    chance = 1 / n_classes
    hits = chance + np.concatenate([[0], _SKILLS * (1 - chance), -_SKILLS * chance])
    misses = (1 - hits) / (n_classes - 1)
    information = 1 + (hits * np.log(hits) + (1 - hits) * np.log(misses)) / np.log(n_classes)
    leaning = (0.3 + _SKILLS) / (0.3 + _SKILLS).sum()
    coins = [_PRIOR_GUESSES, *_PRIOR_SKILLED * leaning, *_PRIOR_CONTRARY * leaning]
    log_prior = np.log([_PRIOR_ONE_HABIT, _PRIOR_HABITS, *coins])

    for start in range(0, n_workers, _WORKERS_AT_ONCE):
        part = slice(start, start + _WORKERS_AT_ONCE)
        offsets = answers.offsets[start : part.stop + 1]
        tables, by_coin = np.zeros((len(offsets) - 1, 3)), np.zeros((len(offsets) - 1, len(hits)))
        kernels.table_evidence(offsets, answers.labels, verdicts.likeliest, n_classes, tables)
        kernels.coin_evidence(offsets, verdicts.support, hits, misses, by_coin)
        logs = np.hstack([tables[:, :2], by_coin]) + log_prior
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        # An unclear reference hides part of what the answers say.
        idle = weights[:, 0] + weights[:, 1] * _says_nothing(tables[:, 2] / verdicts.clarity[part])
        idle += (weights[:, 2:] * _says_nothing(information)).sum(axis=1)
        scores[part] = np.minimum(idle / weights.sum(axis=1), 1)
    return scores


def _says_nothing(information: Array) -> Array:
    """A soft step, so that the score does not jump at the threshold."""
    return 1 / (1 + (information / _NEXT_TO_NOTHING) ** 3)
