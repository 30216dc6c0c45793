"""ZenCrowd: Demartini et al. (2012), also known as the one-coin model."""

from functools import partial

import numpy as np

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
    count_correct,
    start_at_votes,
)
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.result import Inference
from crowdframe.kernels.models import one_coin


@checks_options
def zencrowd(
    labels: Table,
    *,
    smoothing: float = 0.5,
    gold: Table | None = None,
    history: Table | None = None,
    by: By = None,
    max_iter: int = 100,
    tol: float = 1e-5,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Estimate one ``reliability`` for each worker: their chance of a right answer.

    Wrong answers fall evenly on the other classes. Each worker is credited with ``2 * smoothing``
    right answers and ``smoothing`` wrong ones; 0 gives the paper's method.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(zencrowd(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    check_number("smoothing", smoothing, 0)
    fit = partial(_fit, smoothing=smoothing, loop=Loop(max_iter, tol, progress))
    return solve("zencrowd", fit, labels, gold, by, seed, history)


def _fit(run: Run, smoothing: float, loop: Loop) -> Estimates:
    run.require_room("zencrowd", run.n_classes, 1)
    past_right, past_wrong = run.past_record()
    extra_right, extra_wrong = past_right + 2 * smoothing, past_wrong + smoothing
    run.sum(start_at_votes)
    n_correct = run.sum(count_correct)
    reliability = n_correct

    def next_round() -> tuple[float, float]:
        nonlocal n_correct, reliability
        reliability = (n_correct + extra_right) / (run.n_labels + extra_right + extra_wrong)
        bounded = np.clip(reliability, 1e-12, 1 - 1e-12)
        log_right, log_wrong = np.log(bounded), np.log1p(-bounded)
        log_miss = log_wrong - np.log(max(run.n_classes - 1, 1))
        n_correct, change, log_evidence = run.sum(_sweep, log_right - log_miss)
        log_likelihood = (
            log_evidence + (run.n_labels * log_miss).sum() - run.n_examples * np.log(run.n_classes)
        )
        return change, log_likelihood + (extra_right * log_right + extra_wrong * log_wrong).sum()

    trace = loop.run("zencrowd", next_round)
    return Estimates(trace, {"reliability": reliability})


def _sweep(block: Block, log_odds: Array) -> tuple[Array, Largest, float]:
    n_correct = np.zeros(block.n_workers)
    change, log_evidence = one_coin.sweep(
        *block.responses, block.gold, log_odds, block.state[POSTERIOR], n_correct
    )
    return n_correct, Largest(change), log_evidence
