"""From a folder of Parquet to a folder of Parquet."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import polars as pl

from crowdframe._checks import check_number
from crowdframe._messages import warn
from crowdframe._typing import Table
from crowdframe.distributed import shards
from crowdframe.distributed.cluster import ClusterRun, connect, publish, reduce
from crowdframe.distributed.folders import check_replaceable, replacing_folder
from crowdframe.distributed.source import (
    Piece,
    Source,
    cut_into_pieces,
    distinct_ids,
    for_shuffle,
    merge_ids,
    source_files,
)
from crowdframe.errors import InputError
from crowdframe.inference import Inference, MethodLike, method_name, record_of
from crowdframe.inference.api import check_history, model_of
from crowdframe.inference.engine.decoding import summary_table
from crowdframe.inference.engine.fitting import BlockModel
from crowdframe.inference.registry import RECORDS
from crowdframe.io.files.paths import FilePath, as_path
from crowdframe.tables.encoding import Ids, all_classes, encode_history, known_gold
from crowdframe.tables.ids import positions
from crowdframe.tables.schemas import confusion_table

METHODS = MappingProxyType(
    {name: record.function for name, record in RECORDS.items() if record.on_cluster}
)
"""The methods that run on a cluster."""

_ROWS_PER_PARTITION = 2_000_000
_FEWEST_PARTITIONS = 4


def aggregate_to(
    source: Source,
    output: FilePath,
    *,
    method: MethodLike = "auto",
    client: Any = None,
    gold: Table | None = None,
    probabilities: FilePath | None = None,
    partitions: int | None = None,
    worker: str | None = None,
    example: str | None = None,
    label: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Inference:
    """Infer labels on a Dask cluster, and write the consensus as Parquet parts in ``output``.

    Parameters
    ----------
    source : path or list of paths
        A folder or a pattern of Parquet files, in any row order. Every machine must see it, and
        ``output``, under the same path.
    output : path
        The folder for the consensus. It appears only when it is complete.
    method : str or function
        One of ``cf.distributed.METHODS``, by name or as its function.
    client : dask.distributed.Client or str, optional
        A client or a scheduler's address. Without one, a local cluster is started and closed, so a
        script needs the usual ``if __name__ == "__main__":``.
    gold : table, optional
        Known labels, as in ``infer``.
    probabilities : path, optional
        A second folder, for the probabilities.
    partitions : int, optional
        By default, one per two million responses.
    worker, example, label : str, optional
        The names of those columns, if they are not the usual ones.
    seed : int
        Decides ties and random starts.
    **options
        The method's own options, such as ``history`` or ``max_iter``.

    Returns
    -------
    Inference
        It holds the small tables. Its ``consensus`` reads all the parts when it is first used.

    Examples
    --------
    >>> fit = aggregate_to("responses/", "consensus/", method="dawid_skene")  # doctest: +SKIP
    >>> pl.scan_parquet("consensus/").filter(pl.col("confidence") < 0.8)  # doctest: +SKIP
    """
    if options.pop("by", None) is not None:
        raise InputError("by= does not run on a cluster. Give each group its own source.")
    history = options.pop("history", None)
    record, model = record_of(method), model_of(method, **options)
    if record is None or not record.on_cluster or not isinstance(model, BlockModel):
        raise InputError(
            f"{method_name(method)} does not run on a cluster, as it is not fitted from summed "
            f"worker statistics. These do: {', '.join(METHODS)}."
        )
    check_history(method, history)
    check_number("seed", seed, whole=True)
    if partitions is not None:
        check_number("partitions", partitions, 1, whole=True)
    files = source_files(source)
    folders = [as_path(path).resolve() for path in (output, probabilities) if path is not None]
    named = source if isinstance(source, list | tuple) else [source]
    read = [*files, *(as_path(name).resolve() for name in named)]
    for index, folder in enumerate(folders):
        check_replaceable(folder, [*read, *folders[:index]])
    pieces = cut_into_pieces(files, {"worker": worker, "example": example, "label": label})
    n_rows = sum(piece.n_rows for piece in pieces)
    partitions = partitions or max(math.ceil(n_rows / _ROWS_PER_PARTITION), _FEWEST_PARTITIONS)
    return _Job(pieces, partitions, folders, client).solve(model, gold, history, seed)


@dataclass(frozen=True)
class _Job:
    pieces: Sequence[Piece]
    n_partitions: int
    folders: Sequence[Path]
    client: Any

    def solve(
        self, model: BlockModel, gold: Table | None, history: Table | None, seed: int
    ) -> Inference:
        known = None if gold is None else known_gold(gold)
        earlier = None if history is None else confusion_table(history)
        with ExitStack() as stack:
            client = stack.enter_context(connect(self.client))
            unfinished = [stack.enter_context(replacing_folder(folder)) for folder in self.folders]
            run, workers = self._load(client, known, earlier, seed)
            stack.callback(run.release)
            estimates = model.solve(run)
            if estimates.warning:
                warn(estimates.warning)
            names = ("workers", "classes", "trace", *estimates.tables)
            tables = {name: summary_table(name, estimates, workers) for name in names}
            values = estimates.decisions().parts, estimates.posterior.parts, range(len(run.blocks))
            parts = client.map(
                shards.write_part, run.blocks, *values, folders=unfinished, pure=False
            )
            client.gather(parts, errors="skip")  # Let all end, so that none writes after a failure.
            client.gather(parts)
        written = _Written(
            tables, dict(zip(("consensus", "probabilities"), self.folders, strict=False))
        )
        return Inference(model.name, estimates.trace.converged, None, written.build, _local=False)

    def _load(
        self, client: Any, gold: pl.DataFrame | None, history: pl.DataFrame | None, seed: int
    ) -> tuple[ClusterRun, Ids]:
        """Number the workers and classes, partition by example, and encode each partition."""
        found = client.map(distinct_ids, [publish(client, p) for p in self.pieces], pure=False)
        everyone, answering, given = reduce(client, merge_ids, found)
        classes = all_classes(given, gold, history)
        workers = Ids(everyone, positions(answering, everyone))
        past = None if history is None else encode_history(history, workers, classes)
        setting = shards.Setting(self.pieces[0].dtypes["example"], len(answering), classes, gold)
        loaded = self._shuffle(client, (answering, classes), publish(client, setting))
        sizes = np.array(client.gather(client.map(shards.measure, loaded, pure=False)))
        n_examples, n_responses, n_gold = sizes.sum(axis=0).tolist()
        if gold is not None and gold.height and len(everyone) and not n_gold:
            raise InputError("gold and labels share no example. Check that both use the same ids.")
        run = ClusterRun(
            n_examples=n_examples,
            n_responses=n_responses,
            worker_ids=answering,
            classes=classes,
            history=past,
            seed=seed,
            client=client,
            blocks=loaded,
            largest_shard=int(sizes[:, 0].max()),
        )
        return run, workers

    def _shuffle(self, client: Any, known: tuple[pl.Series, pl.Series], setting: Any) -> list[Any]:
        import dask
        import dask.dataframe as dd

        empty = for_shuffle(replace(self.pieces[0], n_rows=0), known)
        shared = publish(client, known)
        parts = [dask.delayed(partial(for_shuffle, piece))(shared) for piece in self.pieces]
        table = dd.from_delayed(parts, meta=empty, verify_meta=False)
        table = table.shuffle(
            "example", npartitions=self.n_partitions, ignore_index=True, shuffle_method="p2p"
        )
        return list(
            client.compute(
                [dask.delayed(shards.make_shard)(part, setting) for part in table.to_delayed()]
            )
        )


@dataclass(frozen=True)
class _Written:
    """An inference's tables, of which the large ones lie in folders."""

    tables: Mapping[str, pl.DataFrame | None]
    folders: Mapping[str, Path]

    def build(self, name: str) -> pl.DataFrame | None:
        if name in self.folders:
            parts = sorted(self.folders[name].iterdir())
            return pl.read_parquet(parts, glob=False).sort("example", maintain_order=True)
        if name == "probabilities":
            raise InputError("The probabilities were not kept. Name a folder with probabilities=.")
        return self.tables.get(name)
