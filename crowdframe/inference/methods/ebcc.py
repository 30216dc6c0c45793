"""EBCC: Li, Rubinstein and Cohn (ICML 2019), Exploiting worker correlation."""

from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import By, Table
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
)
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.parts import confusions
from crowdframe.inference.parts.restarts import best_of, split_at_random
from crowdframe.inference.parts.variational import dirichlet_terms
from crowdframe.inference.result import Inference

_PRIOR_RIGHT, _PRIOR_WRONG, _PRIOR_SUBTYPE = 4.0, 1.0, 0.01


@checks_options
def ebcc(
    labels: Table,
    *,
    subtypes: int = 10,
    restarts: int = 3,
    gold: Table | None = None,
    by: By = None,
    max_iter: int = 500,
    tol: float = 1e-3,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Fit IBCC with ``subtypes`` hidden kinds of each class, for workers who err together.

    The vote shares are split over the subtypes at random, ``restarts`` times; the fit with the
    highest evidence bound, which is the trace's objective, is kept.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(ebcc(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    check_number("subtypes", subtypes, 1, whole=True)
    check_number("restarts", restarts, 1, whole=True)
    fit = partial(_fit, subtypes=subtypes, restarts=restarts, loop=Loop(max_iter, tol, progress))
    return solve("ebcc", fit, labels, gold, by, seed)


def _fit(run: Run, subtypes: int, restarts: int, loop: Loop) -> Estimates:
    n_classes = run.n_classes
    run.require_room("ebcc", (subtypes + 2) * n_classes, subtypes * n_classes**2)
    row_prior = np.where(np.eye(n_classes), _PRIOR_RIGHT, _PRIOR_WRONG).repeat(subtypes, axis=1)

    def fit_once(restart: int) -> Estimates:
        counted = run.sum(_start, run.classes, run.seed, restart, subtypes)
        # A class that nobody gave still needs a proper prior.
        class_prior = np.maximum(counted.totals.reshape(n_classes, -1).sum(axis=1), _PRIOR_SUBTYPE)

        def next_round() -> tuple[float, float]:
            nonlocal counted
            totals = counted.totals.reshape(n_classes, subtypes)
            shares, share_cost = dirichlet_terms(totals.sum(axis=1), class_prior, axis=0)
            mix, mix_cost = dirichlet_terms(totals, np.full(subtypes, _PRIOR_SUBTYPE), axis=1)
            likelihood, worker_cost = dirichlet_terms(counted.counts, row_prior, axis=1)
            counted = confusions.e_step(run, (shares[:, None] * mix).ravel(), likelihood)
            return counted.change, counted.log_likelihood - share_cost - mix_cost - worker_cost

        trace = loop.run("ebcc", next_round)
        run.sum(_merge_subtypes)
        return Estimates(trace)

    return best_of(run, restarts, fit_once)


def _start(
    block: Block, classes: pl.Series, seed: int, restart: int, subtypes: int
) -> confusions.Tally:
    split = split_at_random(block, classes, seed, restart, subtypes)
    block.state[POSTERIOR] = split.reshape(block.n_examples, block.n_classes * subtypes)
    return confusions.tally(block)


def _merge_subtypes(block: Block) -> None:
    block.state[POSTERIOR] = confusions.merged_subtypes(block)
