"""The default method: one yes-or-no question per tag, with workers' habits shared across tags.

A worker ticks a tag with probability 1 − exp(−rate), a noisy OR of two causes:

    true rate  = attention of the worker × salience of the tag, if the tag applies
    false rate = factor of the worker × factor of the tag × factor of the two together

Leaving a tag unticked then multiplies its odds by exp(−attention × salience), whatever the false
rate, so a round of EM visits only the ticks. The factors have Gamma priors. Habits are learned
only from examples that can check a worker: those with gold or with a second worker.

A tag that does not apply may be a lure, which adds a small part of the true rate for every worker.
It explains some of the mistakes that workers share, which would pass for tags that most missed.
"""

import numpy as np

from crowdframe._threads import row_slices, run_all
from crowdframe._typing import Array
from crowdframe.inference.engine.loop import Loop
from crowdframe.kernels.models import tags as kernels
from crowdframe.tags.encoding import Ticks
from crowdframe.tags.gold import corrected_by_gold
from crowdframe.tags.results import Tagged
from crowdframe.tags.unticked import Unticked

_USUAL_ATTENTION = 1.5  # A recall of 0.78.
_USUAL_FALSE_SHARE = 0.15
_LURE_STRENGTH = 0.2
_RECALL_TO_TELL_LURES = 0.75
# The strengths of the priors, in ticks.
_CROWD_STRENGTH, _WORKER_STRENGTH, _SALIENCE_STRENGTH, _TAG_LURES_STRENGTH = 5, 4, 40, 2
# Where little can be learned, the vote's decision adds log odds. They halve at this many examples.
_TRUST_IN_VOTE, _SMALL_TABLE = 4, 10


def fit_auto(loop: Loop, ticks: Ticks) -> Tagged:
    if len(ticks.workers) == 0:
        return Tagged.by_vote(ticks)
    model = _Model(ticks)
    trace = loop.run("auto", model.next_round)
    votes = np.sign(ticks.shares - 0.5)
    trust_in_vote = _TRUST_IN_VOTE * _SMALL_TABLE / (_SMALL_TABLE + model.is_checked.sum())
    # The vote is no new evidence, so the sum is scaled back: it decides, but makes nothing surer.
    log_odds = (model.log_odds + trust_in_vote * votes) / (1 + trust_in_vote / 2)
    log_odds = corrected_by_gold(ticks, log_odds, votes)
    probabilities = ticks.with_gold(np.exp(-np.logaddexp(0, -log_odds)))
    return Tagged(ticks, probabilities, model.unticked, probabilities, trace)


