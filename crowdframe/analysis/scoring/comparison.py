"""Which method does best on these labels."""

import time
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import polars as pl
from numba.core.event import install_timer

from crowdframe._checks import check_choice, check_number, checks_options
from crowdframe._messages import warn
from crowdframe._typing import By, Table
from crowdframe.analysis.grouped import per_group
from crowdframe.analysis.scoring.evaluation import check_positive, score
from crowdframe.errors import InputError
from crowdframe.inference import METHODS, Inference, infer_encoded
from crowdframe.inference.registry import TWO_CLASS
from crowdframe.progress import progress_bar
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.results import float_columns
from crowdframe.tables.schemas import labels_table


@checks_options
def compare(
    labels: Table,
    gold: Table,
    methods: str | Iterable[str] | None = None,
    *,
    positive: object = None,
    by: By = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Run methods at their defaults and score each against gold, which none of them sees.

    A row holds ``method``, the columns of ``evaluate``, and the ``seconds`` that the method took
    once compiled. ``methods`` defaults to all that fit the number of classes.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann", "bob"] * 2, "example": [1, 1, 2, 2]})
    >>> labels = labels.with_columns(label=pl.Series(["cat", "cat", "dog", "dog"]))
    >>> gold = pl.DataFrame({"example": [1, 2], "label": ["cat", "cat"]})
    >>> compare(labels, gold, ["majority_vote"]).select("method", "accuracy").rows()
    [('majority_vote', 0.5)]
    """
    check_number("seed", seed, whole=True)
    if positive is not None:
        check_positive(positive, labels_table(labels), gold)
    names = None if methods is None else method_names(methods)
    run = partial(_compare, methods=names, positive=positive, seed=seed, progress=progress)
    return per_group(run, by, {"labels": labels, "gold": gold})


def method_names(methods: str | Iterable[str]) -> list[str]:
    """Check that these are methods, and list each once."""
    names = [methods] if isinstance(methods, str) or not np.iterable(methods) else list(methods)
    if not names:
        raise InputError("methods is empty. Name at least one, or leave it out to run them all.")
    for name in names:
        check_choice("methods", name, METHODS)
    return list(dict.fromkeys(names))


def _compare(
    labels: pl.DataFrame,
    gold: pl.DataFrame,
    *,
    methods: Sequence[str] | None,
    positive: object,
    seed: int,
    progress: bool | None,
) -> pl.DataFrame:
    crowd = encode(labels)
    fitting = [name for name in METHODS if crowd.n_classes <= 2 or name not in TWO_CLASS]
    rows = []
    with progress_bar("compare", len(methods or fitting), progress) as advance:
        for method in methods or fitting:
            try:
                fit, seconds = _timed(crowd, method, seed)
            except InputError as error:  # Such as too many classes for its memory.
                if methods or method == "majority_vote":
                    raise
                warn(f"{method} was left out. {error}")
            else:
                scores = score(fit.consensus, gold, fit.probabilities, positive=positive)
                name = pl.Series("method", [method])
                rows.append(pl.DataFrame([name, *scores, *float_columns(seconds=seconds)]))
            advance()
    return pl.concat(rows)


def _timed(crowd: Crowd, method: str, seed: int) -> tuple[Inference, float]:
    """Fit a method, and count the seconds to its consensus less those spent compiling."""
    compiling: list[float] = []
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        fit = infer_encoded(crowd, method, seed=seed)
        _ = fit.consensus
    return fit, max(time.perf_counter() - start - sum(compiling), 0.0)
