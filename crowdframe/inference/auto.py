"""The default method."""

from functools import partial

from crowdframe.errors import checks_options
from crowdframe.inference.dawid_skene import _fit
from crowdframe.inference.loop import Loop
from crowdframe.inference.result import Inference
from crowdframe.inference.solve import solve
from crowdframe.tables.frames import Table
from crowdframe.tables.groups import By


@checks_options
def auto(
    labels: Table,
    *,
    gold: Table | None = None,
    history: Table | None = None,
    by: By = None,
    max_iter: int = 100,
    tol: float = 1e-4,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Infer the labels without choosing a method.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(auto(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    return solve(
        "auto",
        partial(_fit, smoothing=0.5, loop=Loop(max_iter, tol, progress)),
        labels,
        gold,
        by,
        seed,
        history,
    )
