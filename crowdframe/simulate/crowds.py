"""Making a whole data set: gold, workers, responses and features."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.simulate.responses import PerExample, labels, response_range
from crowdframe.simulate.worker_table import workers
from crowdframe.tables.dataset import Dataset
from crowdframe.tables.ids import as_ids, take
from crowdframe.tables.randomness import generator


@checks_options
def crowd(
    n_examples: int = 1000,
    n_workers: int = 20,
    n_classes: int | None = None,
    *,
    per_example: PerExample = None,
    quality: float = 0.75,
    spread: float = 0.0,
    biased: float = 0.0,
    inverters: float = 0.0,
    spammers: float = 0.0,
    workload: float = 0.0,
    difficulty: float = 0.0,
    shares: Sequence[float] | Mapping[Any, float] | None = None,
    n_features: int = 0,
    separation: float = 3.0,
    seed: int = 0,
) -> Dataset:
    """Simulate a whole data set: responses, gold and optional features.

    The workers are those that ``cf.simulate.workers`` makes with the same options and seed.

    Parameters
    ----------
    n_examples : int, default 1000
        The number of examples.
    n_workers : int, default 20
        The number of workers.
    n_classes : int, optional
        The number of classes. By default the length of ``shares``, or else 2.
    per_example : int or tuple of int, optional
        How many different workers answer each example: a number, or a range such as ``(3, 7)``. By
        default 5, or all workers if there are fewer.
    quality : float, default 0.75
        The probability that an honest worker is correct. Mistakes are spread evenly over the other
        classes.
    spread : float, default 0
        The standard deviation of the qualities. They are normal, truncated to one standard
        deviation around ``quality`` and to the range 0 to 1.
    biased : float, default 0
        The share of workers who give the first class half of the time, and are otherwise honest.
    inverters : float, default 0
        The share of workers who mistake each class for the next one.
    spammers : float, default 0
        The share of workers who choose a class uniformly at random.
    workload : float, default 0
        The standard deviation of the logarithm of how often a worker is drawn. At 1, the busiest
        10% of the workers do about 40% of the work.
    difficulty : float, default 0
        The mean probability that a response is a random guess. Most examples are easier than the
        mean, and a few are much harder.
    shares : list or dict, optional
        One weight per class, as a list or as a mapping such as ``{"ham": 0.9, "spam": 0.1}``. By
        default, all classes are equally likely.
    n_features : int, default 0
        The number of features. They are normal with standard deviation 1 around one centre per
        class.
    separation : float, default 3
        The distance between the centres (on average, if there are more classes than features). At
        0, the features carry no information.
    seed : int, default 0
        The random seed.

    Returns
    -------
    Dataset
        ``labels`` has ``worker, example, label``, and ``gold`` has ``example, label``. ``features``
        has ``example, x0, x1, ...``, or is None. Ids count from 0.

    Examples
    --------
    >>> crowd(200, 10, 3, per_example=4, quality=0.8, spread=0.1, n_features=2)
    Dataset(labels: 800 rows, gold: 200 rows, features: 200 x 2)
    """
    check_number("n_examples", n_examples, 0, whole=True)
    check_number("n_features", n_features, 0, whole=True)
    check_number("separation", separation, 0)
    check_number("difficulty", difficulty, 0, 1)
    classes, weights = _classes(n_classes, shares)
    worker_table = workers(
        n_workers,
        quality=quality,
        spread=spread,
        biased=biased,
        inverters=inverters,
        spammers=spammers,
        workload=workload,
        seed=seed,
    )
    response_range(per_example, n_workers, n_examples)  # Fail before gold is allocated.
    truth = generator(seed, "gold").choice(len(classes), n_examples, p=weights).astype(np.uint32)
    examples = pl.Series("example", np.arange(n_examples, dtype=np.int64))
    gold = pl.DataFrame([examples, take(classes, truth)])
    responses = labels(
        gold,
        worker_table,
        per_example=per_example,
        difficulty=difficulty,
        classes=classes,
        seed=seed,
    )
    if not n_features:
        return Dataset(responses, gold)
    rng = generator(seed, "features")
    centres = separation * _centres(len(classes), n_features, rng)
    columns = [
        pl.Series(f"x{i}", centre[truth] + rng.standard_normal(n_examples))
        for i, centre in enumerate(centres.T)
    ]
    return Dataset(responses, gold, pl.DataFrame([examples, *columns]))


def _classes(n_classes: int | None, shares: Any) -> tuple[pl.Series, Array]:
    if n_classes is not None:
        check_number("n_classes", n_classes, 1, whole=True)
    if shares is None:
        shares = [1] * (n_classes or 2)
    if isinstance(shares, list | tuple | np.ndarray | pl.Series):
        shares = dict(enumerate(shares))
    if not isinstance(shares, Mapping):
        raise InputError(f"shares must be a list or a mapping of numbers, not {shares!r}.")
    if n_classes not in (None, len(shares)):
        raise InputError(f"shares has {len(shares)} classes, but n_classes is {n_classes}.")
    for share in shares.values():
        check_number("Each of shares", share, 0)
    weights = np.array(list(shares.values()), float)
    classes = as_ids(pl.Series("label", list(shares), strict=False), "shares")
    if not weights.any() or classes.has_nulls():
        raise InputError("shares needs a class with a share above 0, and a name for each class.")
    return classes, weights / weights.sum()


def _centres(n_classes: int, n_features: int, rng: np.random.Generator) -> Array:
    """Place the classes at a root mean square distance of 1 from each other."""
    centres = rng.standard_normal((n_classes, n_features))
    if n_classes <= n_features:
        centres = np.linalg.qr(centres.T)[0].T
    return centres / np.sqrt(2 * centres.var(axis=0, ddof=1).sum()) if n_classes > 1 else centres
