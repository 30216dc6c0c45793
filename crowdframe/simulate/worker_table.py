"""Making a table of simulated workers."""

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.tables.randomness import generator

KINDS = ("honest", "biased", "inverter", "spammer")


@checks_options
def workers(
    n: int,
    *,
    quality: float = 0.75,
    spread: float = 0.0,
    biased: float = 0.0,
    inverters: float = 0.0,
    spammers: float = 0.0,
    workload: float = 0.0,
    seed: int = 0,
) -> pl.DataFrame:
    """Make a table of simulated workers, for ``cf.simulate.labels``.

    Parameters
    ----------
    n : int
        The number of workers.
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
    seed : int, default 0
        The random seed.

    Returns
    -------
    polars.DataFrame
        One row per worker.

        - ``worker``: the id, counting from 0.
        - ``kind``: "honest", "biased", "inverter" or "spammer".
        - ``quality``: the worker's own quality, or null for a spammer.
        - ``workload``: the relative weight with which the worker is drawn.

    Examples
    --------
    >>> workers(3, quality=0.9, spammers=1 / 3).rows()
    [(0, 'honest', 0.9, 1.0), (1, 'honest', 0.9, 1.0), (2, 'spammer', None, 1.0)]
    """
    check_number("The number of workers", n, 1, whole=True)
    shares = {"biased": biased, "inverters": inverters, "spammers": spammers}
    for name, value in {"quality": quality, "spread": spread}.items():
        check_number(name, value, 0, 1)
    for name, value in shares.items():
        check_number(f"{name}, a share of the workers,", value, 0, 1)
    check_number("workload", workload, 0, 10)
    if (unusual := sum(shares.values())) > 1 + 1e-9:
        raise InputError(
            f"biased, inverters and spammers are shares of the workers, but sum to {unusual:g}."
        )
    ends = np.floor(n * np.cumsum([max(1 - unusual, 0), *shares.values()]) + 0.5)
    kinds = np.searchsorted(ends, np.arange(n), "right")
    qualities = _qualities(n, quality, spread, generator(seed, "quality"))
    qualities[kinds == KINDS.index("spammer")] = np.nan
    weights = np.exp(workload * generator(seed, "workload").standard_normal(n))
    return pl.DataFrame(
        [
            pl.Series("worker", np.arange(n, dtype=np.int64)),
            pl.Series("kind", KINDS).gather(kinds),
            pl.Series("quality", qualities, nan_to_null=True),
            pl.Series("workload", weights / weights.mean()),
        ]
    )


def _qualities(n: int, mean: float, spread: float, rng: np.random.Generator) -> Array:
    kept = np.empty(0)
    while len(kept) < n:
        deviations = rng.standard_normal(2 * n)
        drawn = mean + spread * deviations
        kept = np.append(kept, drawn[(np.abs(deviations) <= 1) & (drawn >= 0) & (drawn <= 1)])
    return kept[:n]
