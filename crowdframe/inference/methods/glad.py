"""GLAD: Whitehill et al. (2009), Whose vote should count more."""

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
from crowdframe.kernels.models import glad as kernels


@checks_options
def glad(
    labels: Table,
    *,
    gold: Table | None = None,
    by: By = None,
    max_iter: int = 5,
    tol: float = 1e-4,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Estimate each worker's ``ability`` and each example's ``difficulty``.

    A response is right with the chance sigmoid(ability / difficulty); wrong ones fall evenly on the
    other classes, which are equally likely beforehand. Ability and -log(difficulty) have
    Normal(1, 1) priors, and the trace's objective is the log posterior. The labels are best
    after few rounds; raise ``max_iter`` for abilities and difficulties that have converged.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(glad(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    return solve("glad", partial(_fit, loop=Loop(max_iter, tol, progress)), labels, gold, by, seed)


def _fit(run: Run, loop: Loop) -> Estimates:
    run.require_room("glad", run.n_classes + 2, 2)
    run.sum(_start)
    ability, step = np.ones(run.n_workers), np.zeros(run.n_workers)
    log_prior = np.full(run.n_classes, -np.log(run.n_classes))

    def next_round() -> tuple[float, float]:
        nonlocal ability, step
        ability = ability + step
        slope, curvature, change, objective = run.sum(_sweep, ability, log_prior)
        step = (slope - (ability - 1)) / (curvature + 1)
        return change, objective - 0.5 * ((ability - 1) ** 2).sum()

    trace = loop.run("glad", next_round)
    run.sum(_finish)
    return Estimates(trace, {"ability": ability}, example_columns=("difficulty",))


def _start(block: Block) -> None:
    start_at_votes(block)
    block.state["log_ease"] = np.zeros(block.n_examples)


def _sweep(block: Block, ability: Array, log_prior: Array) -> tuple[Array, Array, Largest, float]:
    slope, curvature = np.zeros((2, block.n_workers))
    examples = block.state["log_ease"], block.state[POSTERIOR]
    change, objective = kernels.sweep(
        *block.responses, block.gold, ability, log_prior, *examples, slope, curvature
    )
    return slope, curvature, Largest(change), objective


def _finish(block: Block) -> None:
    block.state["difficulty"] = np.exp(-block.state["log_ease"])
