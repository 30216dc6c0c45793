"""The column of workers, which a table of preferences may lack."""

from collections.abc import Sequence

import polars as pl

from crowdframe._typing import Table
from crowdframe.tables.columns import LABELS_SYNONYMS, candidates, find_columns
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.ids import as_ids
from crowdframe.tables.schemas import without_nulls

ANONYMOUS = "anonymous"


def worker_ids(table: Table, what: str, n_rows: int, others: Sequence[str]) -> pl.Series:
    """Check the workers. Without such a column, one anonymous worker gave every response."""
    names = [name for name in column_names(table, what) if name not in others]
    if not candidates(names, "worker", LABELS_SYNONYMS):
        return pl.Series("worker", [ANONYMOUS]).new_from_index(0, n_rows)
    name = find_columns(names, {"worker": LABELS_SYNONYMS["worker"]}, what)["worker"]
    return without_nulls(as_ids(to_frame(table, what, [name])[name], what).alias("worker"), what)
