"""The model of workers that spans and boxes share.

A worker finds each true object with their recall, names its class with their accuracy, and adds
false objects at their false rate per true object. A link says that a mark may be its worker's
version of a candidate.
"""

import numpy as np

from crowdframe._typing import Array
from crowdframe.kinds.objects.marks import Marks, sums

# Before any data: workers miss much, and invent little.
_RECALL, _FALSE_RATE, _CLASS_ERROR = 0.75, 0.1, 0.1
_PSEUDO_COUNTS = 10.0
_DAMPING = 3.0
"""Pseudo-counts per case from an example with one or two workers.

Such examples cannot show who is wrong. Undamped, the rounds drift until one worker wins every
dispute, or until every object that only one of them marked counts as false.
"""


def shrunk(count: Array, total: Array, prior: Array | float, damped: Array | float = 0.0) -> Array:
    """A rate, pulled toward ``prior``. ``damped`` is the part of ``total`` that has no referee."""
    strength = _PSEUDO_COUNTS + _DAMPING * damped
    return (count + strength * prior) / (total + strength)


def rates_by(
    group: Array, happened: Array, weight: Array, refereed: Array, prior: float
) -> tuple[Array, float]:
    """How often something happens in each case's group, shrunk to the overall rate; and that."""
    overall = float(shrunk((weight * happened).sum(), weight.sum(), prior))
    count, total, damped = (sums(group, weight * part, 0) for part in (happened, 1, ~refereed))
    return shrunk(count, total, overall, damped)[group], overall


def f1_threshold(probability: Array) -> float:
    """Keeping the candidates above this gives the highest expected F1; it is half of that F1."""
    ranked = np.sort(probability)[::-1]
    return float((ranked.cumsum() / (np.arange(len(ranked)) + 1 + ranked.sum())).max(initial=0))


