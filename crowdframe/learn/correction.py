"""Running any function of ``cf.noise`` from the responses, whichever tables it takes."""

import inspect
from collections.abc import Callable

import polars as pl

from crowdframe.inference import aggregate

Correction = Callable[..., pl.DataFrame]


def inferred_and_corrected(
    features: pl.DataFrame,
    labels: pl.DataFrame,
    method: str,
    correct: Correction | None,
    seed: int,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Infer a consensus and pass it to ``correct``, or the responses if it takes those instead."""
    if correct is None:
        return aggregate(labels, method, seed=seed)
    parameters = inspect.signature(correct).parameters
    offered = {"labels": labels, "method": method, "seed": seed, "progress": progress}
    fixed = getattr(correct, "keywords", {})  # By functools.partial.
    given = {name: offered[name] for name in parameters if name in offered and name not in fixed}
    if list(parameters)[1:2] == ["labels"]:
        return correct(features, **given)
    return correct(features, aggregate(labels, method, seed=seed), **given)
