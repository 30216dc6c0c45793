"""IWMV: Li and Yu (2014), Error rate bounds and iterative weighted majority voting."""

from functools import partial

import numpy as np

from crowdframe._checks import checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
    start_at_votes,
)
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.result import Inference
from crowdframe.kernels.models.votes import weighted_vote


@checks_options
def iwmv(
    labels: Table,
    *,
    gold: Table | None = None,
    by: By = None,
    max_iter: int = 50,
    tol: float = 1e-6,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Repeat a vote in which each worker's ``weight`` follows their agreement with the last one.

    The weight is the number of classes times that agreement, less 1. The probabilities are the
    classes' shares of the weights: scores that sum to 1, not a posterior.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(iwmv(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    return solve("iwmv", partial(_fit, loop=Loop(max_iter, tol, progress)), labels, gold, by, seed)


def _fit(run: Run, loop: Loop) -> Estimates:
    run.require_room("iwmv", run.n_classes, 1)
    run.sum(start_at_votes)
    weights = np.ones(run.n_workers)
    n_agreeing, _ = run.sum(_sweep, weights)

    def next_round() -> tuple[float, None]:
        nonlocal weights, n_agreeing
        weights = run.n_classes * n_agreeing / run.n_labels - 1
        n_agreeing, change = run.sum(_sweep, weights)
        return change, None

    trace = loop.run("iwmv", next_round)
    return Estimates(trace, {"weight": weights})


def _sweep(block: Block, weights: Array) -> tuple[Array, Largest]:
    n_agreeing = np.zeros(block.n_workers)
    change = weighted_vote(
        *block.responses, block.gold, weights, block.state[POSTERIOR], n_agreeing
    )
    return n_agreeing, Largest(change)