class Detection:
    """The workers' recall and false rate, and the odds that they give each candidate.

    ``example`` and ``group`` are the candidates', and ``candidate`` and ``mark`` the links'. Groups
    are classes, which may be more common among false objects than among true ones.
    """

    def __init__(
        self,
        marks: Marks,
        example: Array,
        group: Array,
        mark_group: Array,
        candidate: Array,
        mark: Array,
    ) -> None:
        self._marks, self._example, self._mark = marks, example, mark
        self._group, self._mark_group = group, mark_group
        n_workers = len(marks.workers)
        # A vote is all the links between one candidate and one worker.
        keys = candidate * n_workers + marks.objects.worker[mark]
        votes, self._vote = np.unique(keys, return_inverse=True)
        self._voted, self._voter = np.divmod(votes, n_workers)
        n_votes = np.bincount(self._voted, minlength=len(example))
        self._is_alone = ((n_votes == 1) & ~marks.has_gold[example])[self._voted]
        self.is_checked = ~self._is_alone[self._vote]
        """Whether another worker, or gold, has a say on each link's candidate."""
        self.recall = np.full(n_workers, _RECALL)
        self.false_rate = np.full(n_workers, _FALSE_RATE)
        n_groups = 1 + max(group.max(initial=0), mark_group.max(initial=0))
        self._true_shares = self._false_shares = _shares(np.bincount(mark_group, None, n_groups))

    def log_odds(self, fit: Array) -> tuple[Array, Array]:
        """Weigh each candidate against "it does not exist, and its marks are false".

        ``fit`` is how much likelier each link's mark is as a version of the candidate than as a
        false object. Also returns the probability of each link, if its candidate is true.
        """
        strength = self.recall / (1 - self.recall) / self.false_rate
        by_mark = strength[self._marks.objects.worker] / self._false_shares[self._mark_group]
        odds = fit * by_mark[self._mark]
        totals = 1 + sums(self._vote, odds, len(self._voted))
        log_odds = np.log(self._true_shares)[self._group] + self._log_all_miss()[self._example]
        log_odds += sums(self._voted, np.log(totals), len(self._example))
        return log_odds, odds / totals[self._vote]

    def update(self, probability: Array, linked: Array) -> None:
        """Estimate the rates from the probabilities of the candidates and of the links."""
        n_true = sums(self._example, probability, len(self._marks.examples))
        self._update_recall(probability, linked, n_true)
        self._update_false_rates(probability, linked, n_true)

    def _update_recall(self, probability: Array, linked: Array, n_true: Array) -> None:
        # What only one worker found would be no candidate had they missed it, so it says nothing
        # about their recall.
        n_workers = len(self.recall)
        found = sums(self._vote, linked, len(self._voted))
        hits = sums(self._voter, found * ~self._is_alone, n_workers)
        own = sums(self._voter, probability[self._voted] * self._is_alone, n_workers)
        chances = np.maximum(self._marks.seen.T @ n_true - own, hits)
        crowd = shrunk(hits.sum(), chances.sum(), _RECALL)
        self.recall = np.clip(shrunk(hits, chances, crowd), 0.01, 0.99)

    def _update_false_rates(self, probability: Array, linked: Array, n_true: Array) -> None:
        marks, objects, n_groups = self._marks, self._marks.objects, len(self._true_shares)
        # The candidates also stand for the objects that everyone missed.
        coverage = np.where(marks.has_gold, 1, np.maximum(-np.expm1(self._log_all_miss()), 0.3))
        total = marks.seen.T @ (n_true / coverage)
        damped = marks.seen.T @ (n_true / coverage * ~marks.has_referee)
        is_false = np.maximum(1 - sums(self._mark, linked, len(objects)), 0)
        refereed = marks.has_referee[objects.example]
        crowd = shrunk(is_false[refereed].sum(), (total - damped).sum(), _FALSE_RATE)
        n_false = sums(objects.worker, is_false, len(total))
        self.false_rate = np.maximum(shrunk(n_false, total, crowd, damped), 0.005)

        self._true_shares = _shares(sums(self._group, probability, n_groups))
        expected = self._true_shares * is_false.sum()
        undecided = self._true_shares * is_false[~refereed].sum()
        excess = shrunk(sums(self._mark_group, is_false, n_groups), expected, 1, undecided)
        self._false_shares = self._true_shares * excess

    def _log_all_miss(self) -> Array:
        return self._marks.seen @ np.log1p(-self.recall)


class Confusion:
    """How likely each mark's class is, given a true class. A case is one such pair.

    A worker has one error rate. The crowd shows which classes are hard, and what they are taken
    for. One matrix per worker did worse on real sets.
    """

    def __init__(self, marks: Marks, mark: Array, true: Array) -> None:
        given = marks.objects.label[mark]
        self._worker, self._true, self._is_wrong = marks.objects.worker[mark], true, true != given
        self._refereed = marks.has_referee[marks.objects.example[mark]]
        self._pair = np.unique(true * marks.n_classes + given, return_inverse=True)[1]
        self._n_others = marks.n_classes - 1

    def probabilities(self, weight: Array) -> Array:
        """Estimate the rates from the weights of the cases; return each case's probability."""
        if not self._n_others:
            return np.ones(len(weight))
        cases = self._is_wrong, weight, self._refereed, _CLASS_ERROR
        own, crowd = rates_by(self._worker, *cases)
        by_class, _ = rates_by(self._true, *cases)
        odds = own / (1 - own) * by_class / (1 - by_class) * (1 - crowd) / crowd
        odds = np.minimum(odds, self._n_others)  # Nobody is worse than chance.
        wrong = weight * self._is_wrong
        n_wrong, damped = (sums(self._true, wrong * p, 0)[self._true] for p in (1, ~self._refereed))
        taken_for = shrunk(
            sums(self._pair, wrong, 0)[self._pair], n_wrong, 1 / self._n_others, damped
        )
        return np.where(self._is_wrong, odds * taken_for, 1) / (1 + odds)


def _shares(counts: Array) -> Array:
    return (counts + 2) / (counts + 2).sum()
