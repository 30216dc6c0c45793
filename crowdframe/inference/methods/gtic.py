"""GTIC: Zhang, Sheng, Wu and Wu (2016), Multi-class ground truth inference with clustering."""

from functools import partial

import numpy as np

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
    column_sums,
    lean_towards,
    start_at_votes,
)
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.result import Inference
from crowdframe.kernels.models import kmeans


@checks_options
def gtic(
    labels: Table,
    *,
    prior: float = 1.0,
    gold: Table | None = None,
    by: By = None,
    max_iter: int = 500,
    tol: float = 0.5,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Cluster the examples by their vote shares with k-means, and give each cluster a class.

    ``prior`` is the parameter of a symmetric Dirichlet prior on the shares; 1 leaves them as they
    are. The probabilities are scores that sum to 1, not a posterior: a third is the vote shares,
    and the rest goes to the cluster's class. The trace's change is 1 while any example moves.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(gtic(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    check_number("prior", prior, 1)
    fit = partial(_fit, prior=prior, loop=Loop(max_iter, tol, progress))
    return solve("gtic", fit, labels, gold, by, seed)


def _fit(run: Run, prior: float, loop: Loop) -> Estimates:
    run.require_room("gtic", 3 * run.n_classes, 0)
    if not run.n_examples:
        run.sum(start_at_votes)
        return Estimates()
    highest, negated_lowest = (np.array(bounds) for bounds in run.sum(_describe, prior))
    lowest = -negated_lowest
    span = np.where(highest - lowest > 1e-12, highest - lowest, 1.0)
    sums, sizes = run.sum(_start, lowest, span, highest)
    centroids = sums / sizes[:, None]

    def next_round() -> tuple[float, None]:
        nonlocal sums, sizes, centroids
        sums, sizes, n_moved = run.sum(_assign, centroids)
        centroids = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], centroids)
        return float(n_moved > 0), None

    trace = loop.run("gtic", next_round)
    from scipy.optimize import linear_sum_assignment  # Slow to import, and only GTIC needs it.

    summed_shares = (sums * span + sizes[:, None] * lowest)[:, :-1]
    run.sum(_label, linear_sum_assignment(summed_shares.round(9), maximize=True)[1])
    return Estimates(trace)


def _describe(block: Block, prior: float) -> tuple[tuple[Largest, ...], tuple[Largest, ...]]:
    """Make each example a point; return each axis's highest value, and its lowest negated."""
    start_at_votes(block)
    n_labels = np.diff(block.offsets)[:, None]
    weight = n_labels / (n_labels + block.n_classes * (prior - 1))
    shares = weight * block.state[POSTERIOR] + (1 - weight) / block.n_classes
    slope = (shares[:, -1] - shares[:, 0]) / block.n_classes
    points = block.state["points"] = np.column_stack([shares, slope])
    highest, negated_lowest = (
        points.max(axis=0, initial=-np.inf),
        -points.min(axis=0, initial=np.inf),
    )
    return tuple(map(Largest, highest)), tuple(map(Largest, negated_lowest))


def _start(block: Block, lowest: Array, span: Array, highest: Array) -> tuple[Array, Array]:
    """Scale the points; sum, for each class, those with its largest share."""
    purest = block.state["points"][:, :-1] >= highest[:-1] - 1e-12
    points = block.state["points"] = (block.state["points"] - lowest) / span
    block.state["clusters"] = np.full(block.n_examples, -1)
    return np.array([column_sums(points[members]) for members in purest.T]), purest.sum(axis=0)


def _assign(block: Block, centroids: Array) -> tuple[Array, Array, int]:
    sums, sizes = np.zeros(centroids.shape), np.zeros(len(centroids), np.int64)
    n_moved = kmeans.assign(block.state["points"], centroids, block.state["clusters"], sums, sizes)
    return sums, sizes, n_moved


def _label(block: Block, class_of_cluster: Array) -> None:
    classes = class_of_cluster[block.state["clusters"]]
    lean_towards(block.state[POSTERIOR], np.arange(block.n_examples), classes)
