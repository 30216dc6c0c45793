"""RY: Raykar et al. (2010), Learning from crowds, without its classifier."""

from functools import partial

import numpy as np

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.errors import InputError
from crowdframe.inference.engine.blocks import Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.parts import confusions
from crowdframe.inference.parts.two_class import positive_class, require_two_classes
from crowdframe.inference.result import Inference


@checks_options
def raykar(
    labels: Table,
    *,
    positive: object = None,
    sensitivity_prior: tuple[float, float] = (2.0, 1.5),
    specificity_prior: tuple[float, float] = (2.0, 1.5),
    share_prior: tuple[float, float] = (1.0, 1.0),
    gold: Table | None = None,
    history: Table | None = None,
    by: By = None,
    max_iter: int = 100,
    tol: float = 1e-5,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Estimate each worker's ``sensitivity`` and ``specificity`` on two classes.

    The priors are the two parameters of a Beta distribution, each at least 1, for sensitivity,
    specificity and the positive class's share. ``positive`` defaults to 1 or True, else to the
    class with fewer responses. To use features too, see ``cf.noise.refine``.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(raykar(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    fit = partial(
        _fit,
        positive=positive,
        on_positive=_pseudo_counts("sensitivity_prior", sensitivity_prior),
        on_negative=_pseudo_counts("specificity_prior", specificity_prior),
        on_shares=_pseudo_counts("share_prior", share_prior),
        loop=Loop(max_iter, tol, progress),
    )
    return solve("raykar", fit, labels, gold, by, seed, history)


def _pseudo_counts(name: str, prior: tuple[float, float]) -> Array:
    if not isinstance(prior, tuple | list) or len(prior) != 2:
        raise InputError(f"{name} must be a pair of numbers, such as (2, 1.5), not {prior!r}.")
    for parameter in prior:
        check_number(f"Each number of {name}", parameter, 1)
    return np.array(prior, float) - 1


def _fit(
    run: Run, positive: object, on_positive: Array, on_negative: Array, on_shares: Array, loop: Loop
) -> Estimates:
    require_two_classes(run, "raykar")
    yes = positive_class(run, positive)
    no = run.n_classes - 1 - yes
    pseudo_counts, class_counts = np.zeros((run.n_classes,) * 2), np.zeros(run.n_classes)
    pseudo_counts[[yes, no], yes], pseudo_counts[[no, yes], no] = on_positive, on_negative
    class_counts[[yes, no]] = on_shares
    trace, matrices = confusions.maximize_posterior(
        run, "raykar", loop, pseudo_counts, class_counts
    )
    if run.n_classes == 1:
        matrices = matrices * np.nan
    return Estimates(
        trace, {"sensitivity": matrices[:, yes, yes], "specificity": matrices[:, no, no]}
    )
