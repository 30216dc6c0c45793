"""What truth, or else the other workers, say of each response."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from crowdframe._threads import row_slices, run_all
from crowdframe._typing import Array
from crowdframe.kernels.audit import peer_review as judging
from crowdframe.kernels.encoding.grouping import group_by_example
from crowdframe.tables.duplicates import (
    first_of_duplicates,
    first_of_worker,
    keep_responses,
    own_response_counts,
)
from crowdframe.tables.encoding import Crowd
from crowdframe.tables.posterior import SparsePosterior
from crowdframe.tables.results import ratio

_MOST_DENSE_CLASSES = 16
_TOO_UNCLEAR = 0.05


@dataclass(frozen=True)
class Answers:
    """The distinct responses that can be judged, and their order by worker and label."""

    crowd: Crowd
    offsets: Array
    labels: Array
    examples: Array
    order: Array
    """Where in ``crowd`` each answer lies."""
    times: Array
    """How often its worker gave it."""

    @classmethod
    def of(cls, crowd: Crowd, judged: Array) -> "Answers":
        """Take the responses to the examples that ``judged`` marks."""
        crowd = keep_responses(crowd, np.repeat(judged, np.diff(crowd.offsets)))
        distinct = first_of_duplicates(crowd)
        times = np.diff(np.flatnonzero(distinct), append=len(distinct)).astype(np.uint32)
        crowd = keep_responses(crowd, distinct)
        places = np.arange(len(crowd.labels), dtype=np.uint32)
        offsets, labels, order = group_by_example(
            crowd.workers, crowd.labels, places, crowd.n_workers
        )
        return cls(crowd, offsets, labels, crowd.examples()[order], order, times[order])

    @cached_property
    def workers(self) -> Array:
        """The worker of each answer."""
        return np.repeat(np.arange(self.crowd.n_workers), np.diff(self.offsets))

    @cached_property
    def n_examples(self) -> Array:
        """Of each worker."""
        workers = self.crowd.workers[first_of_worker(self.crowd)]
        return np.bincount(workers, minlength=self.crowd.n_workers)

    def mean(self, values: Array) -> Array:
        """Each worker's mean of a figure an answer, over all their responses."""
        workers, n_workers = self.workers, self.crowd.n_workers
        return ratio(
            *(np.bincount(workers, x, n_workers) for x in (values * self.times, self.times))
        )


@dataclass(frozen=True)
class Verdicts:
    """For each of some ``Answers``, what is believed of its example."""

    support: Array
    """The probability of the answer's label."""
    likeliest: Array
    class_sizes: Array
    """How many of the worker's examples are expected to be of that label."""
    clarity: Array
    """For each worker, from 0 if every class seems as likely as another to 1 if all is known."""

    @classmethod
    def of(
        cls, answers: Answers, truth: SparsePosterior, own_odds: Array | None = None
    ) -> "Verdicts":
        crowd, n_answers = answers.crowd, len(answers.labels)
        support, class_sizes = np.empty((2, n_answers))
        likeliest, sharpness = np.zeros(n_answers, np.uint32), np.zeros(crowd.n_workers)
        known, shares = (
            (truth.offsets, truth.classes, truth.probabilities),
            truth.shares(crowd.n_classes),
        )
        odds = np.ones(n_answers) if own_odds is None else own_odds

        def judge(part: slice) -> None:
            own = answers.offsets[part.start : part.stop + 1], answers.labels, answers.examples
            judging.judge(
                *own, known, odds, shares, (support, likeliest, class_sizes, sharpness[part])
            )

        cuts = np.searchsorted(answers.offsets, [part.start for part in row_slices(n_answers)])
        run_all(judge, [slice(*ends) for ends in pairwise([*cuts, crowd.n_workers])])
        chance = 1 / max(crowd.n_classes, 2)
        clarity = (ratio(sharpness, np.diff(answers.offsets)) - chance) / (1 - chance)
        return cls(support, likeliest, class_sizes, np.clip(clarity, 1e-6, 1))


def by_peers(answers: Answers, posterior: SparsePosterior) -> tuple[Verdicts, Array]:
    """Judge each answer by the other workers alone; also return the chance that it is right.

    ``posterior``, which all workers informed, only says what each one's word is worth at first.
    """
    crowd, n_answers = answers.crowd, len(answers.labels)
    verdicts = Verdicts.of(answers, posterior)
    right = verdicts.support
    if crowd.n_classes < 2 or n_answers == 0:
        return verdicts, right
    shares, odds = posterior.shares(crowd.n_classes), np.ones(n_answers)
    contradicts = own_response_counts(crowd)[answers.order] > 1

    def fit(prior_weight: float, max_iter: int) -> Array:
        lowest = 0.4 + 0.6 / crowd.n_classes  # A stranger is taken to be better than chance.
        prior = float(np.clip(right.mean(), lowest, 0.99)), prior_weight
        runs = answers.offsets, answers.labels, (fitted := right.copy()), verdicts.class_sizes
        judging.fit_odds(*runs, crowd.n_classes, prior, verdicts.support, max_iter, odds)
        return fitted

    def by_the_others() -> Verdicts:
        fit(prior_weight=4.0, max_iter=0)
        odds[contradicts] = 1  # Such a worker has no say, and so nothing to be taken out.
        return Verdicts.of(answers, _weighted_vote(answers, odds, shares), odds)

    # Where the others are trusted too little, a worker comes out too good, and the reverse. A first
    # estimate is therefore met halfway, unless it rests on nothing, which leaves next to no bias.
    verdicts = by_the_others()
    step = (verdicts.clarity > _TOO_UNCLEAR)[answers.workers] / 2
    right += step * (fit(prior_weight=0.02, max_iter=200) - right)
    verdicts = by_the_others()
    return verdicts, fit(prior_weight=0.02, max_iter=200)


def _weighted_vote(answers: Answers, odds: Array, shares: Array) -> SparsePosterior:
    crowd = answers.crowd
    log_odds = np.empty(len(odds))
    log_odds[answers.order] = np.log(odds)
    dense = crowd.n_classes <= _MOST_DENSE_CLASSES
    room = crowd.n_examples * crowd.n_classes if dense else len(odds)
    vote = np.zeros(crowd.n_examples + 1, np.uint32), np.zeros(room, np.uint32), np.zeros(room)
    n_listed = crowd.n_classes * dense
    judging.weigh_votes(crowd.offsets, crowd.labels, log_odds, shares, n_listed, vote)
    # Gold is certain, whatever the vote.
    result = SparsePosterior(vote[0], vote[1][: vote[0][-1]], vote[2][: vote[0][-1]])
    return result.with_gold(crowd.gold)
