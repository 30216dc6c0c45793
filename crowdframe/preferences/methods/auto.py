"""Davidson's (1970) model of ties, with a sensitivity, side bias and tie rate per worker.

    z = sensitivity (s_left - s_right) + side_bias
    P(left) : P(right) : P(tie) = exp(z / 2) : exp(-z / 2) : tie_odds

Each round takes a Newton step on the scores and on the workers' traits.
"""

from functools import partial

import numpy as np
from scipy.special import ndtri

from crowdframe._checks import checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference import Inference
from crowdframe.inference.engine.loop import Loop
from crowdframe.kernels.models import preferences as kernels
from crowdframe.preferences.leaderboard import Estimate, Problem, gold_positions, run_method
from crowdframe.preferences.methods.traits import Traits
from crowdframe.preferences.scores import Scores

_STARTING_ROUNDS = 4


@checks_options
def auto(
    labels: Table,
    *,
    gold: Table | None = None,
    by: By = None,
    resample: str = "auto",
    level: float = 0.95,
    max_iter: int = 100,
    tol: float = 1e-3,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Fit one score per item, and each worker's reliability, side bias and liking for ties.

    Careless workers lose their influence, and a worker who always picks the worse item counts in
    reverse.

    Parameters
    ----------
    labels : Table
        One row per comparison, with ``worker, left, right, label``. A label is "left", "right",
        "tie" or the winning item. ``worker`` may be absent. Rankings are taken as their pairs.
    gold : Table, optional
        Known scores on any scale, with ``item, score``. These items keep gold's order, and the
        workers are judged by it.
    by : str or list of str, optional
        Columns whose groups each get their own leaderboard.
    resample : str, default "auto"
        What the intervals treat as independent: "row", "worker", or the name of a column such as
        the prompt. "auto" is "worker" if there are at least 10 workers, and otherwise each row or
        ranking.
    level : float, default 0.95
        The confidence level of the intervals.
    max_iter : int, default 100
        The most rounds to run.
    tol : float, default 1e-3
        Stop when no score changes by more than this.
    progress : bool, optional
        Whether to show a progress bar. By default, only for long runs in a terminal or notebook.
    seed : int, default 0
        Seeds the intervals, which are sampled if there are over 1,500 items.

    Returns
    -------
    Inference
        Its scores have the mean 0. The difference of two is the log odds that a typical careful
        worker prefers the first item. Its workers also have these columns:

        - ``reliability``: for a typical pair, the probability that the worker picks the better item
          minus the probability that they pick the worse. It is 0 if they ignore the items.
        - ``side_bias``: the log odds that they pick the left of two equal items.
        - ``sensitivity``: the factor on the difference of the scores; 1 for that typical worker.

    Examples
    --------
    >>> import polars as pl
    >>> labels = pl.DataFrame(
    ...     {"left": ["a", "c", "a"], "right": ["b", "b", "c"], "label": ["left", "right", "left"]}
    ... )
    >>> auto(labels).consensus["item"].to_list()
    ['a', 'b', 'c']
    """
    estimate = partial(_estimate, loop=Loop(max_iter, tol, progress))
    return run_method("auto", estimate, labels, gold, by, resample, level, progress, seed)


def _estimate(problem: Problem, loop: Loop) -> Estimate:
    data, graph, gold = problem.data, problem.graph, problem.gold
    counts = graph.count_outcomes(data)
    scores, traits = Scores(graph), Traits(data)
    has_gold = len(np.unique(gold[~np.isnan(gold)])) > 1

    def sweep(values: Array, variances: Array) -> tuple[Array, Array]:
        of_workers, of_pairs = np.empty((2, 3, len(data.workers))), np.zeros((len(graph.lower), 2))
        rows = data.rows, kernels.root_odds(data.rows, values, traits.values), graph.pair_of_row
        kernels.sweep(*rows, values, variances, traits.values, of_workers, of_pairs)
        return of_workers, of_pairs.T

    def next_round() -> tuple[float, None]:
        variances = 1 / scores.curvature.diagonal
        of_workers, of_pairs = sweep(scores.values, variances)
        if has_gold:
            of_workers = sweep(scores.values[gold_positions(scores.values, gold)], variances)[0]
        return max(scores.step(*of_pairs), traits.step(*of_workers)), None

    def row_gradients() -> Array:
        roots = kernels.root_odds(data.rows, scores.values, traits.values)
        return kernels.row_gradients(data.rows, roots, traits.values)

    # Workers are judged only once the scores mean something.
    if has_gold:
        traits.start_from_gold(partial(sweep, *_gold_as_scores(gold)))
        for _ in range(_STARTING_ROUNDS):
            scores.step(*sweep(scores.values, np.zeros(graph.n_items))[1])
    else:
        wins, _, losses = counts
        for _ in range(_STARTING_ROUNDS):
            scores.step_on_counts(wins, wins + losses)
    trace = loop.run("auto", next_round)
    values = scores.values
    low, high = problem.bounds(values, scores.curvature, row_gradients)
    total_gap = (np.abs(values[graph.lower] - values[graph.higher]) * counts.sum(axis=0)).sum()
    workers = traits.columns(total_gap / max(len(data.left), 1))
    return Estimate(values, low, high, trace, workers)


def _gold_as_scores(gold: Array) -> tuple[Array, Array]:
    """Normal scores in gold's order, and their variances. Nothing is known of the other items."""
    known, scores = ~np.isnan(gold), np.zeros(len(gold))
    ordered = np.sort(gold[known])
    below, up_to = (np.searchsorted(ordered, gold[known], side) for side in ("left", "right"))
    scores[known] = ndtri((below + up_to) / (2 * len(ordered)))
    return scores, np.zeros(len(gold))
