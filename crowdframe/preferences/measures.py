"""How well a leaderboard matches gold, and how well the workers agree."""

from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.inference import Inference
from crowdframe.preferences.tables import KIND, known_scores
from crowdframe.preferences.workers import ANONYMOUS
from crowdframe.tables.ids import dense_codes, positions
from crowdframe.tables.results import count_columns, float_columns, ratio


@checks_options
def evaluate(result: Table | Inference, gold: Table, *, by: By = None) -> pl.DataFrame:
    """Compare the order of a leaderboard with that of gold.

    Parameters
    ----------
    result : Table or Inference
        A leaderboard, with ``item, score``.
    gold : Table
        ``item, score`` on any scale where higher is better, or ``item, rank`` where 1 is best.
    by : str or list of str, optional
        Columns whose groups are scored separately.

    Returns
    -------
    polars.DataFrame
        One row: ``spearman`` and ``kendall`` (tau-b) over the ``n_items`` that have a score in both
        tables, and ``n_missing``, the gold items that have none in the result. A correlation is
        null if all of one table's scores are equal.

    Examples
    --------
    >>> result = pl.DataFrame({"item": ["a", "b", "c"], "score": [1.2, 0.1, -1.3]})
    >>> gold = pl.DataFrame({"item": ["a", "b", "c"], "rank": [1, 3, 2]})
    >>> evaluate(result, gold).select(pl.col("spearman", "kendall").round(2)).row(0)
    (0.5, 0.33)
    """
    return KIND.evaluate(_correlations, result, gold, by)


def _correlations(result: pl.DataFrame, gold: pl.DataFrame) -> pl.DataFrame:
    from scipy import stats  # Slow to import, and aggregating does not need it.

    result, gold = known_scores(result, "result"), known_scores(gold, "gold")
    found = positions(gold["item"], result["item"])
    ours, theirs = (
        result["score"].to_numpy()[found[found >= 0]],
        gold["score"].to_numpy()[found >= 0],
    )
    spearman = kendall = np.nan
    if len(ours) and np.ptp(ours) and np.ptp(theirs):
        spearman, kendall = stats.spearmanr(ours, theirs)[0], stats.kendalltau(ours, theirs)[0]
    counts = count_columns(n_items=len(ours), n_missing=len(found) - len(ours))
    return pl.DataFrame([*float_columns(spearman=spearman, kendall=kendall), *counts])


@checks_options
def agreement(labels: Table, *, within: str | None = None, by: By = None) -> pl.DataFrame:
    """Measure how often two workers give the same verdict on the same pair of items.

    The side on which an item was shown does not matter. Without a ``worker`` column, any two rows
    count as two workers.

    Parameters
    ----------
    labels : Table
        Comparisons or rankings, as for ``aggregate``.
    within : str, optional
        A column such as the prompt. Verdicts are then compared only if they share its value.
    by : str or list of str, optional
        Columns whose groups are measured separately.

    Returns
    -------
    polars.DataFrame
        One row. Undefined values are null.

        - ``observed``: the probability that a second worker gives the same verdict.
        - ``alpha``: Krippendorff's alpha, where chance favours neither item of a pair.
        - ``n_pairs``: the pairs that at least two workers judged.

    Examples
    --------
    >>> labels = pl.DataFrame(
    ...     {"worker": [1, 2], "left": ["a", "b"], "right": ["b", "a"], "label": ["left", "right"]}
    ... )
    >>> agreement(labels).row(0)
    (1.0, 1.0, 1)
    """
    if within is not None and (
        not isinstance(within, str) or within in ("worker", "left", "right", "label")
    ):
        raise InputError(f"within must name a column such as the prompt, not {within!r}.")
    others = [] if within is None else [within]
    return KIND.measure(partial(_agreement, within=within), labels, by, others)


def _agreement(labels: pl.DataFrame, within: str | None) -> pl.DataFrame:
    labels = labels.drop_nulls("label")
    left, right = dense_codes(pl.concat([labels["left"], labels["right"]]))[0].reshape(2, -1)
    outcome = labels["label"].to_physical().to_numpy()
    worker, workers = dense_codes(labels["worker"])
    verdicts = pl.DataFrame(
        {
            "lower": np.minimum(left, right),
            "higher": np.maximum(left, right),
            **({"within": labels[within]} if within in labels.columns else {}),
            "worker": np.arange(labels.height) if workers[:2].to_list() == [ANONYMOUS] else worker,
            "verdict": np.where(left < right, outcome, 2 - outcome),
        }
    )
    pair, kinds = verdicts.columns[:-2], ["win", "tie", "loss"]
    # A worker who judged a pair several times has one vote, split between their verdicts.
    votes = verdicts.group_by(*pair, "worker").agg(
        (pl.col("verdict") == code).mean().alias(kind) for code, kind in enumerate(kinds)
    )
    pairs = (
        votes.sort(*pair, "worker")
        .group_by(pair, maintain_order=True)
        .agg(pl.col(kinds).sum(), own=pl.sum_horizontal(pl.col(kinds) ** 2).sum(), n=pl.len())
        .filter(pl.col("n") > 1)
    )
    counts, own, n = (pairs[names].to_numpy() for names in (kinds, "own", "n"))
    total = float(n.sum())
    observed = ratio((((counts**2).sum(axis=1) - own) / (n - 1)).sum(), total)
    ties = counts[:, 1].sum()
    # Which item of a pair comes first is arbitrary, so wins and losses share their chance.
    chance = ratio(ties**2 + (total - ties) ** 2 / 2 - total, total * (total - 1))
    alpha = 1 - ratio(1 - observed, 1 - chance)
    return pl.DataFrame(
        [*float_columns(observed=observed, alpha=alpha), *count_columns(n_pairs=pairs.height)]
    )
