"""The share of its comparisons that each item won."""

import numpy as np

from crowdframe._checks import checks_options
from crowdframe._typing import By, Table
from crowdframe.inference import Inference
from crowdframe.preferences.intervals import normal_quantile
from crowdframe.preferences.leaderboard import Estimate, Problem, run_method


@checks_options
def win_rate(
    labels: Table,
    *,
    gold: Table | None = None,
    by: By = None,
    resample: str = "auto",
    level: float = 0.95,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Score each item by the share of its comparisons that it won. A tie is half a win.

    This ignores how strong the opponents were, so it suits only pairs that were drawn at random.

    Parameters
    ----------
    labels : Table
        One row per comparison, with ``worker, left, right, label``. A label is "left", "right",
        "tie" or the winning item. ``worker`` may be absent. Rankings are taken as their pairs.
    gold : Table, optional
        Known scores on any scale, with ``item, score``. These items keep gold's order.
    by : str or list of str, optional
        Columns whose groups each get their own leaderboard.
    resample : str, default "auto"
        What the intervals treat as independent: "row", "worker", or the name of a column such as
        the prompt. "auto" is "worker" if there are at least 10 workers, and otherwise each row or
        ranking.
    level : float, default 0.95
        The confidence level of the intervals.
    progress : bool, optional
        Whether to show a progress bar. By default, only for long runs in a terminal or notebook.
    seed : int, default 0
        Has no effect on this method.

    Returns
    -------
    Inference
        Its scores are from 0 to 1, with Wilson intervals.

    Examples
    --------
    >>> import polars as pl
    >>> labels = pl.DataFrame(
    ...     {"left": ["a", "c", "a"], "right": ["b", "b", "c"], "label": ["left", "right", "left"]}
    ... )
    >>> win_rate(labels).consensus.select("item", "score", "rank").rows()
    [('a', 1.0, 1), ('b', 0.5, 2), ('c', 0.0, 3)]
    """
    return run_method("win_rate", _estimate, labels, gold, by, resample, level, progress, seed)


def _estimate(problem: Problem) -> Estimate:
    data, graph, units = problem.data, problem.graph, problem.units
    wins, ties, losses = graph.count_outcomes(data)
    n_games = graph.per_item(wins + ties + losses, wins + ties + losses)
    rates = graph.per_item(wins + ties / 2, losses + ties / 2) / n_games
    if units is not None:
        # Games that move together count as fewer games (Kish's design effect).
        points = 1 - data.outcome / 2
        sums = units.sums(data, points - rates[data.left], 1 - points - rates[data.right])
        by_units = sums.power(2).sum(axis=0) * units.widening(problem.level)
        n_games /= np.maximum(1, by_units / np.maximum(n_games * rates * (1 - rates), 1e-9))
    extra = normal_quantile(problem.level) ** 2 / n_games
    centres = (rates + extra / 2) / (1 + extra)
    margins = np.sqrt(extra * (rates * (1 - rates) + extra / 4)) / (1 + extra)
    return Estimate(rates, (centres - margins).clip(0, rates), (centres + margins).clip(rates, 1))
