"""IBCC: Kim and Ghahramani (2012), Bayesian classifier combination."""

from functools import partial

import numpy as np

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import By, Table
from crowdframe.inference.engine.blocks import Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.parts import confusions
from crowdframe.inference.parts.variational import dirichlet_terms
from crowdframe.inference.result import Inference


@checks_options
def ibcc(
    labels: Table,
    *,
    prior_right: float = 4.0,
    prior_wrong: float = 1.0,
    gold: Table | None = None,
    history: Table | None = None,
    by: By = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Fit Dawid and Skene's model by variational Bayes.

    Each row of a confusion matrix has a Dirichlet prior of ``prior_right`` on the diagonal and
    ``prior_wrong`` off it. The trace's objective is the evidence bound.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(ibcc(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    check_number("prior_right", prior_right, 0, open_low=True)
    check_number("prior_wrong", prior_wrong, 0, open_low=True)
    fit = partial(_fit, right=prior_right, wrong=prior_wrong, loop=Loop(max_iter, tol, progress))
    return solve("ibcc", fit, labels, gold, by, seed, history)


def _fit(run: Run, right: float, wrong: float, loop: Loop) -> Estimates:
    confusions.require_room(run, "ibcc")
    counted = run.sum(confusions.tally_votes)
    prior = confusions.with_history(run, np.where(np.eye(run.n_classes), float(right), wrong))

    def next_round() -> tuple[float, float]:
        nonlocal counted
        shares, share_cost = dirichlet_terms(counted.totals, np.ones(run.n_classes), axis=0)
        likelihood, worker_cost = dirichlet_terms(counted.counts, prior, axis=1)
        counted = confusions.e_step(run, shares, likelihood)
        return counted.change, counted.log_likelihood - share_cost - worker_cost

    return Estimates(loop.run("ibcc", next_round))
