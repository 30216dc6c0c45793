"""Correctors that relabel examples with a classifier.

Each returns ``example, label, original, changed`` for every example of the consensus, sorted.
"""

import math

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.learn.fitting import Estimator, checked_classifier
from crowdframe.learn.running import Runner
from crowdframe.noise.filters import FOLDS
from crowdframe.noise.labelled import Labelled
from crowdframe.tables.frames import to_frame
from crowdframe.tables.ids import shared_positions
from crowdframe.tables.schemas import features_table

# Moving a fixed number of examples a round would make the work quadratic.
_ROUNDS = 8
_MOST_THRESHOLD_ROUNDS = 30


@checks_options
def self_training(
    features: Table,
    consensus: Table,
    *,
    noisy: Table | None = None,
    proportion: float | None = None,
    threshold: float | None = None,
    classifier: Estimator = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Relabel flagged examples, the surest first, and learn from them too (Triguero et al. 2014).

    ``noisy`` is a filter's table; by default ``classification_filter`` makes it. In each of eight
    rounds, a model of the clean examples takes the surest of each class from the flagged, until
    ``proportion`` of them (default 0.8) are done. With ``threshold`` instead, a round takes all
    whose probability exceeds it, until none does or thirty rounds have run.
    Returns ``example, label, original, changed``.

    Examples
    --------
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> consensus = pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 9 + ["cat"] * 2})
    >>> self_training(features, consensus).filter("changed").rows()
    [(19, 'dog', 'cat', True)]
    """
    if threshold is not None and proportion is not None:
        raise InputError("Give self_training either proportion or threshold, not both.")
    proportion = 0.8 if proportion is None else proportion
    check_number("proportion", proportion, 0, 1)
    if threshold is not None:
        check_number("threshold", threshold, 0, 1)
    model = checked_classifier(classifier)
    data = Labelled.of(features, consensus, seed)
    rounds = _ROUNDS if threshold is None else _MOST_THRESHOLD_ROUNDS
    fits = rounds + (FOLDS if noisy is None else 0)
    with Runner("self_training", fits, progress, classifier) as runner:
        panel = data.panel(runner)
        if noisy is None:
            waiting = data.suspicion(panel.out_of_fold(model, FOLDS), data.rows) > 0.5
        else:
            waiting = _flags(noisy, data)
        to_move = round(proportion * waiting.sum()) if threshold is None else waiting.sum()
        for done in range(rounds):
            if not to_move or waiting.all():
                break
            rows = np.flatnonzero(waiting)
            (probabilities,) = panel.opinions([(model, np.flatnonzero(~waiting))], rows, done)
            best, sureness = data.winners(probabilities, rows), probabilities.max(axis=1)
            if threshold is None:
                moved = _surest_of_each_class(best, sureness)[
                    : math.ceil(to_move / (rounds - done))
                ]
            elif not len(moved := np.flatnonzero(sureness > threshold)):
                break
            panel.codes[rows[moved]] = best[moved]
            waiting[rows[moved]] = False
            to_move -= len(moved)
    return data.corrected(panel.codes)


def _surest_of_each_class(classes: Array, sureness: Array) -> Array:
    """Order rows so that any first few hold about the same share of every class."""
    order = np.lexsort((-sureness, classes))
    sizes = np.bincount(classes)
    ranks = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
    return order[np.lexsort((-sureness[order], (ranks + 0.5) / sizes[classes[order]]))]


def _flags(noisy: Table, data: Labelled) -> Array:
    flags = features_table(to_frame(noisy, "noisy", ["example", "noisy"]), "noisy")
    if flags["noisy"].dtype != pl.Boolean:
        raise InputError(
            f"The column 'noisy' must hold booleans, as a filter gives, not {flags['noisy'].dtype}."
        )
    rows = shared_positions(data.examples, flags["example"], "consensus", "noisy")
    return np.append(flags["noisy"].fill_null(False).to_numpy(), False)[rows]


@checks_options
def polish(
    features: Table,
    consensus: Table,
    *,
    classifier: Estimator = None,
    parts: int = 10,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Train a model on each of ``parts``, and give every example their vote (Nicholson et al.).

    A tie that includes the present label keeps it. Each model sees a small share of the examples,
    so rare classes suffer. Returns ``example, label, original, changed``.

    Examples
    --------
    >>> features = pl.DataFrame({"example": range(40), "purrs": [True, False] * 20})
    >>> consensus = pl.DataFrame({"example": range(40), "label": ["cat", "dog"] * 19 + ["cat"] * 2})
    >>> polish(features, consensus, parts=3).filter("changed").rows()
    [(39, 'dog', 'cat', True)]
    """
    check_number("parts", parts, 2, whole=True)
    model = checked_classifier(classifier)
    data = Labelled.of(features, consensus, seed)
    with Runner("polish", parts, progress, classifier) as runner:
        panel = data.panel(runner)
        opinions = panel.opinions([(model, part) for part in panel.parts(parts)], data.rows)
        return data.corrected(data.winners(data.votes(opinions, data.rows), data.rows))
