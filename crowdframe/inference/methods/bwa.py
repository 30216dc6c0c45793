"""BWA: Li, Rubinstein and Cohn (WWW 2019), Truth inference at scale."""

from functools import partial

import numpy as np

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
    class_totals,
    column_sums,
    start_at_votes,
)
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.result import Inference
from crowdframe.kernels.models import bwa as kernels


@checks_options
def bwa(
    labels: Table,
    *,
    prior_strength: float = 15.0,
    gold: Table | None = None,
    by: By = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Average the responses, each class against the rest, weighing workers by their precision.

    A worker's prior is worth ``prior_strength`` responses at the crowd's own error rate. The
    probabilities are the averages, scaled to sum to 1: scores, not a posterior.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(bwa(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    check_number("prior_strength", prior_strength, 0, open_low=True)
    fit = partial(_fit, strength=prior_strength, loop=Loop(max_iter, tol, progress))
    return solve("bwa", fit, labels, gold, by, seed)


def _fit(run: Run, strength: float, loop: Loop) -> Estimates:
    run.require_room("bwa", run.n_classes, run.n_classes)
    run.sum(start_at_votes)
    errors, totals = run.sum(_statistics)
    # Against the vote shares z, the mean squared error is the mean of z(1 - z).
    error_rate = 4 * (1 - 1 / run.n_classes) * column_sums(errors) / max(run.n_responses, 1)
    prior_errors = strength * np.maximum(error_rate, 1e-9)  # Full agreement would make it 0.

    def next_round() -> tuple[float, None]:
        nonlocal errors, totals
        weights = (strength + run.n_labels[:, None]) / (prior_errors + errors)
        change, (errors, totals) = run.sum(_sweep, weights, totals / max(run.n_examples, 1))
        return change, None

    trace = loop.run("bwa", next_round)
    run.sum(_normalize)
    return Estimates(trace)


def _statistics(block: Block) -> tuple[Array, Array]:
    errors = np.zeros((block.n_workers, block.n_classes))
    kernels.squared_errors(*block.responses, block.state[POSTERIOR], errors)
    return errors, class_totals(block)


def _sweep(block: Block, weights: Array, means: Array) -> tuple[Largest, tuple[Array, Array]]:
    change = kernels.average(*block.responses, block.gold, weights, means, block.state[POSTERIOR])
    return Largest(change), _statistics(block)


def _normalize(block: Block) -> None:
    block.state[POSTERIOR] /= np.einsum("ik->i", block.state[POSTERIOR])[:, None]
