"""Excel and OpenDocument workbooks, through the ``excel`` extra."""

import io
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from crowdframe._checks import import_extra
from crowdframe._messages import counted
from crowdframe.errors import InputError
from crowdframe.io.files.archives import read_member
from crowdframe.io.files.file import File
from crowdframe.io.files.limits import MAX_SHEET_CELLS
from crowdframe.io.formats.first_rows import N_HEAD_ROWS, HeaderRules
from crowdframe.io.formats.raw_table import (
    RawTable,
    empty_as_null,
    is_filled,
    map_columns,
    stripped,
    under_header,
)
from crowdframe.io.messages import as_input_error, choose
from crowdframe.io.options import ReadOptions

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_INTEGERS = 10**15  # Spreadsheets keep 15 digits.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*(?<!/)>')
_ERROR_CELL = re.compile(rb' t="e"[^>]*>(?:<f.*?(?:/>|</f>))?<v>([^<]*)')
_UNCOMPUTED_CELL = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def is_workbook(file: File) -> bool:
    """Other zip files have been extracted by now."""
    return file.data[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class _Worksheet:
    cells: pl.DataFrame
    """The rows that are not empty, as text."""
    numbers: pl.Series
    """Their row numbers in the sheet."""

    @property
    def head(self) -> list[list[str]]:
        return [[cell or "" for cell in row] for row in self.cells.head(N_HEAD_ROWS).iter_rows()]


def read_workbook(file: File, options: ReadOptions, headers: HeaderRules) -> RawTable | None:
    """Read the sheet that was asked for, or the only one that fits; None if all are empty."""
    fastexcel = import_extra("fastexcel", "excel", "Reading a workbook")
    damaged = f"{file.name} is a damaged workbook, or one locked with a password"
    if file.data[:2] == b"PK":
        _inspect(file, options, damaged)
    with as_input_error(damaged, fastexcel.FastExcelError):
        book = fastexcel.read_excel(file.data)
        names = book.sheet_names
        names = [choose("sheet", options.sheet, names, file.name)] if options.sheet else names
        loaded = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        shown = [each for each in loaded if each.visible == "visible"] or loaded
        worksheets = {
            each.name: worksheet for each in shown if (worksheet := _worksheet(each)) is not None
        }
    if not worksheets:
        return None
    likely = headers.likely_sheets({title: each.head for title, each in worksheets.items()})
    title = choose("sheet", None, likely, file.name)
    worksheet, name = worksheets[title], f"{file.name}, sheet {title!r}"
    layout = headers.layout(worksheet.head, name)
    numbers = worksheet.numbers[layout.first_row :]
    frame = pl.DataFrame([_plain_dates(column) for column in worksheet.cells[layout.first_row :]])
    if frame.width < len(layout.header):
        raise InputError(f"{name} has only {counted(frame.width, 'column')}.")
    return under_header(
        RawTable(name, frame, lambda row: f"row {numbers[row]}"), layout.header, options.notes
    )


def _worksheet(loaded: Any) -> _Worksheet | None:
    if not loaded.width or not loaded.height:
        return None
    cells = empty_as_null(stripped(loaded.to_polars().cast(pl.String)))
    filled = is_filled(cells)
    return _Worksheet(cells.filter(filled), filled.arg_true() + 1) if filled.any() else None


def _plain_dates(column: pl.Series) -> pl.Series:
    """A workbook has no dates without a time, so midnight throughout means a date."""
    is_date = column.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$").all()
    return column.str.head(10) if is_date else column


def _inspect(file: File, options: ReadOptions, damaged: str) -> None:
    """Look in the XML for what fastexcel would silently skip, or could not load."""
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    for member in archive.namelist():
        xml = read_member(archive, member, damaged)  # Also proves the size that the zip declares.
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            continue
        _check_extent(xml, file.name)
        if errors := _ERROR_CELL.findall(xml):
            options.notes.append(
                f"Read as empty: {counted(len(errors), 'cell')} with an error such as "
                f"{errors[0].decode(errors='replace')}."
            )
        if b"<f>" in xml and (formula := _UNCOMPUTED_CELL.search(xml)):
            options.notes.append(
                f"Formulas with no saved result, as in {formula[1].decode()}, are read as empty; "
                "open the workbook and save it again."
            )
        if long := re.search(rb"<v>(-?[0-9]{16,}|[0-9.]+[Ee]\+?(1[5-9]|[2-9][0-9]))</v>", xml):
            options.notes.append(
                f"The number {long[1].decode()} has more digits than a workbook keeps, which can "
                "merge ids; store long ids as text."
            )


def _check_extent(xml: bytes, name: str) -> None:
    """A sheet is loaded as a full grid, so one far cell can ask for all of the memory."""
    width = height = 0
    for cell in _FILLED_CELL.finditer(xml):
        column = 0
        for letter in cell[1]:
            column = 26 * column + letter - ord("A") + 1
        width, height = max(width, column), max(height, int(cell[2]))
        if width * height > MAX_SHEET_CELLS:
            raise InputError(
                f"{name} has a sheet that reaches to {cell[1].decode()}{cell[2].decode()} and so "
                f"spans more than the limit of {MAX_SHEET_CELLS:,} cells. Delete stray cells, or "
                "save the sheet as CSV."
            )


def write_workbook(table: pl.DataFrame, path: Path, name: str) -> None:
    """Write one sheet in which text stays text, never a formula, a link or a number."""
    xlsxwriter = import_extra("xlsxwriter", "excel", "Writing a workbook")
    if table.height >= _MAX_ROWS or table.width > _MAX_COLUMNS:
        raise InputError(
            f"{name} cannot hold {table.height:,} rows of {table.width:,} columns; a sheet ends at "
            f"{_MAX_ROWS - 1:,} by {_MAX_COLUMNS:,}. Write CSV or Parquet."
        )
    columns = map_columns(table, lambda column: _for_cells(column, name))
    with (
        as_input_error(f"{name} cannot be written", xlsxwriter.exceptions.XlsxWriterException),
        xlsxwriter.Workbook(path, {"nan_inf_to_errors": True}) as book,
    ):
        sheet = book.add_worksheet()
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for position, column in enumerate(columns):
            longest = column.alias("").head(1000).cast(pl.String).str.len_chars().to_list()
            width = max(len(column.name), *filter(None, longest), 6)
            sheet.set_column(position, position, min(width, 40) + 2)
            _write_text(sheet, 0, position, column.name, bold)
            for row, value in enumerate(column, 1):
                if isinstance(value, str):
                    _write_text(sheet, row, position, value, text)
                elif value is not None:
                    sheet.write(row, position, value)


def _write_text(sheet: Any, row: int, column: int, value: str, style: Any) -> None:
    if value.startswith("<r>") and value.endswith("</r>"):
        # XlsxWriter would take this for its own markup and put it into the file unescaped.
        sheet.write_rich_string(row, column, value[:1], value[1:2], value[2:], style)
    else:
        sheet.write_string(row, column, value, style)


def _for_cells(column: pl.Series, name: str) -> pl.Series:
    if column.dtype.is_integer():
        is_exact = (column.cast(pl.Float64).abs() < _EXACT_INTEGERS).all()
        return column if is_exact else column.cast(pl.String)
    if column.dtype.is_float() or column.dtype == pl.Boolean:
        return column
    column = column.cast(pl.String)
    if (column.str.len_chars() > _MAX_CHARACTERS).any():
        raise InputError(
            f"{name} cannot hold a text of more than {_MAX_CHARACTERS:,} characters in a cell. "
            "Write CSV or Parquet."
        )
    return column
