"""Each worker's accuracy, with a confidence interval."""

from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.analysis.grouped import per_group
from crowdframe.analysis.workers.peer_review import Answers, Assessment, by_peers
from crowdframe.analysis.workers.spam import spam_scores
from crowdframe.inference import infer_encoded
from crowdframe.tables.duplicates import (
    accuracy_from_agreement,
    first_of_worker,
    keep_responses,
    own_response_counts,
    same_label_weights,
    workers_per_example,
)
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.posterior import SparsePosterior, encode_with_truth
from crowdframe.tables.results import count_columns, float_columns, ratio

_Z = 1.959964


@checks_options
def worker_quality(
    labels: Table, truth: Table | None = None, *, by: By = None, seed: int = 0
) -> pl.DataFrame:
    """Estimate each worker's accuracy, with a 95% interval and a spam score.

    Parameters
    ----------
    labels : Table
        One row per response, with the columns ``worker, example, label``.
    truth : Table, optional
        Gold, a consensus or probabilities to judge the responses against. By default, each worker
        is judged against the *other* workers, allowing for their mistakes.
    by : str or list of str, optional
        Columns whose groups are handled separately, such as a question. They come first in the
        result.
    seed : int, default 0
        The random seed of the aggregation that runs when there is no ``truth``.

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
        - ``n_judged``: the examples that could be judged. If it is 0, the estimates are null.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann"] * 10 + ["bob"], "example": [*range(10), 0]})
    >>> labels = labels.with_columns(label=pl.col("example") % 2)
    >>> gold = pl.DataFrame({"example": range(10), "label": [0, 1] * 4 + [0, 0]})
    >>> worker_quality(labels, gold).select("worker", "accuracy", pl.col("low").round(2)).rows()
    [('ann', 0.9, 0.6), ('bob', 1.0, 0.21)]
    """
    check_number("seed", seed, whole=True)
    tables = {"labels": labels, "truth": truth}
    return per_group(partial(_quality, seed=seed), by, tables, optional="truth")


def _quality(labels: pl.DataFrame, truth: pl.DataFrame | None, *, seed: int) -> pl.DataFrame:
    if truth is None:
        crowd = encode(labels)
        return quality_by_peers(crowd, infer_encoded(crowd, seed=seed).probabilities)
    crowd, known = encode_with_truth(labels, truth)
    answers = Answers.of(crowd, known.known)
    assessment = Assessment.of(answers, known)
    accuracy = np.clip(answers.mean(assessment.support), 0, 1)
    low, high = score_interval(accuracy, answers.n_examples)
    return _table(crowd, answers, assessment, accuracy=accuracy, low=low, high=high)


def quality_by_peers(crowd: Crowd, probabilities: pl.DataFrame) -> pl.DataFrame:
    """Judge workers by the crowd's gold where it has any, and elsewhere by each other."""
    answers = Answers.of(crowd, (workers_per_example(crowd) > 1) | (crowd.gold >= 0))
    assessment, right = by_peers(answers, SparsePosterior.over(crowd, probabilities))

    # If the others' vote is too unclear, fall back to plain agreement with them.
    n_judged, plain = answers.n_examples, answers.mean(_plain_agreement(answers))
    weight = ratio(
        n_judged * assessment.clarity, n_judged * assessment.clarity + (1 - assessment.clarity) / 2
    )
    accuracy = np.clip(weight * answers.mean(right) + (1 - weight) * plain, 0, 1)
    # The factor would be 0.25 if the others' reliability were known, but it is estimated too.
    low, high = score_interval(accuracy, n_judged, noise=(1 / assessment.clarity - 1) * 0.35)

    # With only two workers, a disagreement could be the mistake of either.
    isolated = _in_isolated_pairs(answers)
    accuracy[isolated] = accuracy_from_agreement(plain[isolated], crowd.n_classes)
    low[isolated], high[isolated] = score_interval(plain[isolated], n_judged[isolated])[0], 1
    return _table(crowd, answers, assessment, accuracy=accuracy, low=low, high=high)


def _in_isolated_pairs(answers: Answers) -> Array:
    """Mark the pairs of workers who share examples only with each other, and none with gold."""
    crowd = keep_responses(answers.crowd, first_of_worker(answers.crowd))
    has_two_workers = (np.diff(crowd.offsets) == 2) & (crowd.gold < 0)
    first, second = (crowd.workers[crowd.offsets[:-1][has_two_workers] + i] for i in (0, 1))
    own, other = np.append(first, second), np.append(second, first)
    partner = np.zeros(crowd.n_workers, np.uint32)
    partner[own] = other
    n_with_partner = np.bincount(own[other == partner[own]], minlength=crowd.n_workers)
    has_one_partner = (n_with_partner == answers.n_examples) & (n_with_partner > 0)
    return has_one_partner & has_one_partner[partner]


def _plain_agreement(answers: Answers) -> Array:
    """For each answer, the share of the other workers' answers that match it."""
    crowd = answers.crowd
    n_others = np.maximum(workers_per_example(crowd) - 1, 1)[answers.examples]
    return same_label_weights(crowd, 1 / own_response_counts(crowd))[answers.order] / n_others


def _table(crowd: Crowd, answers: Answers, assessment: Assessment, **scores: Array) -> pl.DataFrame:
    ids, n_labels = crowd.worker_ids, np.bincount(crowd.workers, minlength=crowd.n_workers)
    scores["spam_score"] = spam_scores(answers, assessment)
    return pl.DataFrame(
        [
            ids.all,
            *count_columns(n_labels=ids.spread(n_labels, 0)),
            *float_columns(**{name: ids.spread(values, np.nan) for name, values in scores.items()}),
            *count_columns(n_judged=ids.spread(answers.n_examples, 0)),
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
