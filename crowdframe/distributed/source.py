"""Parquet files as pieces that the cluster reads, checks and encodes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from crowdframe._messages import warn
from crowdframe.errors import InputError
from crowdframe.io.files.inputs import record_input
from crowdframe.io.files.paths import as_path, list_files
from crowdframe.io.messages import as_input_error
from crowdframe.tables.columns import LABELS_SYNONYMS, find_columns
from crowdframe.tables.ids import as_ids, dense_codes, positions
from crowdframe.tables.schemas import labels_table

Source: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

ROWS_PER_PIECE = 1_000_000


@dataclass(frozen=True)
class Piece:
    """Some rows of one file."""

    path: Path
    columns: Mapping[str, str]
    dtypes: Mapping[str, pl.DataType]
    start: int
    n_rows: int

    def read(self) -> pl.DataFrame:
        with as_input_error(f"{self.path} cannot be read as Parquet"):
            rows = _scan(self.path).slice(self.start, self.n_rows)
            frame = rows.select(pl.selectors.by_name(*self.columns.values())).collect()
            frame = pl.DataFrame([frame[name].alias(role) for role, name in self.columns.items()])
            try:
                frame = labels_table(frame)
            except InputError as error:
                raise InputError(f"In {self.path}, from row {self.start:,} on: {error}") from None
            return pl.DataFrame([column.cast(self.dtypes[column.name]) for column in frame])


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def source_files(source: Source) -> list[Path]:
    """List the files of a folder, a pattern, or several of those."""
    notes: list[str] = []
    names = source if isinstance(source, list | tuple) else [source]
    files = [file.resolve() for name in names for file in list_files(as_path(name), notes)]
    if not files:
        raise InputError("source names no file. Give a folder or a pattern of Parquet files.")
    for file in files:
        record_input(file)
    if notes:
        warn(" ".join(notes))
    return list(dict.fromkeys(files))


def cut_into_pieces(files: Sequence[Path], chosen: Mapping[str, str | None]) -> list[Piece]:
    """Read the files' footers, check that they agree, and cut them by rows."""
    found = []
    dtypes: dict[str, pl.DataType] = {}
    if_empty: dict[str, pl.DataType] = dict.fromkeys(LABELS_SYNONYMS, pl.String())
    for path in files:
        with as_input_error(f"{path} cannot be read as Parquet, the only format for a cluster"):
            schema, n_rows = (
                _scan(path).collect_schema(),
                _scan(path).select(pl.len()).collect().item(),
            )
        advice = "Say which to use, with {role}=."
        columns = find_columns(schema.names(), LABELS_SYNONYMS, str(path), chosen, advice)
        found.append((path, columns, n_rows))
        for role, name in columns.items():
            dtype = as_ids(pl.Series(name, dtype=schema[name]), str(path)).dtype
            if n_rows and schema[name] != pl.Null:
                dtypes[role] = _wider(dtypes.get(role), dtype, name, path)
            if_empty[role] = dtype
    dtypes = if_empty | dtypes
    return [
        Piece(path, columns, dtypes, start, min(ROWS_PER_PIECE, n_rows - start))
        for path, columns, n_rows in found
        for start in range(0, max(n_rows, 1), ROWS_PER_PIECE)
    ]


def _wider(known: pl.DataType | None, dtype: pl.DataType, name: str, path: Path) -> pl.DataType:
    if known is None or known == dtype:
        return dtype
    if known.is_integer() and dtype.is_integer():
        return pl.UInt64() if pl.UInt64 in (known, dtype) else pl.Int64()
    if {type(known), type(dtype)} <= {pl.String, pl.Categorical, pl.Enum}:
        return pl.String()
    raise InputError(
        f"The column {name!r} is {dtype} in {path}, but {known} in the files before it. "
        "Write all files with the same types."
    )


def distinct_ids(piece: Piece) -> list[pl.Series]:
    """A piece's workers, those of them who responded, and its classes."""
    frame = piece.read()
    responses = frame.drop_nulls("label")
    return [
        dense_codes(ids)[1] for ids in (frame["worker"], responses["worker"], responses["label"])
    ]


def merge_ids(parts: Sequence[list[pl.Series]]) -> list[pl.Series]:
    """Join several results of ``distinct_ids``."""
    return [dense_codes(pl.concat(ids))[1] for ids in zip(*parts, strict=True)]


def for_shuffle(piece: Piece, known: tuple[pl.Series, pl.Series]) -> Any:
    """A piece as the pandas table that Dask shuffles, with workers and labels as codes (or -1)."""
    frame = piece.read()
    examples = frame["example"]
    if not (examples.dtype.is_integer() and examples.dtype != pl.Int128):
        examples = examples.cast(pl.String)
    codes = [
        pl.Series(role, positions(frame[role], ids).astype(np.int32))
        for role, ids in zip(("worker", "label"), known, strict=True)
    ]
    table = pl.DataFrame([examples, *codes]).to_pandas()
    return table.astype({"example": "string[pyarrow]"}) if examples.dtype == pl.String else table
