"""Parquet files, which keep their own types."""

import polars as pl

from crowdframe.io.files.file import File
from crowdframe.io.formats.raw_table import RawTable
from crowdframe.io.messages import as_input_error


def is_parquet(file: File) -> bool:
    return file.data[:4] == b"PAR1" and (file.data[-4:] == b"PAR1" or file.is_named(".parquet"))


def read_parquet(file: File) -> RawTable:
    with as_input_error(f"{file.name} is a damaged Parquet file", OSError):
        frame = pl.read_parquet(file.data)
    return RawTable(file.name, frame, lambda row: f"row {row} (counting from 0)", is_typed=True)
