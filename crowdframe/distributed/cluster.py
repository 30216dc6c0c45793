"""A run whose blocks lie on a Dask cluster."""

import logging
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from crowdframe._checks import import_extra
from crowdframe.distributed.shards import Shard
from crowdframe.errors import InputError
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.engine.memory import memory_limit
from crowdframe.inference.engine.statistics import add_up

_FAN_IN = 16
# Dask's defaults open a dashboard on every interface.
LOOPBACK_ONLY: dict[str, Any] = {
    "processes": True,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@contextmanager
def connect(client: Any) -> Iterator[Any]:
    """Yield a client: the caller's, one for their address, or one for a new local cluster."""
    for module in ("distributed", "pandas", "pyarrow"):
        import_extra(module, "dask", "Running on a cluster")
    from distributed import KilledWorker

    try:
        with _open(client) as opened:
            yield opened
    except KilledWorker as error:
        raise ChildProcessError(
            "The cluster's workers kept dying on one task, most often for lack of memory. "
            "Give them more, or ask for more partitions."
        ) from error


@contextmanager
def _open(client: Any) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    if isinstance(client, Client):
        yield client
    elif isinstance(client, str):
        try:
            own = Client(client, set_as_default=False)
        except ValueError as error:
            raise InputError(f"{client!r} is not a scheduler's address: {error}") from None
        with own:
            yield own
    elif client is None:
        with (
            tempfile.TemporaryDirectory(prefix="crowdframe-", ignore_cleanup_errors=True) as spill,
            LocalCluster(
                **LOOPBACK_ONLY,
                local_directory=spill,
                silence_logs=logging.ERROR,
            ) as cluster,
            Client(cluster, set_as_default=False) as own,
        ):
            yield own
    else:
        raise InputError(
            f"client must be a Dask Client or a scheduler's address, not {type(client).__name__}."
        )


def _identity(value: Any) -> Any:
    return value


def publish(client: Any, value: Any) -> Any:
    """Send a value once, as a task: Dask can rebuild that when lost, unlike scattered data."""
    return client.submit(partial(_identity, value), key=f"parameters-{uuid4().hex}")


def reduce(client: Any, combine: Callable[[Sequence[Any]], Any], futures: Sequence[Any]) -> Any:
    """Combine results in order on the cluster, so that only their total reaches the client."""
    while len(futures) > 1:
        groups = [list(futures[i : i + _FAN_IN]) for i in range(0, len(futures), _FAN_IN)]
        futures = client.map(combine, groups, pure=False)
    return futures[0].result()


def _on_block(call: Callable[..., Any], data: Shard | Block, *values: Any) -> Any:
    return call(data.block if isinstance(data, Shard) else data, *values)


def _on_copy(call: Callable[..., Any], data: Shard | Block, value: Any) -> tuple[Any, Any]:
    """Change a copy of the value, because Dask may run the task again after losing a worker."""
    value = deepcopy(value)
    return value, _on_block(call, data, value)


class _Futures(list[Any]):
    """A list that can be referred to weakly."""


@dataclass(kw_only=True)
class ClusterRun(Run):
    """Each step is one task per shard."""

    client: Any
    largest_shard: int
    _held: WeakValueDictionary[int, _Futures] = field(default_factory=WeakValueDictionary)

    def _submit(self, task: Callable[..., Any], call: Callable[..., Any], *parts: list[Any]) -> Any:
        calls = [publish(self.client, call)] * len(self.blocks)
        futures = _Futures(self.client.map(task, calls, self.blocks, *parts, pure=False))
        self._held[id(futures)] = futures
        return futures

    def map_calls(self, call: Callable[..., Any], *parts: list[Any]) -> list[Any]:
        return self._submit(_on_block, call, *parts)

    def sum_calls(self, call: Callable[..., Any], *parts: list[Any]) -> Any:
        return reduce(self.client, add_up, self.map_calls(call, *parts))

    def update_calls(self, call: Callable[..., Any], parts: list[Any]) -> Any:
        pairs = self._submit(_on_copy, call, parts)
        parts[:], statistics = (self.client.map(itemgetter(i), pairs, pure=False) for i in (0, 1))
        pairs.clear()
        return reduce(self.client, add_up, statistics)

    def release(self) -> None:
        """Let the cluster forget the data, even while a traceback keeps this run alive."""
        # Not client.cancel, which trips an assertion in the scheduler on long chains of tasks.
        for futures in (self.blocks, *self._held.values()):
            futures.clear()

    def memory_needed(self, floats_per_example: float, floats_per_worker: float) -> float:
        return 8.0 * (
            2 * self.largest_shard * floats_per_example + 8 * self.n_workers * floats_per_worker
        )

    def memory_limit(self) -> float:
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        return min([memory_limit(), *(worker["memory_limit"] or math.inf for worker in workers)])
