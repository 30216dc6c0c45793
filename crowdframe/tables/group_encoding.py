"""Encoding all groups of ``by=`` at once, which is far quicker than one at a time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.tables.encoding import Crowd, Ids, encode
from crowdframe.tables.ids import dense_codes, take
from crowdframe.tables.nulls import is_present, present


def encode_groups(frame: pl.DataFrame, group: Array, n_groups: int) -> list[Crowd]:
    """Equal to ``encode`` on the rows of each ``group``, but without their ``table``.

    Each id is paired with its group and the pairs are encoded as one crowd. They sort by group
    first, so every group is a slice of that crowd.
    """
    answered = is_present(frame["label"])
    pairs, distinct = [], {}
    for name in ("worker", "example", "label"):
        codes, distinct[name] = dense_codes(present(frame[name]))
        values = group * max(len(distinct[name]), 1)
        values[answered if len(codes) < len(values) else slice(None)] += codes
        pairs.append(pl.Series(name, values))
    if not answered.all():
        pairs[2] = pairs[2].scatter(np.flatnonzero(~answered), None)
    whole = encode(pl.DataFrame(pairs))

    def slices(name: str, ids: Ids) -> Iterator[tuple[Ids, int, int]]:
        """Each group's ids, and the range of its codes in the whole."""
        owners, codes = np.divmod(ids.all.to_numpy(), max(len(distinct[name]), 1))
        named, bounds = (
            take(distinct[name], codes),
            np.searchsorted(owners, np.arange(n_groups + 1)),
        )
        coded: Array = bounds if ids.rows is None else np.searchsorted(ids.rows, bounds)
        for (start, stop), (first, last) in zip(
            pairwise(bounds.tolist()), pairwise(coded.tolist()), strict=True
        ):
            is_full = ids.rows is None or last - first == stop - start
            rows = None if is_full or ids.rows is None else ids.rows[first:last] - start
            yield Ids(named.slice(start, stop - start), rows), first, last

    crowds, no_table = [], frame.clear()
    for (examples, first, last), (workers, worker, _), (classes, label, _) in zip(
        slices("example", whole.example_ids),
        slices("worker", whole.worker_ids),
        slices("label", Ids(whole.classes)),
        strict=True,
    ):
        start, stop = whole.offsets[first], whole.offsets[last]
        offsets = whole.offsets[first : last + 1] - start
        responses = whole.workers[start:stop] - worker, whole.labels[start:stop] - label
        no_gold = np.full(len(examples.all), -1, np.int32)
        crowds.append(Crowd(offsets, *responses, examples, workers, classes.all, no_gold, no_table))
    return crowds