class _Model:
    """The posterior, and each tick's expected true and false events. It starts from the vote."""

    def __init__(self, ticks: Ticks) -> None:
        self.ticks, self.n_tags, self.n_workers = ticks, len(ticks.names), ticks.responses.n_workers
        self.tags = ticks.per_tick(ticks.cell_tags)
        self.pairs = np.unique(ticks.workers * self.n_tags + self.tags, return_inverse=True)[1]
        self.is_checked = (ticks.n_responses > 1) | ticks.is_gold
        self.unchecked_ticks = np.flatnonzero(ticks.per_tick(~self.is_checked[ticks.cell_examples]))
        self.n_checked = self._sum_by_worker(self.is_checked)
        # Where few responses are checked, the prior alone must not explain a rare tag away.
        n_responses, n_checked = len(ticks.examples), self.n_checked.sum()
        tick_rates = np.maximum(np.bincount(self.tags, minlength=self.n_tags), 1) / n_responses
        self.highest_false_rates = tick_rates * (0.2 + n_checked / (n_responses - n_checked + 1e-9))

        self.salience = np.ones(self.n_tags)
        self.unticked = Unticked.never(ticks)
        self.posterior = ticks.with_gold(ticks.shares)
        self.log_odds = np.zeros(len(self.posterior))
        # What a majority ticked is never a lure, so lures only move the result toward the vote.
        self.may_lure = ticks.shares <= 0.5
        self.lures = 0.6 * self.may_lure * (ticks.shares > 0)
        applies = ticks.per_tick(self.posterior)
        self.true_counts = applies * _USUAL_ATTENTION / -np.expm1(-_USUAL_ATTENTION)
        self.false_counts = 0.8 * (1 - applies) + 0.02

    def next_round(self) -> tuple[float, None]:
        ticks, before = self.ticks, self.posterior
        self.true_counts[self.unchecked_ticks] = self.false_counts[self.unchecked_ticks] = 0
        attention = self._attention()
        of_examples = np.bincount(
            ticks.examples, attention[ticks.responses.workers], ticks.n_examples
        )
        found = np.bincount(self.tags, self.true_counts, self.n_tags)
        chances = self._sum_by_tag(of_examples * self.is_checked)
        self.salience = (found + _SALIENCE_STRENGTH) / (chances + _SALIENCE_STRENGTH)
        prevalence = self._prevalence()
        prior = np.log(prevalence / (1 - prevalence))

        self.unticked = Unticked.of(ticks, of_examples, prior, self.salience)
        missed = of_examples[ticks.cell_examples] * self.salience[ticks.cell_tags]
        self.log_odds = prior[ticks.cell_tags] - missed
        # Some mistakes fall on any tag, and some on the common ones.
        mistaken = (1 / self.n_tags + prevalence / prevalence.sum()) / 2
        lure_rates = self._lure_rates(of_examples, mistaken)
        lure_odds = np.log(lure_rates / (1 - prevalence))[ticks.cell_tags]
        self.lures = np.where(self.may_lure, lure_odds - _LURE_STRENGTH * missed, -np.inf)
        true_rates = attention[ticks.workers] * self.salience[self.tags]
        self._weigh(true_rates, self._false_rates(mistaken))
        return np.abs(self.posterior - before).max(), None

    def _attention(self) -> Array:
        ticks = self.ticks
        salient = self.posterior * self.salience[ticks.cell_tags]
        to_find = np.bincount(ticks.cell_examples, salient, ticks.n_examples)
        to_find += self.unticked.by_example(self.unticked.table * self.salience)
        chances = self._sum_by_worker(to_find * self.is_checked)
        found = np.bincount(ticks.workers, self.true_counts, self.n_workers)
        usual = (found.sum() + _CROWD_STRENGTH * _USUAL_ATTENTION) / (
            chances.sum() + _CROWD_STRENGTH
        )
        return (found + _WORKER_STRENGTH) / (chances + _WORKER_STRENGTH / usual)

    def _prevalence(self) -> Array:
        """Each tag's share of the examples, with half an example's pull toward the mean share."""
        is_seen = (self.ticks.n_responses > 0) | self.ticks.is_gold
        counts, n = self._sum_by_tag(is_seen.astype(float)), is_seen.sum()
        mean = (counts.sum() + 0.5) / (n * self.n_tags + 1)
        return (counts + 0.5) / (n + 0.5 / mean)

    def _lure_rates(self, attention: Array, mistaken: Array) -> Array:
        """Each tag's ticked lures, over the chance that a lure is ticked at all."""
        ticks = self.ticks
        counts = np.bincount(ticks.cell_tags, self.lures * (ticks.shares > 0), self.n_tags)
        chances = 1 - np.expm1(-_LURE_STRENGTH * attention[self.is_checked]).sum()
        expected = (counts.sum() + 0.1) * mistaken
        excess = (counts + _TAG_LURES_STRENGTH) / (expected + _TAG_LURES_STRENGTH)
        # Where workers miss much, true tags look like lures, so lures need more evidence.
        recall = -np.expm1(-attention.sum() / len(ticks.examples))
        return min(recall / _RECALL_TO_TELL_LURES, 1) * expected * excess / chances

    def _false_rates(self, mistaken: Array) -> Array:
        ticks, own, n_checked = self.ticks, self.false_counts, self.n_checked
        ticks_per_response = len(own) / len(ticks.examples)
        overall = (own.sum() + _CROWD_STRENGTH * _USUAL_FALSE_SHARE) / (
            n_checked.sum() + _CROWD_STRENGTH / ticks_per_response
        )
        usual = np.minimum(overall * mistaken, self.highest_false_rates)
        expected = usual * n_checked.sum()
        of_tags, strength = _pooled_counts(self.tags, own, (expected**2).sum(), self.n_tags)
        tag_scales = usual / (expected + strength)
        tag_rates = of_tags * tag_scales

        expected = n_checked * tag_rates.sum()
        of_workers, strength = _pooled_counts(
            ticks.workers, own, (expected**2).sum(), len(expected)
        )
        worker_scales = 1 / (expected + strength)

        squares = ((n_checked * of_workers * worker_scales) ** 2).sum() * (tag_rates**2).sum()
        rates = np.empty(len(own))
        kernels.false_rates(
            ticks.workers,
            self.tags,
            self.pairs,
            own,
            np.column_stack([of_workers, worker_scales, n_checked]),
            np.column_stack([of_tags, tag_scales]),
            *_pooled_counts(self.pairs, own, squares),
            rates,
        )
        return rates

    def _weigh(self, true_rates: Array, false_rates: Array) -> None:
        ticks, self.posterior = self.ticks, np.empty(len(self.log_odds))

        def weigh(cells: slice) -> None:
            kernels.weigh_ticks(
                ticks.offsets[cells.start :],
                ticks.known[cells],
                true_rates,
                false_rates,
                _LURE_STRENGTH,
                self.log_odds[cells],
                self.lures[cells],
                self.posterior[cells],
                self.true_counts,
                self.false_counts,
            )

        run_all(weigh, row_slices(len(self.posterior)))

    def _sum_by_worker(self, of_examples: Array) -> Array:
        ticks = self.ticks
        return np.bincount(ticks.responses.workers, of_examples[ticks.examples], self.n_workers)

    def _sum_by_tag(self, weights: Array) -> Array:
        """Sum each tag's probabilities, with one weight per example."""
        terms = self.posterior * weights[self.ticks.cell_examples]
        return np.bincount(self.ticks.cell_tags, terms, self.n_tags) + self.unticked.by_tag(weights)


def _pooled_counts(
    groups: Array, counts: Array, expected_squares: float, n_groups: int = 0
) -> tuple[Array, float]:
    """Each group's count plus a prior, and that prior's strength.

    The prior is Gamma with mean 1. Its variance is by how much the pairs of events in one group
    exceed the Poisson expectation, with a pull toward 0.3.
    """
    totals = np.bincount(groups, counts, n_groups)
    pairs = (totals**2).sum() - (counts**2).sum()
    variance = (pairs - expected_squares + 5 * 0.3) / (expected_squares + 5)
    strength = 1 / float(np.clip(variance, 0.01, 10))
    return totals + strength, strength
