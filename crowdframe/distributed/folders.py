"""An output folder that appears only when all its parts are written."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from crowdframe.errors import InputError
from crowdframe.io.files.atomic import UNFINISHED, replacing

_PART = re.compile(r"part-\d+\.parquet")


def check_replaceable(folder: Path, others: Sequence[Path]) -> None:
    """Refuse a folder whose replacement would lose anything but an earlier result."""
    if any(other.is_relative_to(folder) or folder.is_relative_to(other) for other in others):
        raise InputError(f"{folder} overlaps the source or another output. Choose a folder apart.")
    if not folder.parent.is_dir():
        raise InputError(f"The folder {folder.parent} does not exist. Make it first.")
    if folder.exists() and not (folder.is_dir() and all(map(_is_result, folder.iterdir()))):
        raise InputError(
            f"{folder} exists and is not an earlier result, so it is left alone. Name a new folder."
        )


def _is_result(path: Path) -> bool:
    if not _PART.fullmatch(path.name):
        return False
    try:
        columns = list(pl.read_parquet_schema(path))
    except (OSError, pl.exceptions.PolarsError):
        return False
    return columns[:3] in (["example", "label", x] for x in ("confidence", "probability", "low"))


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, which replaces ``folder`` if the block ends without error."""
    with replacing(folder, folder=True) as new:
        yield new
        for leftover in new.glob(UNFINISHED):  # From workers that were killed while writing.
            shutil.rmtree(leftover)
