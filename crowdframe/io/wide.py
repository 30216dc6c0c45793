"""Sheets with a row an example and a column a worker."""

from dataclasses import replace

import polars as pl

from crowdframe.errors import InputError, listing
from crowdframe.io.long import check_filled, column_named
from crowdframe.io.request import Request, option
from crowdframe.io.sheet import Sheet, is_filled
from crowdframe.io.values import with_nulls
from crowdframe.tables.frames import to_frame
from crowdframe.tables.wide import example_column, stack_workers, strangers, worker_columns


def wide_table(sheet: Sheet, request: Request) -> Sheet:
    """Turn a wide sheet into ``worker, example, label``."""
    frame = pl.DataFrame([with_nulls(column, request.null_values) for column in sheet.frame])
    workers = [column_named(sheet, name, "a worker") for name in request.workers or ()]
    if "example" in request.chosen:
        example = column_named(sheet, request.chosen["example"], "example")
    else:
        example = example_column(frame, workers, sheet.name, option("example"))
    if not workers:
        names = [c.name for c in frame if c.name not in sheet.unnamed or c.count()]
        workers = worker_columns(names, example, request.notes, option("workers"))
        doubtful = strangers(frame, workers)
        if request.header is not False:
            doubtful += [name for name in workers if name in sheet.unnamed]
        if doubtful := doubtful + [name for name in workers if _is_twin(name, workers)]:
            raise InputError(
                f"In {sheet.name}, {listing(dict.fromkeys(doubtful))} may not be a worker's "
                f"column. Choose among {listing(workers, 40)} with {option('workers')}."
            )
    used = to_frame(frame, sheet.name, list(dict.fromkeys([example, *workers])))
    sheet = replace(sheet, frame=used).keep(is_filled(used))
    check_filled(replace(sheet, frame=sheet.frame[example].to_frame("example")), "example", example)
    labels = stack_workers(sheet.frame, example, workers, sheet.name, request.notes)
    return Sheet(sheet.name, labels, lambda row: f"response {row + 1}", is_typed=sheet.is_typed)


def _is_twin(name: str, names: list[str]) -> bool:
    """Whether the header has this name twice, which ``under_header`` marks as ``ann (2)``."""
    stem, bracket, number = name.rpartition(" (")
    return (
        bool(bracket)
        and number[:-1].isdigit()
        and sum(other.startswith(stem + bracket) for other in names) > 1
    )
