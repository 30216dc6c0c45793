"""Reading labels, gold and other tables."""

import polars as pl

from crowdframe.io.atomic import FilePath, as_path
from crowdframe.tables.rules import as_labels, gold_table


def _read(path: FilePath, names: list[str]) -> pl.DataFrame:
    file = as_path(path)
    if file.suffix == ".parquet":
        return pl.read_parquet(file)
    if file.name.endswith((".response.txt", ".gold.txt")):
        rows = [line.split() for line in file.read_text().splitlines() if line.strip()]
        frame = pl.DataFrame(rows, names, orient="row")
    else:
        frame = pl.read_csv(
            file, separator="\t" if file.suffix == ".tsv" else ",", infer_schema=False
        )
    return pl.DataFrame([_typed(column) for column in frame])


def _typed(column: pl.Series) -> pl.Series:
    integers = column.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(column) else column


def read_labels(
    path: FilePath,
    *,
    worker: str | None = None,
    example: str | None = None,
    label: str | None = None,
) -> pl.DataFrame:
    """Read responses."""
    frame = _read(path, ["worker", "example", "label"])
    return as_labels(frame, worker=worker, example=example, label=label)


def read_gold(path: FilePath) -> pl.DataFrame:
    """Read gold."""
    return gold_table(_read(path, ["example", "label"]))


def read_table(path: FilePath) -> pl.DataFrame:
    """Read any table."""
    frame = _read(path, ["example", "label"])
    numbers = {"count", "probability", "confidence"}.intersection(frame.columns)
    return frame.cast(dict.fromkeys(numbers, pl.Float64))
