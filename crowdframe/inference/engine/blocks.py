"""Blocks of examples, and the run that sums a step over them.

A method is written once, as steps that take a block and return statistics that add up. Threads
run the steps here; ``crowdframe.distributed`` runs the same steps on a cluster.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import polars as pl

from crowdframe._threads import map_in_order
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.inference.engine.memory import memory_limit
from crowdframe.tables.encoding import Crowd, History

_Arguments = ParamSpec("_Arguments")
_Statistics = TypeVar("_Statistics")

RESPONSES = "responses"
_RESPONSES_PER_BLOCK = 1 << 17
_MOST_BLOCKS = 64
_ALWAYS_FITS = 2**27


class Largest(float):
    """A statistic whose total over blocks is its maximum."""


@dataclass(frozen=True)
class Block:
    """Some examples with all their responses. Steps keep what belongs to them in ``state``."""

    offsets: Array
    workers: Array
    labels: Array
    gold: Array
    examples: pl.Series
    n_workers: int
    n_classes: int
    state: dict[str, Any] = field(default_factory=dict)

    @property
    def n_examples(self) -> int:
        return len(self.gold)

    @property
    def responses(self) -> tuple[Array, Array, Array]:
        """The first three arguments of most kernels, or those that a step put in their place."""
        return self.state.get(RESPONSES) or (self.offsets, self.workers, self.labels)


@dataclass(kw_only=True)
class Run(ABC):
    """What a method may know of the whole crowd, and its way to the blocks."""

    n_examples: int
    n_responses: int
    worker_ids: pl.Series
    classes: pl.Series
    history: History | None
    seed: int

    @property
    def n_workers(self) -> int:
        return len(self.worker_ids)

    @property
    def n_classes(self) -> int:
        """At least 1, so that an empty table needs no path of its own."""
        return max(len(self.classes), 1)

    @cached_property
    def n_labels(self) -> Array:
        """Each worker's number of responses."""
        return self.sum(_count_labels)

    def past_record(self) -> tuple[Array, Array]:
        """Each worker's right and wrong answers in the history."""
        if (past := self.history) is None:
            return np.zeros(self.n_workers), np.zeros(self.n_workers)
        was_right = past.labels == past.true_labels
        return (
            np.bincount(past.workers, past.counts * was_right, self.n_workers),
            np.bincount(past.workers, past.counts * ~was_right, self.n_workers),
        )

    @abstractmethod
    def sum(
        self,
        step: Callable[Concatenate[Block, _Arguments], _Statistics],
        /,
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Statistics:
        """Run ``step(block, *args)`` on every block and add up the results, in order."""

    @abstractmethod
    def memory_needed(self, floats_per_example: float, floats_per_worker: float) -> float:
        """The bytes that one process needs for this state an example and statistics a worker."""

    @abstractmethod
    def memory_limit(self) -> float:
        """The bytes that one process may use."""

    def has_room(self, floats_per_example: float, floats_per_worker: float) -> bool:
        needed = self.memory_needed(floats_per_example, floats_per_worker)
        return needed <= _ALWAYS_FITS or needed <= self.memory_limit()

    def require_room(self, name: str, floats_per_example: float, floats_per_worker: float) -> None:
        """Refuse a method that cannot fit, before it allocates; name its size and some that can."""
        if not self.has_room(floats_per_example, floats_per_worker):
            needed = self.memory_needed(floats_per_example, floats_per_worker)
            raise InputError(
                f"{name} needs about {needed / 1e9:,.1f} GB for {self.n_workers:,} workers, "
                f"{self.n_examples:,} examples and {self.n_classes:,} classes, and there are "
                f"{self.memory_limit() / 1e9:,.1f} GB. Use 'auto' or 'majority_vote', which fit."
            )


@dataclass(kw_only=True)
class LocalRun(Run):
    """A run on this machine's threads."""

    blocks: list[Block]

    @classmethod
    def of(cls, crowd: Crowd, seed: int) -> "LocalRun":
        return cls(
            n_examples=crowd.n_examples,
            n_responses=len(crowd.labels),
            worker_ids=crowd.worker_ids.coded,
            classes=crowd.classes,
            history=crowd.history,
            seed=seed,
            blocks=_cut(crowd),
        )

    def sum(
        self,
        step: Callable[Concatenate[Block, _Arguments], _Statistics],
        /,
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Statistics:
        return add_up(map_in_order(lambda block: step(block, *args, **kwargs), self.blocks))

    def memory_needed(self, floats_per_example: float, floats_per_worker: float) -> float:
        # Parameters and their temporaries, and the statistics of the blocks in flight.
        copies = 4 + min(len(self.blocks), 4)
        return 8.0 * (
            self.n_examples * floats_per_example + self.n_workers * floats_per_worker * copies
        )

    def memory_limit(self) -> float:
        return memory_limit()


def add_up(results: Iterable[_Statistics]) -> _Statistics:
    """Add statistics: numbers, arrays, ``Largest``, None, and tuples of those."""
    remaining = iter(results)
    total = next(remaining)
    for result in remaining:
        total = _add(total, result)
    return total


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        sums = map(_add, first, second)
        return first._make(sums) if hasattr(first, "_make") else tuple(sums)
    if isinstance(first, Largest):
        return max(first, second)
    return None if first is None else first + second


def _count_labels(block: Block) -> Array:
    return np.bincount(block.workers, minlength=block.n_workers)


def _cut(crowd: Crowd) -> list[Block]:
    """Cut by the data alone, never by the threads, so that sums round alike on every machine."""
    n_responses, n_classes = len(crowd.labels), max(crowd.n_classes, 1)
    # Each block returns its own worker statistics, which must not outweigh its responses.
    size = max(_RESPONSES_PER_BLOCK, 8 * crowd.n_workers * min(n_classes, 8) ** 2)
    wanted = min(max(n_responses // size, 1 + (n_responses >= _RESPONSES_PER_BLOCK)), _MOST_BLOCKS)
    n_blocks = 1 << (wanted.bit_length() - 1)
    marks = (np.arange(1, n_blocks) * n_responses // n_blocks).astype(np.uint32)
    bounds = [0, *np.searchsorted(crowd.offsets, marks).tolist(), crowd.n_examples]
    gold, blocks = crowd.gold, []
    for first, last in pairwise(bounds):
        start, stop = crowd.offsets[first], crowd.offsets[last]
        blocks.append(
            Block(
                crowd.offsets[first : last + 1] - start,
                crowd.workers[start:stop],
                crowd.labels[start:stop],
                gold[first:last],
                crowd.example_ids.coded[first:last],
                crowd.n_workers,
                n_classes,
            )
        )
    return blocks
