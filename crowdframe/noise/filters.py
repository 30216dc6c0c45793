"""Filters that flag a label when classifiers predict another class."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdframe._checks import check_choice, check_number, checks_options
from crowdframe._typing import Table
from crowdframe.learn.fitting import Estimator, checked_classifier
from crowdframe.learn.parallel import Runner
from crowdframe.noise.labelled import LabelledExamples
from crowdframe.noise.trainer import checked_classifiers

FOLDS = 10
_STABLE_ROUNDS = 3


@checks_options
def classification_filter(
    features: Table,
    consensus: Table,
    *,
    classifier: Estimator = None,
    folds: int = FOLDS,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Flag the labels that differ from an out-of-fold prediction (Gamberger et al. 1999).

    A label is flagged if its score is above 0.5.

    Parameters
    ----------
    features : Table
        One row per example: the column ``example``, and feature columns that hold numbers,
        booleans, times, text or embeddings.
    consensus : Table
        The labels to check, with the columns ``example`` and ``label``.
    classifier : scikit-learn classifier, optional
        It is cloned, so yours is not changed. The default is
        ``ExtraTreesClassifier(min_samples_leaf=3)``.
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
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> consensus = pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 9 + ["cat"] * 2})
    >>> classification_filter(features, consensus, folds=3).filter("noisy")["example"].to_list()
    [19]
    """
    check_number("folds", folds, 2, whole=True)
    model = checked_classifier(classifier)
    data = LabelledExamples.of(features, consensus, seed)
    with Runner("classification_filter", folds, progress, classifier) as runner:
        scores = data.suspicion(data.trainer(runner).out_of_fold(model, folds), data.rows)
    return data.flagged(scores > 0.5, scores)


@checks_options
def majority_filter(
    features: Table,
    consensus: Table,
    *,
    classifiers: Sequence[Estimator] | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Flag the labels that most classifiers reject, out of fold (Brodley and Friedl 1999).

    Parameters
    ----------
    features : Table
        One row per example: the column ``example``, and feature columns that hold numbers,
        booleans, times, text or embeddings.
    consensus : Table
        The labels to check, with the columns ``example`` and ``label``.
    classifiers : list of scikit-learn classifiers, optional
        They are cloned. The default is extra trees, logistic regression, and logistic regression on
        an approximate Gaussian kernel.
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
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> consensus = pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 9 + ["cat"] * 2})
    >>> majority_filter(features, consensus, folds=3).filter("noisy")["example"].to_list()
    [19]
    """
    check_number("folds", folds, 2, whole=True)
    models = checked_classifiers(classifiers)
    data = LabelledExamples.of(features, consensus, seed)
    with Runner("majority_filter", folds * len(models), progress, classifiers) as runner:
        trainer = data.trainer(runner)
        predictions = (trainer.out_of_fold(model, folds) for model in models)
        counts, scores = data.rejections(predictions, data.rows)
    return data.flagged(counts > len(models) / 2, scores)


@checks_options
def iterative_partition_filter(
    features: Table,
    consensus: Table,
    *,
    classifier: Estimator = None,
    parts: int = 5,
    voting: str = "majority",
    stop_share: float = 0.01,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Flag labels in rounds, with one model per part of the data (Khoshgoftaar and Rebours 2007).

    In each round, all models predict every remaining example, and the flagged examples are removed.

    Parameters
    ----------
    features : Table
        One row per example: the column ``example``, and feature columns that hold numbers,
        booleans, times, text or embeddings.
    consensus : Table
        The labels to check, with the columns ``example`` and ``label``.
    classifier : scikit-learn classifier, optional
        It is cloned, so yours is not changed. The default is
        ``ExtraTreesClassifier(min_samples_leaf=3)``.
    parts : int, default 5
        The number of parts into which the examples are split; at least 2.
    voting : {"majority", "consensus"}, default "majority"
        Flag a label if more than half of the models reject it, or only if all do.
    stop_share : float, default 0.01
        Stop after three consecutive rounds that each flag less than this share of all examples.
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
    >>> features = pl.DataFrame({"example": range(40), "purrs": [True, False] * 20})
    >>> consensus = pl.DataFrame({"example": range(40), "label": ["cat", "dog"] * 19 + ["cat"] * 2})
    >>> iterative_partition_filter(features, consensus, parts=2).filter("noisy")["example"].item()
    39
    """
    check_number("parts", parts, 2, whole=True)
    check_choice("voting", voting, ("majority", "consensus"))
    check_number("stop_share", stop_share, 0, 1, open_low=True)
    model = checked_classifier(classifier)
    data = LabelledExamples.of(features, consensus, seed)
    left, scores = data.rows, np.zeros(len(data.rows))
    n_rounds = n_stable = 0
    with Runner("iterative_partition_filter", 6 * parts, progress, classifier) as runner:
        trainer = data.trainer(runner)
        while n_stable < _STABLE_ROUNDS and len(left) > 1:
            tasks = [(model, part) for part in trainer.parts(parts, n_rounds, left)]
            counts, scores[left] = data.rejections(trainer.predictions(tasks, left, n_rounds), left)
            rejected = counts > len(tasks) / 2 if voting == "majority" else counts == len(tasks)
            left = left[~rejected]
            n_stable = n_stable + 1 if rejected.sum() < stop_share * len(data.rows) else 0
            n_rounds += 1
    return data.flagged(~np.isin(data.rows, left), scores)


@checks_options
def multiple_partition_filter(
    features: Table,
    consensus: Table,
    *,
    classifiers: Sequence[Estimator] | None = None,
    parts: int = 5,
    level: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Flag labels with one model per classifier and part (Khoshgoftaar and Rebours 2007).

    Parameters
    ----------
    features : Table
        One row per example: the column ``example``, and feature columns that hold numbers,
        booleans, times, text or embeddings.
    consensus : Table
        The labels to check, with the columns ``example`` and ``label``.
    classifiers : list of scikit-learn classifiers, optional
        They are cloned. The default is extra trees, logistic regression, and logistic regression on
        an approximate Gaussian kernel.
    parts : int, default 5
        The number of parts into which the examples are split; at least 2.
    level : int, optional
        How many of the models must reject a label to flag it. The default is more than half.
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
    >>> features = pl.DataFrame({"example": range(40), "purrs": [True, False] * 20})
    >>> consensus = pl.DataFrame({"example": range(40), "label": ["cat", "dog"] * 19 + ["cat"] * 2})
    >>> multiple_partition_filter(features, consensus, parts=2).filter("noisy")["example"].item()
    39
    """
    check_number("parts", parts, 2, whole=True)
    models = checked_classifiers(classifiers)
    if level is not None:
        check_number("level", level, 1, parts * len(models), whole=True)
    data = LabelledExamples.of(features, consensus, seed)
    title = "multiple_partition_filter"
    with Runner(title, parts * len(models), progress, classifiers) as runner:
        trainer = data.trainer(runner)
        tasks = [(model, part) for part in trainer.parts(parts) for model in models]
        counts, scores = data.rejections(trainer.predictions(tasks, data.rows), data.rows)
    return data.flagged(counts >= (level or len(tasks) // 2 + 1), scores)
