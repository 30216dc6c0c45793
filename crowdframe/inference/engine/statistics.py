"""Adding up what the blocks return."""

from collections.abc import Iterable
from typing import Any, TypeVar

_Statistics = TypeVar("_Statistics")


class Largest(float):
    """A statistic whose total over blocks is its maximum."""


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
