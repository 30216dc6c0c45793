"""Tables of scores: aligned for a person at a terminal, and CSV for a program."""

import argparse
import sys

import polars as pl

from crowdframe._messages import printable
from crowdframe.cli.options import write_output


def add_by_argument(parser: argparse.ArgumentParser) -> None:
    """Add --by, which gives a list of columns or None."""
    parser.add_argument(
        "--by",
        metavar="COLUMN",
        action="append",
        help="treat each value of this column alone, such as a question; may be repeated",
    )


def best_first(table: pl.DataFrame, score: str, by: list[str] | None) -> pl.DataFrame:
    """Sort each group of ``by`` by a score, the highest first."""
    keys = [*(table[name] for name in dict.fromkeys(by or ())), -table[score]]
    return table.sort(keys, nulls_last=True, maintain_order=True)


def show(table: pl.DataFrame, args: argparse.Namespace) -> None:
    """Write a table as ``write_output`` does, unless it is bound for a terminal."""
    if args.output or not sys.stdout.isatty():
        write_output(table, args)
    else:
        print(aligned(table))


def aligned(table: pl.DataFrame) -> str:
    """Lay a table out in columns; a single row goes down the page.

    >>> print(aligned(pl.DataFrame({"worker": ["ann", "bob"], "accuracy": [0.5, None]})))
    worker  accuracy
    ann       0.5000
    bob            -
    """
    columns = [[_cell(value) for value in [column.name, *column]] for column in table]
    numeric = [dtype.is_numeric() for dtype in table.dtypes]
    if table.height == 1:
        columns, numeric = [list(side) for side in zip(*columns, strict=True)], [False, True]
    for cells, to_the_right in zip(columns, numeric, strict=True):
        width = max(map(len, cells))
        cells[:] = [cell.rjust(width) if to_the_right else cell.ljust(width) for cell in cells]
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return "-" if value is None else printable(value)
