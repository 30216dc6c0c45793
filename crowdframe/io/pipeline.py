"""The steps of reading: parse each part, find the columns, join, type and check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from crowdframe.errors import InputError
from crowdframe.io.files.charset import as_utf8
from crowdframe.io.files.sources import Part, Source, parts, source_name
from crowdframe.io.formats.csv.reader import CEKA_ROLES, read_delimited
from crowdframe.io.formats.excel import is_workbook, read_workbook
from crowdframe.io.formats.json import Document, is_json, read_json
from crowdframe.io.formats.json_table import json_sheet
from crowdframe.io.formats.raw_table import Sheet, with_nulls
from crowdframe.io.options import Request, blaming, option
from crowdframe.io.platforms import Export, platform_of
from crowdframe.io.shaping import checks as slips
from crowdframe.io.shaping.long import long_table
from crowdframe.io.shaping.types import (
    as_classes,
    as_file_ids,
    as_integers,
    as_measures,
    distinct_labels,
)
from crowdframe.io.shaping.wide import wide_table

_CLASS_COLUMNS = ("label", "true_label", "original")
_ID_COLUMNS = ("worker", "example", "worker_a", "worker_b", "question")


def load(source: Source, request: Request) -> pl.DataFrame:
    """Read a table, leaving what there is to tell in the request's notes."""
    name = source_name(source)
    with blaming(f"{name} cannot be read"):
        export, sheets = Export(name, request), []
        for content in _contents(source, request):
            if platform := platform_of(content, request):
                export.add(platform, content)
            else:
                sheets.append(_with_roles(content, request))
        if request.workflow is not None and export.platform != "zooniverse":
            raise InputError(f"workflow is for Zooniverse exports, and {name} is not one.")
        if export.platform and sheets:
            raise InputError(
                f"{name} mixes an export of {export.platform} with {sheets[0].name}, which is "
                "not one. Read them apart."
            )
        sheets = [export.sheet()] if export.platform else sheets
        table = _tidied(sheets, request)
        if request.wants_gold:
            table = _one_label_each(table, sheets, request)
        elif request.roles and not export.platform:
            slips.check_repeats(table, request.by, request.notes)
    return table


def _contents(source: Source, request: Request) -> Iterator[Sheet | Document]:
    """Parse each part of a source."""
    header: list[str] = []
    empty: list[Part] = []
    n_parts = 0
    for part in parts(source, request.notes):
        n_parts += 1
        content = _parsed(part, request, header)
        if content is None:
            empty.append(part)
            request.notes.append(f"{part.file_name} is empty.")
        else:
            yield content
    if len(empty) == n_parts:
        # These formats have no header, so an empty file is how they hold an empty table.
        if not (request.roles and empty[0].is_named(*CEKA_ROLES, ".json", ".jsonl", ".ndjson")):
            raise InputError(f"{source_name(source)} is empty. Check the export that made it.")
        columns = dict.fromkeys([*request.roles, *request.by], pl.String)
        yield Sheet(empty[0].name, pl.DataFrame(schema=columns), str)


def _parsed(part: Part, request: Request, header: list[str]) -> Sheet | Document | None:
    if is_workbook(part):
        return read_workbook(part, request)
    if request.sheet is not None:
        raise InputError(f"sheet is for workbooks, and {part.name} is not one.")
    if part.data[:4] == b"PAR1" and (part.data[-4:] == b"PAR1" or part.is_named(".parquet")):
        with blaming(f"{part.name} is a damaged Parquet file", OSError):
            frame = pl.read_parquet(part.path or part.data[:], glob=False, hive_partitioning=False)
        return Sheet(part.name, frame, lambda row: f"row {row} (counting from 0)", is_typed=True)
    if part.is_named(".arff", ".arffx"):
        raise InputError(f"{part.name} is an ARFF file. Read it with cf.read_arff.")
    part = as_utf8(part, request)
    if request.format != "ceka" and is_json(part):
        document = read_json(part)
        return document if document.records else None
    return read_delimited(part, request, header)


