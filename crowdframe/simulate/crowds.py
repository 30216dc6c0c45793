"""Making a whole data set: gold, workers, responses and features."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.simulate.responses import PerExample, labels, response_range
from crowdframe.simulate.rosters import workers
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
    """Make responses with their gold and, with ``n_features``, features. Ids count from 0.

    There are two classes, unless ``n_classes`` or ``shares`` says otherwise. ``shares`` weighs the
    classes, as a list or as a mapping from their names, such as ``{"ham": 0.9, "spam": 0.1}``.

    The workers are those that ``cf.simulate.workers`` makes from the same options and seed;
    ``per_example`` and ``difficulty`` are as in ``cf.simulate.labels``.

    The features ``x0, x1, ...`` are normal with deviation 1 around a centre for each class. The
    centres lie ``separation`` apart, on average if there are more classes than features; 0 makes
    the features useless.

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
    roster = workers(
        n_workers,
        quality=quality,
        spread=spread,
        biased=biased,
        inverters=inverters,
        spammers=spammers,
        workload=workload,
        seed=seed,
    )
    response_range(per_example, n_workers, n_examples)  # Before gold takes the memory.
    truth = generator(seed, "gold").choice(len(classes), n_examples, p=weights).astype(np.uint32)
    examples = pl.Series("example", np.arange(n_examples, dtype=np.int64))
    gold = pl.DataFrame([examples, take(classes, truth)])
    responses = labels(
        gold, roster, per_example=per_example, difficulty=difficulty, classes=classes, seed=seed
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
