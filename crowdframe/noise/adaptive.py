"""Adaptive voting noise correction (Zhang et al.): worker agreement limits how much is flagged."""

import numpy as np
import polars as pl
from scipy.special import entr
from scipy.stats import binom

from crowdframe._checks import check_number, checks_options
from crowdframe._messages import warn
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.learn.fitting import Estimator, checked_classifier
from crowdframe.learn.parallel import Runner
from crowdframe.noise.filters import FOLDS
from crowdframe.noise.labelled import LabelledExamples
from crowdframe.noise.trainer import Trainer
from crowdframe.tables.encoding import class_codes, encode
from crowdframe.tables.ids import shared_positions

_TREES = 50  # The runs are pooled, so each needs fewer trees.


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
    """Flag the labels that most runs of the classification filter reject, within two bounds.

    Let p be the workers' mean rate of agreement with the consensus. The share of flagged examples
    is at most 1 - p. If p is at least 1/2, the share is at least the probability that most of an
    example's responses are wrong.

    Parameters
    ----------
    features : Table
        One row per example: the column ``example``, and feature columns that hold numbers,
        booleans, times, text or embeddings.
    consensus : Table
        The labels to check, with the columns ``example`` and ``label``.
    labels : Table, optional
        The responses behind ``consensus``: ``worker``, ``example`` and ``label``. Required.
    classifier : scikit-learn classifier, optional
        It is cloned. The default is ``ExtraTreesClassifier(50, min_samples_leaf=3)``.
    runs : int, default 5
        How many times to run the classification filter, each time with different folds.
    folds : int, default 10
        The number of cross-validation folds; at least 2.
    seed : int, default 0
        Seed for ties, for random splits, and for any estimator whose ``random_state`` is None.
    progress : bool, optional
        Whether to show a progress bar. By default it appears after two seconds, and only in a
        terminal or a notebook.

    Returns
    -------
    polars.DataFrame
        One row per example of ``consensus``, sorted: ``example``, ``label``, ``noisy`` and
        ``score``. The score is from 0 to 1, and higher for a label that is more likely wrong. It is
        null for an example without a label or features.

    Examples
    --------
    >>> import crowdframe as cf
    >>> data = cf.simulate.crowd(60, per_example=3, n_features=2)
    >>> vote = cf.aggregate(data.labels, "majority_vote")
    >>> adaptive_filter(data.features, vote, labels=data.labels, runs=1, folds=3).columns
    ['example', 'label', 'noisy', 'score']
    """
    check_number("runs", runs, 1, whole=True)
    check_number("folds", folds, 2, whole=True)
    model, data, bounds = _prepare(features, consensus, labels, classifier, seed)
    with Runner("adaptive_filter", runs * folds, progress, classifier) as runner:
        noisy, scores, _ = _run_filter(data, data.trainer(runner), model, bounds, runs, folds)
    return data.flagged(noisy, scores)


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
    """Relabel the examples that ``adaptive_filter`` flags (adaptive voting noise correction).

    One model is trained per run of the filter, on the unflagged examples which that run accepted. A
    flagged example gets the label that at least half of the models predict.

    Parameters
    ----------
    features : Table
        One row per example: the column ``example``, and feature columns that hold numbers,
        booleans, times, text or embeddings.
    consensus : Table
        The labels to check, with the columns ``example`` and ``label``.
    labels : Table, optional
        The responses behind ``consensus``: ``worker``, ``example`` and ``label``. Required.
    classifier : scikit-learn classifier, optional
        It is cloned. The default is ``ExtraTreesClassifier(50, min_samples_leaf=3)``.
    runs : int, default 5
        How many times to run the classification filter, each time with different folds.
    folds : int, default 10
        The number of cross-validation folds; at least 2.
    seed : int, default 0
        Seed for ties, for random splits, and for any estimator whose ``random_state`` is None.
    progress : bool, optional
        Whether to show a progress bar. By default it appears after two seconds, and only in a
        terminal or a notebook.

    Returns
    -------
    polars.DataFrame
        One row per example of ``consensus``, sorted: ``example``, ``label`` (after correction),
        ``original`` and ``changed``.

    Examples
    --------
    >>> import crowdframe as cf
    >>> data = cf.simulate.crowd(60, per_example=3, n_features=2)
    >>> vote = cf.aggregate(data.labels, "majority_vote")
    >>> avnc(data.features, vote, labels=data.labels, runs=1, folds=3).columns
    ['example', 'label', 'original', 'changed']
    """
    check_number("runs", runs, 1, whole=True)
    check_number("folds", folds, 2, whole=True)
    model, data, bounds = _prepare(features, consensus, labels, classifier, seed)
    with Runner("avnc", runs * (folds + 1), progress, classifier) as runner:
        trainer = data.trainer(runner)
        noisy, _, accepted_by_run = _run_filter(data, trainer, model, bounds, runs, folds)
        rows = np.flatnonzero(noisy)
        trusted = [np.flatnonzero(accepted & ~noisy) for accepted in accepted_by_run]
        tasks = [(model, part) for part in trusted if len(part) and len(rows)]
        votes = data.votes(trainer.predictions(tasks, rows), rows)
    agreed = votes.max(axis=1, initial=0) >= len(tasks) / 2
    codes = data.codes.copy()
    codes[rows[agreed]] = data.best_labels(votes, rows)[agreed]
    return data.corrected(codes)


def noise_bounds(labels: Table, consensus: pl.DataFrame) -> tuple[float, float]:
    """Estimate the lowest and the highest share of wrong labels in the consensus."""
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
            "With one response per example, the workers' agreement shows no noise, so nothing is "
            "flagged. cf.noise.classification_filter and cf.noise.refine do not need it."
        )
    # Averaging the two counts an even split as half right.
    lowest = float(binom.cdf([(usual - 1) // 2, usual // 2], usual, p).mean())
    # Below p = 1/2 the bounds would cross, and a class can win the vote without a majority.
    return lowest if p >= 0.5 else 0.0, 1 - p


def _prepare(
    features: Table, consensus: Table, labels: Table | None, classifier: Estimator, seed: int
) -> tuple[Estimator, LabelledExamples, tuple[float, float]]:
    if labels is None:
        raise InputError("The adaptive filter needs the workers' responses. Pass them as labels=.")
    model = checked_classifier(classifier, _TREES)
    data = LabelledExamples.of(features, consensus, seed)
    return model, data, noise_bounds(labels, data.consensus)


def _run_filter(
    data: LabelledExamples,
    trainer: Trainer,
    model: Estimator,
    bounds: tuple[float, float],
    runs: int,
    folds: int,
) -> tuple[Array, Array, list[Array]]:
    """Return the flags, the scores, and the examples that each run accepted."""
    n = len(data.rows)
    accepted, entropy = [], np.zeros(n)
    for run in range(runs):
        probabilities = trainer.out_of_fold(model, folds, run)
        accepted.append(data.suspicion(probabilities, data.rows) <= 0.5)
        entropy += entr(probabilities).sum(axis=1)
    rejections = runs - np.sum(accepted, axis=0)
    confidence = np.clip(1 - entropy / runs / np.log(max(len(data.learner.classes), 2)), 0, 1)
    n_flagged = round(np.clip((rejections > runs / 2).sum(), bounds[0] * n, bounds[1] * n))
    noisy = np.zeros(n, bool)
    noisy[np.lexsort((entropy, -rejections))[:n_flagged]] = True
    return noisy, (rejections + confidence) / (runs + 1), accepted
