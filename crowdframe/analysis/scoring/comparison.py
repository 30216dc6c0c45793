"""Which method does best on these labels."""

from collections.abc import Mapping
from functools import partial

import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._messages import warn
from crowdframe._typing import By, Table
from crowdframe.analysis.grouped import per_group
from crowdframe.analysis.scoring.evaluation import check_positive, score
from crowdframe.analysis.scoring.timing import timed
from crowdframe.errors import InputError
from crowdframe.inference import (
    Inference,
    MethodLike,
    MethodsLike,
    infer_encoded,
    named_methods,
    record_of,
    takes,
)
from crowdframe.inference.registry import RECORDS
from crowdframe.progress import progress_bar
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.order import Order, is_ordered, scale_of
from crowdframe.tables.results import float_columns
from crowdframe.tables.schemas import labels_table


@checks_options
def compare(
    labels: Table,
    gold: Table,
    methods: MethodsLike | None = None,
    *,
    positive: object = None,
    order: Order = None,
    by: By = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Run several methods and score each against gold, which none of them sees.

    Parameters
    ----------
    labels : table
        One row per response, with the columns ``worker, example, label``.
    gold : table
        The true labels, with the columns ``example, label``.
    methods : str, function, list or mapping, optional
        Names in ``METHODS`` or your own functions, or a mapping from display names to those. By
        default, all built-in methods that fit the number of classes.
    positive : label, optional
        The positive class of two, for the scores and for the methods that take it.
    order : list or bool, optional
        For classes on a scale, as in ``evaluate``. It adds ``mae`` and ``quadratic_kappa``, and is
        passed to the methods that can use it.
    by : str or list of str, optional
        Columns whose groups are fitted and scored separately.
    seed : int
        Decides ties and random starts.
    progress : bool, optional
        Whether to show a progress bar. By default, only for long runs in a terminal or notebook.

    Returns
    -------
    polars.DataFrame
        One row per method: ``method``, the columns of ``evaluate``, and the ``seconds`` that the
        method took, without compiling.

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
    named = None if methods is None else named_methods(methods)
    run = partial(
        _compare,
        methods=named,
        positive=positive,
        order=order,
        seed=seed,
        progress=progress,
        strict=not by,
    )
    return per_group(
        run,
        by,
        {"labels": labels, "gold": gold},
        all_columns=not all(map(record_of, (named or {}).values())),
    )


def _compare(
    labels: pl.DataFrame,
    gold: pl.DataFrame,
    *,
    methods: Mapping[str, MethodLike] | None,
    positive: object,
    order: Order,
    seed: int,
    progress: bool | None,
    strict: bool,
) -> pl.DataFrame:
    crowd = encode(labels)
    if is_ordered(order):
        scale_of(order, crowd.classes)  # A bad order is an error, not a method to leave out.
    fitting = {
        k: k for k, record in RECORDS.items() if crowd.n_classes <= 2 or not record.two_class
    }

    def row(name: str, fit: Inference, seconds: float) -> pl.DataFrame:
        scores = score(fit.consensus, gold, fit.probabilities, positive=positive, order=order)
        columns = [pl.Series("method", [name]), *scores]
        # Programs may rely on the place of seconds, so newer scores follow it.
        columns.insert(scores.columns.index("ece") + 2, *float_columns(seconds=seconds))
        return pl.DataFrame(columns)

    rows = []
    with progress_bar("compare", len(methods or fitting), progress) as advance:
        for name, method in (methods or fitting).items():
            try:
                found = _timed(crowd, method, seed, order=order, positive=positive)
            except InputError as error:  # Such as too many classes for it, in one group.
                if (methods and strict) or method == "majority_vote":
                    raise
                warn(f"{name} was left out{'' if strict else ' of a group'}. {error}")
            else:
                rows.append(row(name, *found))
            advance()
    return pl.concat(rows or [row("", infer_encoded(crowd, "majority_vote"), 0).clear()])


def _timed(
    crowd: Crowd, method: MethodLike, seed: int, **offered: object
) -> tuple[Inference, float]:
    """Fit a method, with those of the ``offered`` options that it takes and has not fixed."""
    fixed = getattr(method, "keywords", {})
    options = {
        k: v for k, v in offered.items() if v is not None and takes(method, k) and k not in fixed
    }

    def fit() -> Inference:
        inference = infer_encoded(crowd, method, seed=seed, **options)
        _ = inference.consensus
        return inference

    return timed(fit)
