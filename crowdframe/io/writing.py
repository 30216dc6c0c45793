"""Writing tables."""

import polars as pl

from crowdframe.io.atomic import FilePath, replacing
from crowdframe.tables.frames import Table
from crowdframe.tables.rules import as_labels, gold_table


def write_table(table: pl.DataFrame, path: FilePath) -> None:
    """Write any table."""
    with replacing(path) as temporary:
        if temporary.suffix == ".parquet":
            table.write_parquet(temporary)
        elif temporary.suffix == ".txt":
            table.write_csv(temporary, separator="\t", include_header=False)
        else:
            table.write_csv(temporary, separator="\t" if temporary.suffix == ".tsv" else ",")


def write_labels(labels: Table, path: FilePath) -> None:
    """Write responses."""
    write_table(as_labels(labels), path)


def write_gold(gold: Table, path: FilePath) -> None:
    """Write gold."""
    write_table(gold_table(gold), path)
