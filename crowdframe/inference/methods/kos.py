"""KOS: Karger, Oh and Shah (2011), Iterative learning for reliable crowdsourcing systems."""

from functools import partial

import numpy as np

from crowdframe._checks import check_choice, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
    start_at_votes,
)
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.parts.two_class import require_two_classes
from crowdframe.inference.result import Inference
from crowdframe.kernels.models import kos as kernels
from crowdframe.tables.ids import stable_keys


@checks_options
def kos(
    labels: Table,
    *,
    normalize: bool = True,
    gold: Table | None = None,
    by: By = None,
    max_iter: int = 10,
    tol: float = 0.0,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Pass messages between examples and workers, on two classes.

    The paper sums messages, which lets the busiest workers take over where workloads are uneven.
    By default they are averaged instead, and start at 1; ``normalize=False`` is the paper's method.
    The probabilities are scores that sum to 1, not a posterior. ``reliability`` is a worker's mean
    message, relative to the others': negative for one who tends to invert.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(kos(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    check_choice("normalize", normalize, (True, False))
    fit = partial(_fit, normalize=normalize, loop=Loop(max_iter, tol, progress))
    return solve("kos", fit, labels, gold, by, seed)


def _fit(run: Run, normalize: bool, loop: Loop) -> Estimates:
    require_two_classes(run, "kos")
    ones = np.ones(run.n_workers)
    run.sum(_start, None if normalize else stable_keys(run.worker_ids, run.seed + 1), run.seed)
    sums, _, squares = run.sum(_sweep, 0 * ones, ones, normalize)
    share = 1 / np.maximum(run.n_labels - 1, 1) if normalize else ones

    def rescaling() -> float:
        return np.sqrt(run.n_responses / squares) if squares > 0 else 0.0

    def next_round() -> tuple[float, None]:
        nonlocal sums, squares
        sums, change, squares = run.sum(_sweep, sums, share * rescaling(), normalize)
        return change, None

    trace = loop.run("kos", next_round)
    if run.n_classes == 1:
        run.sum(start_at_votes)
    return Estimates(trace, {"reliability": sums * rescaling() / run.n_labels})


def _start(block: Block, worker_keys: Array | None, seed: int) -> None:
    trust = np.ones(len(block.workers))
    if worker_keys is not None:
        kernels.random_trust(
            block.offsets, block.workers, stable_keys(block.examples, seed), worker_keys, trust
        )
    # A sweep reads a worker's message as their sum, 0 at first, less the stored one.
    block.state["messages"] = np.negative(trust, out=trust)
    block.state[POSTERIOR] = np.zeros((block.n_examples, 2))


def _sweep(
    block: Block, received: Array, scale: Array, normalize: bool
) -> tuple[Array, Largest, float]:
    sums, state = np.zeros(block.n_workers), (block.state["messages"], block.state[POSTERIOR])
    change, squares = kernels.sweep(
        *block.responses, block.gold, received, scale, normalize, *state, sums
    )
    return sums, Largest(change), squares
