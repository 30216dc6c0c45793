"""The thread pool on which kernels run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from crowdframe.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_THREAD_NAME = "crowdframe"


def thread_count() -> int:
    """The cores this process may use, unless ``CROWDFRAME_THREADS`` says otherwise."""
    if setting := os.environ.get("CROWDFRAME_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"CROWDFRAME_THREADS must be a whole number above 0, not {setting!r}.")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(n_threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_threads, thread_name_prefix=_THREAD_NAME)


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_in_order(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """Run ``function`` on all cores and yield its results in the order of ``items``.

    Only a few results exist at a time, so large ones can be summed as they come.
    """
    n_threads = thread_count()
    nested = threading.current_thread().name.startswith(_THREAD_NAME)
    if n_threads == 1 or len(items) < 2 or nested:
        yield from map(function, items)
        return
    pending: deque[Future[_Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(n_threads).submit(function, item))
            if len(pending) >= 2 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def run_all(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Run ``function`` on all cores and list its results in the order of ``items``."""
    return list(map_in_order(function, items))


def row_slices(n_rows: int) -> list[slice]:
    """Split rows into one slice per thread. The result must not depend on the split."""
    n_slices = min(thread_count(), n_rows // 100_000 + 1)
    return [slice(n_rows * i // n_slices, n_rows * (i + 1) // n_slices) for i in range(n_slices)]
