"""Sheets with a row an example and a column a worker."""

import re
from collections import Counter
from dataclasses import replace

import polars as pl

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import Sheet, is_filled, with_nulls
from crowdframe.io.options import Request, option
from crowdframe.io.shaping.long import check_filled, column_named
from crowdframe.tables.wide import example_column, stack_workers, unrelated_columns, worker_columns


def wide_table(sheet: Sheet, request: Request) -> Sheet:
    """Turn a wide sheet into ``worker, example, label``."""
    frame = with_nulls(sheet.frame, request.null_values)
    workers = [column_named(sheet, name, "a worker") for name in request.workers or ()]
    if "example" in request.chosen:
        example = column_named(sheet, request.chosen["example"], "example")
    else:
        example = example_column(frame, workers, sheet.name, option("example"))
    workers = workers or _default_workers(replace(sheet, frame=frame), example, request)
    used = pl.DataFrame([frame.get_column(name) for name in dict.fromkeys([example, *workers])])
    sheet = replace(sheet, frame=used).keep(is_filled(used))
    check_filled(replace(sheet, frame=sheet.frame[example].to_frame("example")), "example", example)
    labels = stack_workers(sheet.frame, example, workers, sheet.name, request.notes)
    return Sheet(sheet.name, labels, lambda row: f"response {row + 1}", is_typed=sheet.is_typed)


def _default_workers(sheet: Sheet, example: str, request: Request) -> list[str]:
    """Take all other columns for workers, unless something speaks against it."""
    frame = sheet.frame
    names = [column.name for column in frame if column.name not in sheet.unnamed or column.count()]
    workers = worker_columns(names, example, request.notes, option("workers"))
    texts = [column for column in map(frame.get_column, workers[:20]) if column.dtype == pl.String]
    is_label = [not column.name.isdigit() and column.name in column.alias("") for column in texts]
    if request.header is None and len(is_label) > 1 and all(is_label):
        raise InputError(
            f"{sheet.name} seems to have no header: its columns are called {listing(workers)}, as "
            f"are their labels. Add one, or pass {option('header', False)}."
        )
    # A name that the header has twice comes with its position, as in "ann (2)".
    stems = {name: re.sub(r" \(\d+\)$", "", name) for name in workers}
    counts = Counter(stems.values())
    doubtful = unrelated_columns(frame, workers)
    doubtful += [name for name in workers if name in sheet.unnamed or counts[stems[name]] > 1]
    if doubtful:
        raise InputError(
            f"In {sheet.name}, {listing(dict.fromkeys(doubtful))} may not be a worker's column. "
            f"Choose among {listing(workers, 40)} with {option('workers')}."
        )
    return workers
