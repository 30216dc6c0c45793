"""Refusing, before allocating, a model that cannot fit in memory."""

import math
import os
from contextlib import suppress
from pathlib import Path

from crowdframe.errors import InputError
from crowdframe.inference.blocks import Run

_ALWAYS_FITS = 2**27
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """The bytes this process may use: the least of the machine's, its container's and its own."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    with suppress(ImportError):
        import resource

        limits += [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
    return min(limit for limit in limits if limit > 0)


def require_memory(run: Run, name: str, floats_an_example: float, floats_a_worker: float) -> None:
    """Raise if ``name``'s state cannot fit, naming its size and methods that can."""
    needed = run.memory_needed(floats_an_example, floats_a_worker)
    if needed > _ALWAYS_FITS and needed > (limit := memory_limit()):
        raise InputError(
            f"{name} needs about {needed / 1e9:,.1f} GB for {run.n_workers:,} workers, "
            f"{run.n_examples:,} examples and {run.n_classes:,} classes, and there are "
            f"{limit / 1e9:,.1f} GB. Use method='auto' or 'majority_vote', which fit."
        )
