"""Each worker's accuracy, with a confidence interval."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.analysis.coverage import with_classes_of
from crowdframe.analysis.grouped import per_group, rows_for
from crowdframe.analysis.workers.peer_bias import peer_bias
from crowdframe.analysis.workers.peer_review import Answers, Assessment, PeerReview
from crowdframe.analysis.workers.roles import Roles, without_copies
from crowdframe.analysis.workers.rules import Rules
from crowdframe.analysis.workers.spam import rule_spam_scores, spam_scores
from crowdframe.analysis.workers.track_record import TrackRecord
from crowdframe.inference import Inference, infer_encoded
from crowdframe.inference.engine.group_tables import without_unmatched
from crowdframe.tables.duplicates import (
    accuracy_from_agreement,
    first_of_worker,
    keep_responses,
    own_response_counts,
    same_label_weights,
    workers_per_example,
)
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.posterior import SparsePosterior
from crowdframe.tables.results import count_columns, float_columns, ratio
from crowdframe.tables.schemas import truth_table

_Z = 1.959964
_OVERRULE = 100
"""Where gold alone is sure about spam, the peers may raise the doubt by at most this factor."""
_MIN_RULE_SIZE = 10


@checks_options
def worker_quality(
    labels: Table,
    truth: Table | None = None,
    *,
    gold: Table | None = None,
    history: Table | None = None,
    by: By = None,
    seed: int = 0,
    allow_unmatched: bool = False,
) -> pl.DataFrame:
    """Estimate each worker's accuracy, with a 95% interval and a spam score.

    Parameters
    ----------
    labels : Table
        One row per response, with the columns ``worker, example, label``.
    truth : Table, optional
        Gold, a consensus or probabilities to judge the responses against. By default, each worker
        is judged against the *other* workers, allowing for their mistakes. Copies of one worker
        share one vote, and do not judge each other.
    gold : Table, optional
        Known labels for some examples (``example, label``). Responses to those are judged against
        them, and the other responses as without ``gold``.
    history : Table, optional
        Confusion counts from earlier batches, as from ``confusion``. They are added to a worker's
        new responses, unless the new responses clearly contradict them.
    by : str or list of str, optional
        Columns whose groups are handled separately, such as a question. They come first in the
        result.
    seed : int, default 0
        The random seed of the aggregation that runs when there is no ``truth``.
    allow_unmatched : bool, default False
        Whether gold or a history that shares no id with the labels is a warning, not an error.

    Returns
    -------
    polars.DataFrame
        One row per worker.

        - ``worker``, ``n_labels``: the worker and their number of responses.
        - ``accuracy``: the estimated share of correct responses.
        - ``low``, ``high``: its 95% interval. Rank workers by ``low``, so that a worker with one
          lucky answer does not come first.
        - ``spam_score``: the probability that the responses carry almost no information about
          the true class. It is low for a worker who always inverts the label.
        - ``n_judged``: the examples that could be judged. If it is 0 and the worker has no
          history, the estimates are null.
        - ``n_history``, only with ``history``: the earlier responses that were counted.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann"] * 10 + ["bob"], "example": [*range(10), 0]})
    >>> labels = labels.with_columns(label=pl.col("example") % 2)
    >>> gold = pl.DataFrame({"example": range(10), "label": [0, 1] * 4 + [0, 0]})
    >>> worker_quality(labels, gold).select("worker", "accuracy", pl.col("low").round(2)).rows()
    [('ann', 0.9, 0.6), ('bob', 1.0, 0.21)]
    """
    check_number("seed", seed, whole=True)
    if allow_unmatched:
        gold, history = without_unmatched(labels, gold, history, by)
    tables = {"labels": labels, "truth": truth, "gold": gold}
    judge = partial(_quality, seed=seed)
    return per_group(judge, by, tables, optional=("truth", "gold"), history=history)


def _quality(
    labels: pl.DataFrame,
    truth: pl.DataFrame | None,
    gold: pl.DataFrame | None,
    *,
    history: Table | None = None,
    seed: int,
) -> pl.DataFrame:
    crowd = encode(labels, rows_for(gold, labels), history)
    if truth is None:
        return quality_by_peers(crowd, infer_encoded(crowd, seed=seed))
    truth = truth_table(truth)
    crowd = with_classes_of(crowd, truth, what="truth")
    known = SparsePosterior.over(crowd, truth).with_gold(crowd.gold)
    answers = Answers.of(crowd, known.known)
    assessment = Assessment.of(answers, known)
    accuracy = np.clip(answers.mean(assessment.support), 0, 1)
    estimate = _Estimate(accuracy, answers.n_examples.astype(float), np.zeros(len(accuracy)))
    record = estimate.add(TrackRecord.of(crowd))
    spam = spam_scores(answers, assessment, record, _gives_one_class(crowd))
    return _table(crowd, answers, record, estimate.accuracy, *estimate.interval(), spam)


@dataclass
class _Estimate:
    """Per worker, an accuracy from ``n`` observations whose variance is p(1 − p) + ``noise``."""

    accuracy: Array
    n: Array
    noise: Array

    def add(self, record: TrackRecord) -> TrackRecord:
        """Count the earlier responses too, and return the part of the record that was counted."""
        record = record.unless_contradicted(self.accuracy, self.n, self.noise)
        known, worth = record.n_labels > 0, np.nan_to_num(self.n / (1 + 4 * self.noise))
        n_right = np.nan_to_num(self.accuracy) * worth + record.n_right
        self.n[known], self.noise[known] = (worth + record.n_labels)[known], 0
        self.accuracy[known] = np.minimum(n_right[known] / self.n[known], 1)
        return record

    def interval(self) -> tuple[Array, Array]:
        return score_interval(self.accuracy, self.n, self.noise)


def quality_by_peers(crowd: Crowd, fit: Inference) -> pl.DataFrame:
    """Judge workers by the crowd's gold where it has any, and elsewhere by each other.

    ``fit`` is the result of ``auto`` on this crowd.
    """
    roles, record = Roles.of(crowd, fit), TrackRecord.of(crowd)
    voices = without_copies(crowd, roles.voices)
    n_voices = workers_per_example(voices)
    answers = Answers.of(crowd, (n_voices > 1) | (crowd.gold >= 0), roles.voices)
    rules = Rules.of(voices, roles)
    posterior = SparsePosterior.over(crowd, fit.probabilities)
    review = PeerReview(answers, posterior, rules.prior_precisions, roles.is_constant, record)

    # If the others' vote is too unclear, fall back to plain agreement with them.
    n, clarity = answers.n_examples.astype(float), review.assessment.clarity
    plain = answers.mean(_plain_agreement(answers, n_voices))
    weight = ratio(n * clarity, n * clarity + (1 - clarity) / 2)
    accuracy = np.clip(weight * answers.mean(review.right) + (1 - weight) * plain, 0, 1)
    # The factor would be 0.25 if the others' reliability were known, but it is estimated too.
    estimate = _Estimate(accuracy, n, (1 / clarity - 1) * 0.35)
    if roles.gold_is_random:
        _correct_by_gold(estimate, review)
    if (is_rule := roles.is_rule & (n > 0)).any():
        precision, worth = rules.judged(review, roles.gold_is_random)
        accuracy[is_rule], n[is_rule], estimate.noise[is_rule] = (
            precision[is_rule],
            worth[is_rule],
            0,
        )

    # With only two workers, a disagreement could be the mistake of either.
    isolated = _in_isolated_pairs(without_copies(answers.crowd, roles.voices), record)[roles.voices]
    isolated &= ~is_rule
    accuracy[isolated] = accuracy_from_agreement(plain[isolated], crowd.n_classes)
    record = estimate.add(record)
    low, high = estimate.interval()
    low[isolated], high[isolated] = score_interval(plain[isolated], n[isolated])[0], 1

    spam = spam_scores(answers, review.assessment, record, np.zeros(crowd.n_workers, bool))
    if (crowd.gold >= 0).any():
        by_gold = _spam_on_gold(crowd)
        bounds = 1 - _OVERRULE * (1 - by_gold), _OVERRULE * by_gold
        spam = np.where(np.isnan(by_gold), spam, np.clip(spam, *bounds))
    shares = review.shares[rules.classes[is_rule]]
    spam[is_rule] = rule_spam_scores(accuracy[is_rule], n[is_rule], shares)
    return _table(crowd, answers, record, accuracy, low, high, spam)


def _correct_by_gold(estimate: _Estimate, review: PeerReview) -> None:
    """Shift the part of each accuracy that the peers judged by their error on the gold."""
    answers, gold = review.answers, review.answers.crowd.gold[review.answers.examples]
    tested = gold >= 0
    tested[review.by_rules] = False
    if not tested.any():
        return
    errors = ((gold == answers.labels) - review.right_without_gold())[tested]
    places = answers.workers[tested], answers.examples[tested]
    bias, variance = peer_bias(*places, errors, answers.crowd.n_workers)
    by_peers = answers.mean(gold < 0)
    np.clip(estimate.accuracy + by_peers * bias, 0, 1, out=estimate.accuracy)
    estimate.noise += estimate.n * by_peers**2 * variance


def _spam_on_gold(crowd: Crowd) -> Array:
    """The spam scores from the gold examples alone."""
    gold = crowd.gold
    known = SparsePosterior.of(
        np.where(gold < 0, -1, np.arange(len(gold))),
        np.maximum(gold, 0),
        np.ones(len(gold)),
        len(gold),
    )
    answers, record = Answers.of(crowd, known.known), TrackRecord.of(replace(crowd, history=None))
    return spam_scores(
        answers, Assessment.of(answers, known), record, np.zeros(crowd.n_workers, bool)
    )


def _gives_one_class(crowd: Crowd) -> Array:
    """Mark the workers with enough responses to say that they never give another class."""
    some_label = np.zeros(crowd.n_workers, np.uint32)
    some_label[crowd.workers] = crowd.labels
    others = crowd.workers[crowd.labels != some_label[crowd.workers]]
    n_labels = np.bincount(crowd.workers[first_of_worker(crowd)], minlength=crowd.n_workers)
    return (np.bincount(others, minlength=crowd.n_workers) == 0) & (n_labels >= _MIN_RULE_SIZE)


def _in_isolated_pairs(crowd: Crowd, record: TrackRecord) -> Array:
    """Mark the pairs of workers who can be judged only by each other."""
    crowd = keep_responses(crowd, first_of_worker(crowd))
    n_examples = np.bincount(crowd.workers, minlength=crowd.n_workers)
    has_two_workers = (np.diff(crowd.offsets) == 2) & (crowd.gold < 0)
    first, second = (crowd.workers[crowd.offsets[:-1][has_two_workers] + i] for i in (0, 1))
    own, other = np.append(first, second), np.append(second, first)
    partner = np.zeros(crowd.n_workers, np.uint32)
    partner[own] = other
    n_with_partner = np.bincount(own[other == partner[own]], minlength=crowd.n_workers)
    has_one_partner = (n_with_partner == n_examples) & (n_examples > 0) & (record.n_labels == 0)
    return has_one_partner & has_one_partner[partner]


def _plain_agreement(answers: Answers, n_voices: Array) -> Array:
    """For each answer, the share of the other voices that match it or, with gold, if gold does."""
    crowd, weights = answers.crowd, np.empty(len(answers.labels))
    weights[answers.order] = answers.speaks
    weights /= own_response_counts(crowd)
    matching = same_label_weights(crowd, weights)[answers.order]
    if answers.speakers is not None:
        echoes = ~answers.speaks & (answers.labels[answers.speakers] == answers.labels)
        matching -= echoes * weights[answers.order][answers.speakers]
    gold = crowd.gold[answers.examples]
    shares = matching / np.maximum(n_voices - 1, 1)[answers.examples]
    return np.where(gold < 0, shares, gold == answers.labels)


def _table(crowd: Crowd, answers: Answers, record: TrackRecord, *figures: Array) -> pl.DataFrame:
    ids, n_labels = crowd.worker_ids, np.bincount(crowd.workers, minlength=crowd.n_workers)
    scores = dict(zip(("accuracy", "low", "high", "spam_score"), figures, strict=True))
    earlier = {} if crowd.history is None else {"n_history": ids.spread(record.n_labels, 0)}
    return pl.DataFrame(
        [
            ids.all,
            *count_columns(n_labels=ids.spread(n_labels, 0)),
            *float_columns(**{name: ids.spread(values, np.nan) for name, values in scores.items()}),
            *count_columns(n_judged=ids.spread(answers.n_examples, 0)),
            *float_columns(**earlier),
        ]
    )


def score_interval(share: Array, n: Array, noise: Array | float = 0.0) -> tuple[Array, Array]:
    """Wilson's 95% interval, for observations whose variance is p(1 − p) + ``noise``."""
    shrinkage = ratio(_Z**2, n)
    middle = (share + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(
        shrinkage * (share * (1 - share) + shrinkage / 4 + noise * (1 + shrinkage))
    ) / (1 + shrinkage)
    return np.clip(middle - half_width, 0, share), np.clip(middle + half_width, share, 1)
