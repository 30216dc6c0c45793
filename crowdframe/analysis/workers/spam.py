"""The probability that a worker's responses carry almost no information about the true class.

Bayes' rule compares three models of a worker:

- one-coin: correct with a fixed probability, which may be that of chance;
- class-independent: one distribution of labels, whatever the true class;
- per-class: one distribution of labels per true class, as for a worker who swaps classes.
"""

import numpy as np

from crowdframe._typing import Array
from crowdframe.analysis.workers.peer_review import Answers, Assessment
from crowdframe.kernels.audit import spam as kernels

LIKELY_SPAM = 0.8
"""The score from which charts and reports mark a worker."""
_MIN_INFORMATION = 0.025
"""A share of the true class's entropy. With two balanced classes, it is an accuracy of 59%."""
_SKILLS = np.array([*np.arange(0.05, 1, 0.1), 0.998])
_PRIOR_GUESSES, _PRIOR_INDEPENDENT, _PRIOR_PER_CLASS, _PRIOR_SKILLED, _PRIOR_INVERTS = (
    0.1, 0.05, 0.05, 0.75, 0.05,
)  # fmt: skip
_WORKERS_PER_BLOCK = 1 << 16


def spam_scores(answers: Answers, assessment: Assessment) -> Array:
    """Score each worker; NaN where nothing was judged, or there is only one class."""
    n_classes, n_workers = answers.crowd.n_classes, answers.crowd.n_workers
    scores = np.full(n_workers, np.nan)
    if n_classes < 2:
        return scores
    chance = 1 / n_classes
    hits = chance + np.concatenate([[0], _SKILLS * (1 - chance), -_SKILLS * chance])
    misses = (1 - hits) / (n_classes - 1)
    information = 1 + (hits * np.log(hits) + (1 - hits) * np.log(misses)) / np.log(n_classes)
    skill_prior = (0.3 + _SKILLS) / (0.3 + _SKILLS).sum()
    coins = [_PRIOR_GUESSES, *_PRIOR_SKILLED * skill_prior, *_PRIOR_INVERTS * skill_prior]
    log_prior = np.log([_PRIOR_INDEPENDENT, _PRIOR_PER_CLASS, *coins])

    for start in range(0, n_workers, _WORKERS_PER_BLOCK):
        part = slice(start, start + _WORKERS_PER_BLOCK)
        offsets = answers.offsets[start : part.stop + 1]
        tables, by_coin = np.zeros((len(offsets) - 1, 3)), np.zeros((len(offsets) - 1, len(hits)))
        kernels.table_evidence(offsets, answers.labels, assessment.likeliest, n_classes, tables)
        kernels.coin_evidence(offsets, assessment.support, hits, misses, by_coin)
        logs = np.hstack([tables[:, :2], by_coin]) + log_prior
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        # An unclear reference hides part of the information in the responses.
        spam = weights[:, 0] + weights[:, 1] * _is_uninformative(
            tables[:, 2] / assessment.clarity[part]
        )
        spam += (weights[:, 2:] * _is_uninformative(information)).sum(axis=1)
        scores[part] = np.minimum(spam / weights.sum(axis=1), 1)
    return scores


def _is_uninformative(information: Array) -> Array:
    """A soft step, so that the score does not jump at the threshold."""
    return 1 / (1 + (information / _MIN_INFORMATION) ** 3)
