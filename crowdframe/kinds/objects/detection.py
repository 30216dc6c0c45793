"""Which candidates are true: the model of recall and false rate that spans and boxes share.

A worker finds each true object with their recall, and adds false objects at their false rate per
true object. A link says that a mark may be its worker's version of a candidate.

Some objects are hard for everyone. Without those in the model, an object that most workers missed
would always look false.
"""

import numpy as np
from scipy.special import expit, logit

from crowdframe._typing import Array
from crowdframe.kinds.objects.marks import Marks, sums
from crowdframe.kinds.objects.rates import shrunk

# Before any data: workers miss much, and invent little.
_RECALL, _FALSE_RATE = 0.75, 0.1
_FALSE_PSEUDO_COUNTS = 30.0  # False objects are rare, so a worker's own count is noisy.
_HARD_SHARE = 0.05
_LEVELS = np.array([1.0, 0.1])
"""The odds of finding an ordinary object and a hard one, as multiples of the worker's own."""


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
        self._hard_share = _HARD_SHARE
        self.false_rate = np.full(n_workers, _FALSE_RATE)
        n_groups = 1 + max(group.max(initial=0), mark_group.max(initial=0))
        self._true_shares = self._false_shares = _shares(np.bincount(mark_group, None, n_groups))

    def log_odds(self, fit: Array) -> Array:
        """Weigh each candidate against "it does not exist, and its marks are false".

        ``fit`` is how much likelier each link's mark is as a version of the candidate than as a
        false object.
        """
        strength = self.recall / (1 - self.recall) / self.false_rate
        by_mark = strength[self._marks.objects.worker] / self._false_shares[self._mark_group]
        odds = fit * by_mark[self._mark]
        by_vote = sums(self._vote, odds, len(self._voted))
        self._link_shares = odds / by_vote[self._vote]
        by_level = np.outer(_LEVELS, by_vote)
        self._found = by_level / (1 + by_level)
        n = len(self._example)
        evidence = np.array([sums(self._voted, values, n) for values in np.log1p(by_level)])
        log_shares = np.log([[1 - self._hard_share], [self._hard_share]])
        evidence += (log_shares + self._log_all_miss())[:, self._example]
        total = np.logaddexp(*evidence)
        self._by_level = np.exp(evidence - total)
        return total + np.log(self._true_shares)[self._group]

    def update(self, probability: Array) -> Array:
        """Estimate the rates from the candidates' probabilities; return those of the links."""
        true = probability * self._by_level
        n_true = np.array([sums(self._example, p, len(self._marks.examples)) for p in true])
        by_vote = true[:, self._voted]
        found = (by_vote * self._found).sum(axis=0)
        linked = found[self._vote] * self._link_shares
        self._update_recall(by_vote, found, n_true)
        # The candidates also stand for the objects that everyone missed.
        coverage = np.maximum(-np.expm1(self._log_all_miss()), 0.3)
        n_true /= np.where(self._marks.has_gold, 1, coverage)
        self._update_hard_share(n_true)
        self._update_false_rates(probability, linked, n_true.sum(axis=0))
        return linked

    def _update_hard_share(self, n_true: Array) -> None:
        # With three workers or fewer, hard objects cannot be told from false ones.
        counts = n_true[:, self._marks.has_gold | (self._marks.n_viewers > 3)].sum(axis=1)
        new, old = logit([shrunk(counts[1], counts.sum(), _HARD_SHARE), self._hard_share])
        # This share moves slowest, so take a longer step. Any factor under 2 converges.
        self._hard_share = float(np.clip(expit(old + 1.8 * (new - old)), 1e-4, 0.9))

    def _recalls(self) -> Array:
        """By level and worker."""
        odds = np.outer(_LEVELS, self.recall / (1 - self.recall))
        return odds / (1 + odds)

    def _update_recall(self, by_vote: Array, found: Array, n_true: Array) -> None:
        # What only one worker found would be no candidate had they missed it, so it says nothing
        # about their recall.
        n_workers = len(self.recall)
        hits = sums(self._voter, found * ~self._is_alone, n_workers)
        own = np.array([sums(self._voter, p * self._is_alone, n_workers) for p in by_vote])
        chances = np.maximum((self._marks.seen.T @ n_true.T).T - own, 0) + 1e-9
        n, expected = chances.sum(axis=0), (chances * self._recalls()).sum(axis=0)
        # Restate the counts as if every object were an ordinary one.
        misses = np.maximum(n - hits, 0) * (1 - self.recall) * n / (n - expected)
        hits *= self.recall * n / expected
        chances = hits + misses
        crowd = shrunk(hits.sum(), chances.sum(), _RECALL)
        self.recall = np.clip(shrunk(hits, chances, crowd), 0.01, 0.99)

    def _update_false_rates(self, probability: Array, linked: Array, n_true: Array) -> None:
        marks, objects, n_groups = self._marks, self._marks.objects, len(self._true_shares)
        total = marks.seen.T @ n_true
        damped = marks.seen.T @ (n_true * ~marks.has_referee)
        is_false = np.maximum(1 - sums(self._mark, linked, len(objects)), 0)
        refereed = marks.has_referee[objects.example]
        crowd = shrunk(is_false[refereed].sum(), (total - damped).sum(), _FALSE_RATE)
        n_false = sums(objects.worker, is_false, len(total))
        own = shrunk(n_false, total, crowd, damped, _FALSE_PSEUDO_COUNTS)
        self.false_rate = np.maximum(own, 0.005)

        self._true_shares = _shares(sums(self._group, probability, n_groups))
        expected = self._true_shares * is_false.sum()
        undecided = self._true_shares * is_false[~refereed].sum()
        excess = shrunk(sums(self._mark_group, is_false, n_groups), expected, 1, undecided)
        self._false_shares = self._true_shares * excess

    def _log_all_miss(self) -> Array:
        """The log probability that no worker finds an object, by level and example."""
        return (self._marks.seen @ np.log1p(-self._recalls().T)).T


def _shares(counts: Array) -> Array:
    return (counts + 2) / (counts + 2).sum()
