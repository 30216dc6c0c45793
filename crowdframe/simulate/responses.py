"""Letting simulated workers label a gold table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._messages import warn
from crowdframe._threads import run_all
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.kernels.simulation import assign_workers
from crowdframe.simulate.behaviour import behaviour_of, with_classes
from crowdframe.tables.encoding import class_codes
from crowdframe.tables.ids import as_ids, dense_codes, take
from crowdframe.tables.randomness import generator
from crowdframe.tables.schemas import gold_table, numbers_column, take_rows

PerExample = int | tuple[int, int] | None

_DEFAULT_PER_EXAMPLE = 5
_BLOCK_RESPONSES = 1 << 20
_MAX_RESPONSES = 2**32 - 1


@checks_options
def labels(
    gold: Table,
    workers: Table,
    *,
    per_example: PerExample = None,
    difficulty: float | str = 0.0,
    classes: Iterable[object] | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Simulate workers' responses to the examples of a gold table.

    Parameters
    ----------
    gold : Table
        The known labels, with the columns ``example, label``.
    workers : Table
        Either ``worker, quality`` and optionally ``kind``, as from ``cf.simulate.workers``, or a
        confusion table: ``worker, true_label, label`` and ``probability`` or ``count``. In both, an
        optional column ``workload`` sets how often a worker is drawn.
    per_example : int or tuple of int, optional
        How many different workers answer each example: a number, or a range such as ``(3, 7)``. By
        default 5, or all workers if there are fewer.
    difficulty : float or str, default 0
        The mean probability that a response is a random guess. Most examples are easier than the
        mean, and a few are much harder. A string names a column of ``gold`` with one such
        probability per example.
    classes : list, optional
        Further labels that workers may give, besides those in ``gold``.
    seed : int, default 0
        The random seed.

    Returns
    -------
    polars.DataFrame
        One row per response, with the columns ``worker, example, label``.

    Examples
    --------
    >>> gold = pl.DataFrame({"example": ["a.jpg", "b.jpg"], "label": ["cat", "dog"]})
    >>> labels(gold, pl.DataFrame({"worker": ["ann"], "quality": [1.0]})).rows()
    [('ann', 'a.jpg', 'cat'), ('ann', 'b.jpg', 'dog')]
    """
    frame = _known_in_order(gold, difficulty)
    truth, true_classes = dense_codes(frame["label"])
    answers = true_classes
    if classes is not None:
        more = as_ids(pl.Series("classes", list(classes), strict=False), "the call").drop_nulls()
        answers = with_classes(true_classes, more, "classes")
    behaviour = behaviour_of(workers, true_classes, answers)
    truth = class_codes(true_classes, behaviour.classes).astype(np.int32)[truth]
    fewest, most = response_range(per_example, len(behaviour.workers), frame.height)
    difficulties = _difficulties(frame, difficulty, generator(seed, "difficulty"))
    edges = _ticket_edges(behaviour.workloads)
    step = max(_BLOCK_RESPONSES // most, 1)

    def block(start: int) -> pl.DataFrame:
        rng = generator(seed, "responses", start)
        rows = np.arange(start, min(start + step, frame.height), dtype=np.uint32)
        sizes = rng.integers(fewest, most + 1, len(rows))
        examples = np.repeat(rows, sizes)
        chosen = np.empty(len(examples), np.uint32)
        assign_workers(sizes, edges, rng.random(len(examples)), chosen)
        given = behaviour.answer(chosen, truth[examples], rng)
        if difficulties is not None:
            guessed = rng.random(len(examples)) < difficulties[examples]
            given[guessed] = rng.integers(0, max(len(behaviour.classes), 1), guessed.sum())
        return pl.DataFrame(
            [
                take(behaviour.workers, chosen),
                take(frame["example"], examples),
                take(behaviour.classes, given),
            ]
        )

    return pl.concat(run_all(block, range(0, max(frame.height, 1), step)), rechunk=False)


def response_range(per_example: Any, n_workers: int, n_examples: int) -> tuple[int, int]:
    """Check ``per_example``; return the fewest and the most responses per example."""
    if per_example is None:
        per_example = min(_DEFAULT_PER_EXAMPLE, n_workers)
    is_range = isinstance(per_example, tuple | list) and len(per_example) == 2
    fewest, most = per_example if is_range else (per_example, per_example)
    check_number("per_example", fewest, 1, whole=True)
    check_number("per_example", most, fewest, whole=True)
    if most > n_workers:
        raise InputError(
            f"per_example asks for {most:,} different workers, but there are {n_workers:,}."
        )
    if int(most) * int(n_examples) > _MAX_RESPONSES:
        raise InputError(f"A table holds at most {_MAX_RESPONSES:,} responses. Ask for fewer.")
    return int(fewest), int(most)


def _known_in_order(gold: Table, difficulty: float | str) -> pl.DataFrame:
    frame = gold_table(gold, others=[difficulty] if isinstance(difficulty, str) else [])
    if n_unknown := frame["label"].null_count():
        warn(f"gold has no label for {n_unknown:,} of its examples; they get no responses.")
        frame = frame.drop_nulls("label")
    if frame["example"].dtype.is_integer() and frame["example"].is_sorted():
        return frame.rechunk()
    return take_rows(frame, np.argsort(dense_codes(frame["example"])[0]))


def _difficulties(
    gold: pl.DataFrame, difficulty: float | str, rng: np.random.Generator
) -> Array | None:
    if isinstance(difficulty, str):
        return numbers_column(gold[difficulty], "gold", highest=1).to_numpy()
    check_number("difficulty", difficulty, 0, 1)
    if difficulty == 0:
        return None
    # A power of a uniform number is Beta(a, 1), here with the mean asked for.
    return rng.random(gold.height) ** ((1 - difficulty) / difficulty)


def _ticket_edges(workloads: Array) -> Array:
    relative = workloads / workloads.max()
    tickets = relative if relative.min() == 1 else np.ceil(relative * 2**30)
    return np.append(0, np.cumsum(tickets.astype(np.int64)))
