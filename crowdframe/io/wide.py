"""Sheets with a row an example and a column a worker."""

from dataclasses import replace

import polars as pl

from crowdframe.errors import InputError, listing
from crowdframe.io.long import check_filled, column_named
from crowdframe.io.request import Request, option
from crowdframe.io.sheet import Sheet
from crowdframe.io.values import with_nulls
from crowdframe.tables.wide import example_column, stack_workers, strangers, worker_columns


def wide_table(sheet: Sheet, request: Request) -> Sheet:
    """Turn a wide sheet into ``worker, example, label``."""
    frame = pl.DataFrame([with_nulls(column, request.null_values) for column in sheet.frame])
    workers = [column_named(sheet, name, "a worker") for name in request.workers or ()]
    if "example" in request.chosen:
        example = column_named(sheet, request.chosen["example"], "example")
    else:
        example = example_column(frame, workers, sheet.name, option("example"))
    ids = pl.DataFrame({"example": frame.get_column(example)})
    check_filled(replace(sheet, frame=ids), "example", example)
    if not workers:
        empty = [name for name in sheet.unnamed if frame[name].null_count() == frame.height]
        frame = frame.drop(name for name in empty if name != example)
        workers = worker_columns(frame.columns, example, request.notes, option("workers"))
        doubtful = strangers(frame, workers)
        if request.header is not False:
            doubtful += [name for name in workers if name in sheet.unnamed]
        if doubtful := doubtful + [name for name in workers if _is_twin(name, workers)]:
            raise InputError(
                f"In {sheet.name}, {listing(dict.fromkeys(doubtful))} may not be a worker's "
                f"column. Choose among {listing(workers, 40)} with {option('workers')}."
            )
    labels = stack_workers(frame, example, workers, sheet.name, request.notes)
    return Sheet(sheet.name, labels, lambda row: f"response {row + 1}", is_typed=sheet.is_typed)


def _is_twin(name: str, names: list[str]) -> bool:
    """Whether the header has this name twice, which ``under_header`` marks as ``ann (2)``."""
    stem, bracket, number = name.rpartition(" (")
    return (
        bool(bracket)
        and number[:-1].isdigit()
        and sum(other.startswith(stem + bracket) for other in names) > 1
    )
