"""Filters that flag a label when classifiers reject it.

Each returns ``example, label, noisy, score``, a row for every example of the consensus, sorted.
``score`` runs from 0 to 1 and is higher for a more suspect label.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdframe._checks import check_choice, check_number, checks_options
from crowdframe._typing import Table
from crowdframe.learn.fitting import Estimator, checked_classifier
from crowdframe.learn.running import Runner
from crowdframe.noise.labelled import Labelled
from crowdframe.noise.panel import checked_classifiers

FOLDS = 10
_QUIET_ROUNDS = 3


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
    """Flag the labels that an out-of-fold prediction contradicts (Gamberger et al. 1999).

    Returns ``example, label, noisy, score``. The score is above a half for the flagged.

    Examples
    --------
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> consensus = pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 9 + ["cat"] * 2})
    >>> classification_filter(features, consensus, folds=3).filter("noisy")["example"].to_list()
    [19]
    """
    check_number("folds", folds, 2, whole=True)
    model = checked_classifier(classifier)
    data = Labelled.of(features, consensus, seed)
    with Runner("classification_filter", folds, progress, classifier) as runner:
        panel = data.panel(runner)
        scores = data.suspicion(panel.out_of_fold(model, folds), data.rows)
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
    """Flag the labels that most ``classifiers`` contradict, out of fold (Brodley and Friedl 1999).

    The default classifiers are extra trees, logistic regression, and logistic regression on an
    approximate Gaussian kernel. Returns ``example, label, noisy, score``.

    Examples
    --------
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> consensus = pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 9 + ["cat"] * 2})
    >>> majority_filter(features, consensus, folds=3).filter("noisy")["example"].to_list()
    [19]
    """
    check_number("folds", folds, 2, whole=True)
    models = checked_classifiers(classifiers)
    data = Labelled.of(features, consensus, seed)
    with Runner("majority_filter", folds * len(models), progress, classifiers) as runner:
        panel = data.panel(runner)
        counts, scores = data.objections((panel.out_of_fold(m, folds) for m in models), data.rows)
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
    """Flag in rounds, with a model on each of ``parts`` (Khoshgoftaar and Rebours 2007).

    All models judge every example that is left. A label is flagged, and its example removed, if
    more than half reject it or, with ``voting="consensus"``, all. It ends after three rounds in a
    row that each flag less than ``stop_share`` of all examples.
    Returns ``example, label, noisy, score``.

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
    data = Labelled.of(features, consensus, seed)
    left, scores = data.rows, np.zeros(len(data.rows))
    n_rounds = n_quiet = 0
    with Runner("iterative_partition_filter", 6 * parts, progress, classifier) as runner:
        panel = data.panel(runner)
        while n_quiet < _QUIET_ROUNDS and len(left) > 1:
            lessons = [(model, part) for part in panel.parts(parts, n_rounds, left)]
            counts, scores[left] = data.objections(panel.opinions(lessons, left, n_rounds), left)
            rejected = counts > len(lessons) / 2 if voting == "majority" else counts == len(lessons)
            left = left[~rejected]
            n_quiet = n_quiet + 1 if rejected.sum() < stop_share * len(data.rows) else 0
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
    """Train each classifier on each of ``parts``, and flag what ``level`` of those models reject.

    By default that is more than half, and the classifiers are ``majority_filter``'s
    (Khoshgoftaar and Rebours 2007). Returns ``example, label, noisy, score``.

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
    data = Labelled.of(features, consensus, seed)
    title = "multiple_partition_filter"
    with Runner(title, parts * len(models), progress, classifiers) as runner:
        panel = data.panel(runner)
        lessons = [(model, part) for part in panel.parts(parts) for model in models]
        counts, scores = data.objections(panel.opinions(lessons, data.rows), data.rows)
    return data.flagged(counts >= (level or len(lessons) // 2 + 1), scores)
