"""Bradley and Terry (1952): P(i beats j) = 1 / (1 + exp(s_j - s_i))."""

from functools import partial

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference import Inference
from crowdframe.inference.engine.loop import Loop
from crowdframe.kernels.models import preferences as kernels
from crowdframe.preferences.leaderboard import Estimate, Problem, run_method
from crowdframe.preferences.scores import Scores


@checks_options
def bradley_terry(
    labels: Table,
    *,
    prior_sd: float | None = None,
    gold: Table | None = None,
    by: By = None,
    resample: str = "auto",
    level: float = 0.95,
    max_iter: int = 100,
    tol: float = 1e-5,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Fit one score per item, trusting all workers equally. A tie is half a win.

    Parameters
    ----------
    labels : Table
        One row per comparison, with ``worker, left, right, label``. A label is "left", "right",
        "tie" or the winning item. ``worker`` may be absent. Rankings are taken as their pairs.
    prior_sd : float, optional
        The standard deviation of the Normal prior on the scores, which keeps an unbeaten item's
        score finite. By default it is learned. At 100, the largest value, the scores are in effect
        those of maximum likelihood.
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
    max_iter : int, default 100
        The most rounds to run.
    tol : float, default 1e-5
        Stop when no score changes by more than this.
    progress : bool, optional
        Whether to show a progress bar. By default, only for long runs in a terminal or notebook.
    seed : int, default 0
        Seeds the intervals, which are sampled if there are over 1,500 items.

    Returns
    -------
    Inference
        Its scores have the mean 0. The difference of two is the log odds that the first item wins.

    Examples
    --------
    >>> import polars as pl
    >>> labels = pl.DataFrame(
    ...     {"left": ["a", "c", "a"], "right": ["b", "b", "c"], "label": ["left", "right", "left"]}
    ... )
    >>> bradley_terry(labels).consensus["item"].to_list()
    ['a', 'b', 'c']
    """
    if prior_sd is not None:
        check_number("prior_sd", prior_sd, 0.001, 100)
    estimate = partial(_estimate, prior_sd=prior_sd, loop=Loop(max_iter, tol, progress))
    return run_method("bradley_terry", estimate, labels, gold, by, resample, level, progress, seed)


def _estimate(problem: Problem, prior_sd: float | None, loop: Loop) -> Estimate:
    data, graph, scores = problem.data, problem.graph, Scores(problem.graph, prior_sd)
    wins, ties, losses = graph.count_outcomes(data)
    points, n_games = wins + ties / 2, wins + ties + losses

    def row_gradients() -> Array:
        chances = scores.chances()
        return kernels.pair_residuals(data.rows, graph.pair_of_row, chances)

    trace = loop.run("bradley_terry", lambda: (scores.step_on_counts(points, n_games), None))
    low, high = problem.bounds(scores.values, scores.curvature, row_gradients)
    return Estimate(scores.values, low, high, trace)
