"""Dawid and Skene (1979), Maximum likelihood estimation of observer error-rates."""

from functools import partial

import numpy as np

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import By, Table
from crowdframe.inference.engine.blocks import Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.parts import confusions
from crowdframe.inference.result import Inference


@checks_options
def dawid_skene(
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
    """Estimate a confusion matrix for each worker, by EM from the vote shares.

    ``smoothing`` is added to every cell of a worker's counts, and twice to the diagonal; 0 gives
    the paper's method. Past five classes, a row's wrong cells share four times ``smoothing``. The
    trace's objective is the log-likelihood plus the log of that prior.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(dawid_skene(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    check_number("smoothing", smoothing, 0)
    fit = partial(_fit, smoothing=smoothing, loop=Loop(max_iter, tol, progress))
    return solve("dawid_skene", fit, labels, gold, by, seed, history)


def _fit(run: Run, smoothing: float, loop: Loop) -> Estimates:
    confusions.require_room(run, "dawid_skene")
    pseudo_counts = confusions.smoothing_counts(run, smoothing)
    trace, _ = confusions.maximize_posterior(
        run, "dawid_skene", loop, pseudo_counts, np.zeros(run.n_classes)
    )
    return Estimates(trace)
