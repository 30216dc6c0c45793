"""Writing CSV and TSV exactly, with a check for cells that a spreadsheet would run."""

from pathlib import Path
from typing import IO

import polars as pl

from crowdframe._messages import counted, warn
from crowdframe.io.formats.raw_table import PADDING, for_cells
from crowdframe.io.messages import option

_FORMULA = r"^[\t\r ]*[=+\-@]."
_NUMBER = r"^[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?$"
_PADDED = f"^[{PADDING}]|[{PADDING}]$"


def write_delimited(
    table: pl.DataFrame, target: Path | IO[bytes], separator: str, escape_formulas: bool
) -> None:
    """Write a header and rows, quoting only where a value would otherwise change."""
    header = pl.Series("header", table.columns, pl.String)
    columns = [header, *(for_cells(column).alias("") for column in table)]
    flags = [_is_formula(column) for column in columns]
    if escape_formulas:
        columns = [
            column if flag is None else ("'" + column).zip_with(flag, column)
            for column, flag in zip(columns, flags, strict=True)
        ]
    elif found := [c.filter(f) for c, f in zip(columns, flags, strict=True) if f is not None]:
        warn(
            f"A spreadsheet would run {counted(sum(map(len, found)), 'cell')} as a formula, such "
            f"as {found[0][0][:40]!r}. Written as is; {option('escape_formulas', True)} puts an "
            "apostrophe in front, and in an .xlsx file text stays text."
        )
    # Polars' own quoting leaves padded text bare, and a reader would strip it.
    names, *cells = (_quoted(c, separator) if c.dtype == pl.String else c for c in columns)
    frame = pl.DataFrame([column.alias(name) for column, name in zip(cells, names, strict=True)])
    frame.write_csv(target, separator=separator, quote_style="never")


def _is_formula(column: pl.Series) -> pl.Series | None:
    """Flag the cells that would run; None if there are none."""
    if column.dtype != pl.String or not (flags := column.str.contains(_FORMULA)).any():
        return None
    flags = (flags & ~column.str.contains(_NUMBER)).fill_null(False)
    return flags if flags.any() else None


def _quoted(column: pl.Series, separator: str) -> pl.Series:
    needs_quotes = column.str.contains(f'["\r\n{separator}]|{_PADDED}|^$').fill_null(False)
    if not needs_quotes.any():
        return column
    quoted = '"' + column.str.replace_all('"', '""', literal=True) + '"'
    return quoted.zip_with(needs_quotes, column).alias(column.name)
