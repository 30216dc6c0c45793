"""Excel and OpenDocument workbooks, through the ``excel`` extra."""

import io
import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from crowdframe._checks import import_extra
from crowdframe.errors import InputError
from crowdframe.io.files.limits import MAX_SHEET_CELLS
from crowdframe.io.files.sources import Part, read_member
from crowdframe.io.formats.raw_table import (
    Sheet,
    empty_as_null,
    is_filled,
    map_columns,
    stripped,
    under_header,
)
from crowdframe.io.options import Request, blaming, choose, counted
from crowdframe.io.shaping.header import N_HEAD_ROWS, find_layout, known_header
from crowdframe.tables.columns import LABELS_SYNONYMS

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_INTEGERS = 10**15  # Spreadsheets keep 15 digits.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*(?<!/)>')
_ERROR_CELL = re.compile(rb' t="e"[^>]*>(?:<f.*?(?:/>|</f>))?<v>([^<]*)')
_UNCOMPUTED_CELL = re.compile(
    rb'<c r="([A-Z]+[0-9]+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def is_workbook(part: Part) -> bool:
    """Other zip files have been unpacked by now."""
    return part.data[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class _Tab:
    cells: pl.DataFrame
    """The rows that are not empty, as text."""
    numbers: pl.Series
    """Their row numbers in the sheet."""

    @property
    def head(self) -> list[list[str]]:
        return [[cell or "" for cell in row] for row in self.cells.head(N_HEAD_ROWS).iter_rows()]


def read_workbook(part: Part, request: Request) -> Sheet | None:
    """Read the sheet that was asked for, or the only one that fits; None if all are empty."""
    fastexcel = import_extra("fastexcel", "excel", "Reading a workbook")
    damaged = f"{part.name} is a damaged workbook, or one locked with a password"
    if part.data[:2] == b"PK":
        _inspect(part, request, damaged)
    with blaming(damaged, fastexcel.FastExcelError):
        book = fastexcel.read_excel(part.data[:])
        names = book.sheet_names
        names = [choose("sheet", request.sheet, names, part.name)] if request.sheet else names
        loaded = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        shown = [each for each in loaded if each.visible == "visible"] or loaded
        tabs = {each.name: tab for each in shown if (tab := _tab(each)) is not None}
    if not tabs:
        return None
    title = choose("sheet", None, _fitting(tabs, request), part.name)
    tab, name = tabs[title], f"{part.name}, sheet {title!r}"
    layout = find_layout(tab.head, request, name)
    numbers = tab.numbers[layout.first_row :]
    frame = pl.DataFrame([_plain_dates(column) for column in tab.cells[layout.first_row :]])
    if frame.width < len(layout.header):
        raise InputError(f"{name} has only {counted(frame.width, 'column')}.")
    return under_header(
        Sheet(name, frame, lambda row: f"row {numbers[row]}"), layout.header, request
    )


def _tab(loaded: Any) -> _Tab | None:
    if not loaded.width or not loaded.height:
        return None
    cells = empty_as_null(stripped(loaded.to_polars().cast(pl.String)))
    filled = is_filled(cells)
    return _Tab(cells.filter(filled), filled.arg_true() + 1) if filled.any() else None


def _fitting(tabs: dict[str, _Tab], request: Request) -> list[str]:
    fitting = [name for name, tab in tabs.items() if known_header(tab.head, request) is not None]
    if request.wants_gold:  # A sheet of responses has an example and a label too.
        responses = replace(request, roles=LABELS_SYNONYMS)
        fitting = [n for n in fitting if known_header(tabs[n].head, responses) is None] or fitting
    return fitting or list(tabs)


def _plain_dates(column: pl.Series) -> pl.Series:
    """A workbook has no dates without a time, so midnight throughout means a date."""
    is_date = column.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$").all()
    return column.str.head(10) if is_date else column


def _inspect(part: Part, request: Request, damaged: str) -> None:
    """Look in the XML for what the reader would pass over in silence, or choke on."""
    archive = zipfile.ZipFile(io.BytesIO(part.data))
    for member in archive.namelist():
        xml = read_member(archive, member, damaged)  # Also proves the size that the zip declares.
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            continue
        _check_extent(xml, part.name)
        if errors := _ERROR_CELL.findall(xml):
            request.notes.append(
                f"Read as empty: {counted(len(errors), 'cell')} with an error such as "
                f"{errors[0].decode(errors='replace')}."
            )
        if b"<f>" in xml and (formula := _UNCOMPUTED_CELL.search(xml)):
            request.notes.append(
                f"Formulas with no saved result, as in {formula[1].decode()}, are read as empty; "
                "open the workbook and save it again."
            )
        if long := re.search(rb"<v>(-?[0-9]{16,}|[0-9.]+[Ee]\+?(1[5-9]|[2-9][0-9]))</v>", xml):
            request.notes.append(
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
        blaming(f"{name} cannot be written", xlsxwriter.exceptions.XlsxWriterException),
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
