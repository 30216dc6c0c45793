"""Simulating workers who tick tags."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.kernels.simulation import assign_workers
from crowdframe.simulate.responses import PerExample, response_range
from crowdframe.tables.ids import take
from crowdframe.tables.randomness import generator
from crowdframe.tables.tags import as_lists

_HIGHEST_PREVALENCE = 0.6


class TaggedCrowd(NamedTuple):
    """Simulated responses, the true tags, and each worker's true parameters."""

    labels: pl.DataFrame
    gold: pl.DataFrame
    workers: pl.DataFrame


@checks_options
def tags(
    n_examples: int = 1000,
    n_workers: int = 20,
    n_tags: int | Sequence[str] = 30,
    *,
    per_example: PerExample = None,
    tags_per_example: float = 2.0,
    recall: float = 0.6,
    spread: float = 0.2,
    false_tags: float = 0.3,
    over_tickers: float = 0.0,
    spammers: float = 0.0,
    seed: int = 0,
) -> TaggedCrowd:
    """Simulate workers who miss some of an example's tags and add some wrong ones.

    A few tags are common and most are rare: the k-th applies 1/k as often as the first.

    Parameters
    ----------
    n_examples : int, default 1000
        The number of examples.
    n_workers : int, default 20
        The number of workers.
    n_tags : int or list of str, default 30
        The number of tags, or their names from the most common to the rarest.
    per_example : int or tuple of int, optional
        How many different workers answer each example: a number, or a range such as ``(3, 7)``. By
        default 5, or all workers if there are fewer.
    tags_per_example : float, default 2
        The mean number of true tags. It comes out lower with few tags, because none applies to
        more than 60% of the examples.
    recall : float, default 0.6
        The probability that an honest worker ticks a tag that applies.
    spread : float, default 0.2
        The workers' recalls are uniform within this distance of ``recall``, and from 0 to 1.
    false_tags : float, default 0.3
        The mean number of tags that an honest worker draws at random. Those that apply are ignored.
    over_tickers : float, default 0
        The share of workers who have a recall of 0.95 and draw three more random tags.
    spammers : float, default 0
        The share of workers who tick about ``tags_per_example`` random tags without looking.
    seed : int, default 0
        The random seed.

    Returns
    -------
    TaggedCrowd
        A named tuple. ``labels`` has ``worker, example, label``, ``gold`` has ``example, label``,
        and ``workers`` has ``worker, kind, recall, false_tags``. Ids and unnamed tags count from 0.

    Examples
    --------
    >>> crowd = tags(100, 10, ["dog", "park", "ball"], per_example=3)
    >>> crowd.labels.height, crowd.gold["label"].dtype
    (300, List(String))
    """
    check_number("n_examples", n_examples, 0, whole=True)
    check_number("n_workers", n_workers, 1, whole=True)
    names = _names(n_tags)
    check_number("tags_per_example", tags_per_example, 0, 1000)
    check_number("false_tags", false_tags, 0, 1000)
    shares = {"recall": recall, "spread": spread, "over_tickers": over_tickers}
    for name, value in {**shares, "spammers": spammers}.items():
        check_number(name, value, 0, 1)
    check_number("The sum of over_tickers and spammers", over_tickers + spammers, 0, 1 + 1e-9)
    fewest, most = response_range(per_example, n_workers, n_examples)

    edges = np.floor(n_workers * (1 - np.array([over_tickers + spammers, spammers])) + 0.5)
    kinds = np.searchsorted(edges, np.arange(n_workers), "right")
    honest = generator(seed, "taggers").uniform(recall - spread, recall + spread, n_workers)
    spam_recall = -np.expm1(-tags_per_example / len(names))
    recalls = np.choose(kinds, [np.clip(honest, 0, 1), 0.95, spam_recall])
    n_drawn = np.array([false_tags, false_tags + 3, tags_per_example], float)[kinds]

    truth = _true_cells(n_examples, len(names), tags_per_example, generator(seed, "gold"))
    rng = generator(seed, "ticks")
    sizes = rng.integers(fewest, most + 1, n_examples)
    examples = np.repeat(np.arange(n_examples, dtype=np.int64), sizes)
    chosen = np.empty(len(examples), np.uint32)
    assign_workers(sizes, np.arange(n_workers + 1, dtype=np.int64), rng.random(len(chosen)), chosen)
    ticks = _ticks(truth, len(names), examples, recalls[chosen], n_drawn[chosen], rng)

    def lists(cells: Array, n_rows: int) -> pl.Series:
        return as_lists(cells // len(names), take(names, cells % len(names)), n_rows)

    labels = {"worker": chosen.astype(np.int64), "example": examples}
    gold = {"example": np.arange(n_examples, dtype=np.int64), "label": lists(truth, n_examples)}
    workers = {
        "worker": np.arange(n_workers, dtype=np.int64),
        "kind": take(pl.Series(["honest", "over_ticker", "spammer"]), kinds),
        "recall": recalls,
        "false_tags": n_drawn,
    }
    return TaggedCrowd(
        pl.DataFrame({**labels, "label": lists(ticks, len(examples))}),
        pl.DataFrame(gold),
        pl.DataFrame(workers),
    )


def _names(n_tags: Any) -> pl.Series:
    if not isinstance(n_tags, list | tuple):
        check_number("n_tags", n_tags, 1, 1_000_000, whole=True)
        return pl.Series(np.arange(n_tags, dtype=np.int64))
    names = {name for name in n_tags if isinstance(name, str) and name}
    if not 0 < len(names) == len(n_tags):
        raise InputError(f"n_tags must be a number or a list of different names, not {n_tags!r}.")
    return pl.Series(n_tags)


def _true_cells(
    n_examples: int, n_tags: int, per_example: float, rng: np.random.Generator
) -> Array:
    """The sorted keys, example × n_tags + tag, of the tags that apply."""
    weights = 1 / np.arange(1, n_tags + 1)
    prevalence = np.minimum(per_example * weights / weights.sum(), _HIGHEST_PREVALENCE)
    # A cell that is drawn a Poisson number of times is drawn at all with that probability.
    tags = np.repeat(np.arange(n_tags), rng.poisson(-n_examples * np.log1p(-prevalence)))
    return np.unique(rng.integers(max(n_examples, 1), size=len(tags)) * n_tags + tags)


def _ticks(
    truth: Array,
    n_tags: int,
    examples: Array,
    recalls: Array,
    n_drawn: Array,
    rng: np.random.Generator,
) -> Array:
    """The sorted keys, response × n_tags + tag, of the ticks."""
    starts, stops = (np.searchsorted(truth, (examples + end) * n_tags) for end in (0, 1))
    responses = np.repeat(np.arange(len(examples)), stops - starts)
    cells = truth[np.arange(len(responses)) + (stops - np.cumsum(stops - starts))[responses]]
    found = (responses * n_tags + cells % n_tags)[rng.random(len(cells)) < recalls[responses]]

    responses = np.repeat(np.arange(len(examples)), rng.poisson(n_drawn))
    drawn = rng.integers(n_tags, size=len(responses))
    is_wrong = ~np.isin(examples[responses] * n_tags + drawn, truth)
    return np.union1d(found, (responses * n_tags + drawn)[is_wrong])
