"""Fitting from several random starts, and keeping the best."""

from collections.abc import Callable

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.posterior import POSTERIOR, vote_shares
from crowdframe.kernels.models.confusion import random_split
from crowdframe.tables.ids import stable_keys

_BEST = "best"


def best_of(run: Run, restarts: int, fit_once: Callable[[int], Estimates]) -> Estimates:
    """Call ``fit_once(restart)`` for each start; keep the posterior with the highest objective."""
    best, highest = Estimates(), -np.inf
    for restart in range(restarts):
        estimates = fit_once(restart)
        objective = (estimates.trace.objectives or [0.0])[-1]
        # Starts that end alike within rounding must not be told apart by it.
        if restart == 0 or objective > highest + 1e-9 * (1 + abs(highest)):
            best, highest = estimates, objective
            run.sum(_move, POSTERIOR, _BEST)
    run.sum(_move, _BEST, POSTERIOR)
    return best


def _move(block: Block, source: str, target: str) -> None:
    block.state[target] = block.state.pop(source)


def split_at_random(block: Block, classes: pl.Series, seed: int, restart: int, parts: int) -> Array:
    """Cut each vote share into random parts, by example, class and part.

    The draws follow the ids' text, so they do not depend on the rows' order or on the blocks.
    """
    keys = stable_keys(block.examples, seed) + np.uint64(restart << 32)
    split = np.zeros((block.n_examples, block.n_classes, parts))
    random_split(keys, stable_keys(classes, seed), vote_shares(block), split)
    return split