def _with_roles(content: Sheet | Document, request: Request) -> Sheet:
    sheet = json_sheet(content) if isinstance(content, Document) else content
    if not request.roles:
        return replace(sheet, frame=with_nulls(sheet.frame, request.null_values))
    return (wide_table if request.format == "wide" else long_table)(sheet, request)


def _tidied(sheets: Sequence[Sheet], request: Request) -> pl.DataFrame:
    """Join the parts, give each column its type, and look for slips among the ids and labels."""
    is_typed = all(sheet.is_typed for sheet in sheets)
    has_one_spelling = len(sheets) == 1 and sheets[0].has_one_spelling
    is_ascii = all(sheet.is_ascii for sheet in sheets)

    def tidied(column: pl.Series) -> pl.Series:
        is_class, is_id = column.name in _CLASS_COLUMNS, column.name in _ID_COLUMNS
        if request.fold_case and (is_class or is_id) and column.name != "question":
            column = _folded(column)
        if is_class:
            return _tidied_classes(column, is_typed, request.notes)
        if not is_typed and is_id:
            column = as_file_ids(column, is_ascii=is_ascii)
        elif not is_typed:
            typed = as_integers if request.roles else as_measures
            column = typed(column.alias("")).alias(column.name)
        if column.name in request.roles:
            slips.check_ids(column, request.notes)
            if not has_one_spelling:
                slips.check_spellings(column, request.notes)
        return column

    return pl.DataFrame([tidied(column) for column in _joined([sheet.frame for sheet in sheets])])


def _tidied_classes(column: pl.Series, is_typed: bool, notes: list[str]) -> pl.Series:
    if column.dtype != pl.String:
        return column
    distinct = distinct_labels(column)
    if not is_typed:
        column, distinct = as_classes(column, distinct), as_classes(distinct).unique()
    slips.check_spellings(column, notes, distinct)
    return column


def _joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    types: dict[str, set[pl.DataType]] = {}
    for column in (c for frame in frames for c in frame if c.null_count() < len(c)):
        types.setdefault(column.name, set()).add(column.dtype)

    def fitted(column: pl.Series) -> pl.Series:
        found = types.get(column.name, {column.dtype})
        if column.null_count() == len(column):
            return pl.Series(
                column.name, [None] * len(column), pl.Null if column.name in types else None
            )
        is_mixed = len(found) > 1 and not all(dtype.is_numeric() for dtype in found)
        return column.cast(pl.String) if is_mixed else column

    fitting = [pl.DataFrame([fitted(column) for column in frame]) for frame in frames]
    joined = pl.concat(fitting, how="diagonal_relaxed")
    return joined.with_columns(pl.col(pl.Null).cast(pl.String))


def _folded(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String).str.to_lowercase()
    return column


def _one_label_each(gold: pl.DataFrame, sheets: Sequence[Sheet], request: Request) -> pl.DataFrame:
    """Merge the rows that repeat an example's label; rows that differ are an error."""
    key = pl.struct(pl.selectors.by_name("example", *request.by))
    if not gold.select(key.is_duplicated().any()).item():
        return gold
    known = pl.col("label").drop_nulls().first().over(key)
    rows = gold.select(known=known, clashes=pl.col("label") != known)
    if rows["clashes"].any():
        row = place = rows["clashes"].arg_true()[0]
        for sheet in sheets:
            if place < sheet.frame.height:
                break
            place -= sheet.frame.height
        raise InputError(
            f"{sheet.where(place)}, gives the example {gold['example'][row]!r} a second label, "
            f"{gold['label'][row]!r} after {rows['known'][row]!r}. Gold has one row an example; "
            f"for several questions in one file, pass {option('by')} or {option('question')}."
        )
    return gold.with_columns(label=rows["known"]).filter(key.is_first_distinct())
