"""How good each worker is, and how sure that is."""

from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.analysis.grouped import per_group
from crowdframe.analysis.workers.peer_review import Answers, Verdicts, by_peers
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
    """Estimate each worker's accuracy, with a 95% interval, and whether they are spamming.

    The columns are ``worker, n_labels, accuracy, low, high, spam_score, n_judged``. Rank workers by
    ``low``, which one lucky answer does not lift. ``spam_score`` is the probability that the
    answers say next to nothing about the true class; it is low for one who always inverts.

    Answers are judged against ``truth``: gold, a consensus or probabilities. Without it they are
    judged by what the *other* workers say, allowing for those workers' own mistakes. ``n_judged``
    counts the examples on which that was possible; where it is 0, the figures are null.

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
    verdicts = Verdicts.of(answers, known)
    accuracy = np.clip(answers.mean(verdicts.support), 0, 1)
    low, high = score_interval(accuracy, answers.n_examples)
    return _table(crowd, answers, verdicts, accuracy=accuracy, low=low, high=high)


def quality_by_peers(crowd: Crowd, probabilities: pl.DataFrame) -> pl.DataFrame:
    """Judge workers by the crowd's gold where it has any, and elsewhere by each other."""
    answers = Answers.of(crowd, (workers_per_example(crowd) > 1) | (crowd.gold >= 0))
    verdicts, right = by_peers(answers, SparsePosterior.over(crowd, probabilities))

    # Where the others are too unclear to learn from, plain agreement with them is all there is.
    n_judged, plain = answers.n_examples, answers.mean(_plain_agreement(answers))
    trust = ratio(
        n_judged * verdicts.clarity, n_judged * verdicts.clarity + (1 - verdicts.clarity) / 2
    )
    accuracy = np.clip(trust * answers.mean(right) + (1 - trust) * plain, 0, 1)
    # A quarter would do if the others' reliability were known, but that is an estimate too.
    low, high = score_interval(accuracy, n_judged, noise=(1 / verdicts.clarity - 1) * 0.35)

    # Between two workers alone, nothing says whose mistake a disagreement is.
    couples = _in_couples(answers)
    accuracy[couples] = accuracy_from_agreement(plain[couples], crowd.n_classes)
    low[couples], high[couples] = score_interval(plain[couples], n_judged[couples])[0], 1
    return _table(crowd, answers, verdicts, accuracy=accuracy, low=low, high=high)


def _in_couples(answers: Answers) -> Array:
    """Mark the workers who met no gold and only one other worker, who met only them."""
    crowd = keep_responses(answers.crowd, first_of_worker(answers.crowd))
    twos = (np.diff(crowd.offsets) == 2) & (crowd.gold < 0)
    first, second = (crowd.workers[crowd.offsets[:-1][twos] + i] for i in (0, 1))
    own, other = np.append(first, second), np.append(second, first)
    witness = np.zeros(crowd.n_workers, np.uint32)
    witness[own] = other
    n_with_witness = np.bincount(own[other == witness[own]], minlength=crowd.n_workers)
    faithful = (n_with_witness == answers.n_examples) & (n_with_witness > 0)
    return faithful & faithful[witness]


def _plain_agreement(answers: Answers) -> Array:
    """For each answer, the share of the other workers' answers that match it."""
    crowd = answers.crowd
    n_others = np.maximum(workers_per_example(crowd) - 1, 1)[answers.examples]
    return same_label_weights(crowd, 1 / own_response_counts(crowd))[answers.order] / n_others


def _table(crowd: Crowd, answers: Answers, verdicts: Verdicts, **scores: Array) -> pl.DataFrame:
    ids, n_labels = crowd.worker_ids, np.bincount(crowd.workers, minlength=crowd.n_workers)
    scores["spam_score"] = spam_scores(answers, verdicts)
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
    pull = ratio(_Z**2, n)
    middle = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * (share * (1 - share) + pull / 4 + noise * (1 + pull))) / (1 + pull)
    return np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)
