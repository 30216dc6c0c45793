"""Adaptive voting noise correction (Zhang et al.): the crowd's agreement bounds what is flagged."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import entr
from scipy.stats import binom

from crowdframe._checks import check_number, checks_options
from crowdframe._messages import warn
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.learn.fitting import Estimator, checked_classifier
from crowdframe.learn.running import Runner
from crowdframe.noise.filters import FOLDS
from crowdframe.noise.labelled import Labelled
from crowdframe.noise.panel import Panel
from crowdframe.tables.encoding import class_codes, encode
from crowdframe.tables.ids import shared_positions

_TREES = 50  # The runs are pooled, so each needs fewer.


@checks_options
def adaptive_filter(
    features: Table,
    consensus: Table,
    *,
    labels: Table | None = None,
    classifier: Estimator = None,
    runs: int = 5,
    folds: int = FOLDS,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Flag the labels that most ``runs`` of the classification filter reject, within two bounds.

    The responses, ``labels``, give the bounds. If workers agree with the consensus at a mean rate
    p, at most 1 - p of the examples are flagged, and at least the chance that most of an example's
    responses are wrong. Returns ``example, label, noisy, score``.

    Examples
    --------
    >>> import crowdframe as cf
    >>> data = cf.simulate.crowd(60, per_example=3, n_features=2)
    >>> vote = cf.aggregate(data.labels, "majority_vote")
    >>> adaptive_filter(data.features, vote, labels=data.labels, runs=1, folds=3).columns
    ['example', 'label', 'noisy', 'score']
    """
    model = _checked(classifier, labels, runs, folds)
    data = Labelled.of(features, consensus, seed)
    bounds = noise_bounds(labels, data.consensus)
    with Runner("adaptive_filter", runs * folds, progress, classifier) as runner:
        panel = data.panel(runner)
        verdict = _judge(data, panel, model, bounds, runs, folds)
    return data.flagged(verdict.noisy, verdict.scores)


@checks_options
def avnc(
    features: Table,
    consensus: Table,
    *,
    labels: Table | None = None,
    classifier: Estimator = None,
    runs: int = 5,
    folds: int = FOLDS,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Relabel what ``adaptive_filter`` flags, where at least half of ``runs`` models agree.

    Each model learns from the unflagged examples that one run of the filter accepted.
    Returns ``example, label, original, changed``.

    Examples
    --------
    >>> import crowdframe as cf
    >>> data = cf.simulate.crowd(60, per_example=3, n_features=2)
    >>> vote = cf.aggregate(data.labels, "majority_vote")
    >>> avnc(data.features, vote, labels=data.labels, runs=1, folds=3).columns
    ['example', 'label', 'original', 'changed']
    """
    model = _checked(classifier, labels, runs, folds)
    data = Labelled.of(features, consensus, seed)
    bounds = noise_bounds(labels, data.consensus)
    with Runner("avnc", runs * (folds + 1), progress, classifier) as runner:
        panel = data.panel(runner)
        verdict = _judge(data, panel, model, bounds, runs, folds)
        rows = np.flatnonzero(verdict.noisy)
        trusted = [np.flatnonzero(accepted & ~verdict.noisy) for accepted in verdict.accepted]
        lessons = [(model, part) for part in trusted if len(part) and len(rows)]
        votes = data.votes(panel.opinions(lessons, rows), rows)
    agreed = votes.max(axis=1, initial=0) >= len(lessons) / 2
    codes = data.codes.copy()
    codes[rows[agreed]] = data.winners(votes, rows)[agreed]
    return data.corrected(codes)


def noise_bounds(labels: Table, consensus: pl.DataFrame) -> tuple[float, float]:
    """Estimate the least and the largest share of wrong labels in the consensus."""
    crowd, known = encode(labels), consensus.drop_nulls("label")
    rows = shared_positions(crowd.example_ids.coded, known["example"], "labels", "consensus")
    if not (rows >= 0).any():
        return 0.0, 1.0
    examples = crowd.examples()
    counted = rows[examples] >= 0
    agrees = class_codes(known["label"], crowd.classes)[rows][examples] == crowd.labels
    n_given = np.bincount(crowd.workers[counted])
    n_agreeing = np.bincount(crowd.workers[counted], agrees[counted])
    p = float(np.mean(n_agreeing[n_given > 0] / n_given[n_given > 0]))
    usual = round(counted.sum() / (rows >= 0).sum())
    if p == 1 and usual == 1:
        warn(
            "With one response an example, the workers' agreement shows no noise, so nothing is "
            "flagged. cf.noise.classification_filter and cf.noise.refine do not need it."
        )
    # Averaging the two counts an even split as half right.
    lowest = float(binom.cdf([(usual - 1) // 2, usual // 2], usual, p).mean())
    # Under p = 1/2 the bounds cross, as a majority is then no longer what wins the vote.
    return lowest if p >= 0.5 else 0.0, 1 - p


@dataclass(frozen=True)
class _Verdict:
    noisy: Array
    scores: Array
    accepted: list[Array]


def _checked(classifier: Estimator, labels: Table | None, runs: int, folds: int) -> Estimator:
    if labels is None:
        raise InputError("The adaptive filter needs the workers' responses. Pass them as labels=.")
    check_number("runs", runs, 1, whole=True)
    check_number("folds", folds, 2, whole=True)
    return checked_classifier(classifier, _TREES)


def _judge(
    data: Labelled,
    panel: Panel,
    model: Estimator,
    bounds: tuple[float, float],
    runs: int,
    folds: int,
) -> _Verdict:
    n = len(data.rows)
    accepted, entropy = [], np.zeros(n)
    for run in range(runs):
        probabilities = panel.out_of_fold(model, folds, run)
        accepted.append(data.suspicion(probabilities, data.rows) <= 0.5)
        entropy += entr(probabilities).sum(axis=1)
    rejections = runs - np.sum(accepted, axis=0)
    sureness = np.clip(1 - entropy / runs / np.log(max(len(data.learner.classes), 2)), 0, 1)
    n_flagged = round(np.clip((rejections > runs / 2).sum(), bounds[0] * n, bounds[1] * n))
    noisy = np.zeros(n, bool)
    noisy[np.lexsort((entropy, -rejections))[:n_flagged]] = True
    return _Verdict(noisy, (rejections + sureness) / (runs + 1), accepted)
