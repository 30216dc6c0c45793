"""The steps of reading: parse each file, find the columns, join, type and check."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from crowdframe.errors import InputError
from crowdframe.io.files.charset import decode
from crowdframe.io.files.file import File
from crowdframe.io.files.sources import Source, read_files, source_name
from crowdframe.io.formats.ceka import CEKA_ROLES
from crowdframe.io.formats.csv.reader import read_delimited
from crowdframe.io.formats.excel import is_workbook, read_workbook
from crowdframe.io.formats.json import Document, is_json, read_json
from crowdframe.io.formats.json_table import json_table
from crowdframe.io.formats.parquet import is_parquet, read_parquet
from crowdframe.io.formats.raw_table import RawTable, with_nulls
from crowdframe.io.messages import as_input_error
from crowdframe.io.options import ReadOptions
from crowdframe.io.platforms import Export, mturk, platform_of, table_platform
from crowdframe.io.shaping.checks import check_duplicates
from crowdframe.io.shaping.finish import one_label_per_example, typed_table
from crowdframe.io.shaping.header import HeaderFinder
from crowdframe.io.shaping.long import long_table
from crowdframe.io.shaping.wide import wide_table


def load(source: Source, options: ReadOptions) -> pl.DataFrame:
    """Read a table. Anything to warn about is added to ``options.notes``."""
    name = source_name(source)
    with as_input_error(f"{name} cannot be read"):
        export, raw_tables = Export(name, options), []
        for content in _contents(source, options):
            if platform := platform_of(content, options):
                export.add(platform, content)
            else:
                raw_tables.append(_with_roles(content, options))
        if options.workflow is not None and export.platform != "zooniverse":
            raise InputError(f"workflow is for Zooniverse exports, and {name} is not one.")
        if export.platform and raw_tables:
            raise InputError(
                f"{name} mixes an export of {export.platform} with {raw_tables[0].name}, which is "
                "not one. Read them apart."
            )
        raw_tables = [export.raw_table()] if export.platform else raw_tables
        table = typed_table(raw_tables, options)
        if options.wants_gold:
            table = one_label_per_example(table, raw_tables, options)
        elif options.roles and not export.platform:
            check_duplicates(table, options.by, options.notes)
    return table


def header_finder(options: ReadOptions) -> HeaderFinder:
    """Make a header finder that also knows the headers of the platforms."""
    return HeaderFinder(options, lambda cells: bool(table_platform(cells)), mturk.n_unfilled)


def _contents(source: Source, options: ReadOptions) -> Iterator[RawTable | Document]:
    """Parse each file of a source."""
    headers = header_finder(options)
    empty: list[File] = []
    n_files = 0
    for file in read_files(source, options.notes):
        n_files += 1
        content = _parsed(file, options, headers)
        if content is None:
            empty.append(file)
            options.notes.append(f"{file.file_name} is empty.")
        else:
            yield content
    if len(empty) == n_files:
        # These formats have no header, so an empty file is how they hold an empty table.
        if not (options.roles and empty[0].is_named(*CEKA_ROLES, ".json", ".jsonl", ".ndjson")):
            raise InputError(f"{source_name(source)} is empty. Check the export that made it.")
        columns = dict.fromkeys([*options.roles, *options.by], pl.String)
        yield RawTable(empty[0].name, pl.DataFrame(schema=columns), str)


def _parsed(file: File, options: ReadOptions, headers: HeaderFinder) -> RawTable | Document | None:
    if is_workbook(file):
        return read_workbook(file, options, header_finder(options))
    if options.sheet is not None:
        raise InputError(f"sheet is for workbooks, and {file.name} is not one.")
    if is_parquet(file):
        return read_parquet(file)
    if file.is_named(".arff", ".arffx"):
        raise InputError(f"{file.name} is an ARFF file. Read it with cf.read_arff.")
    file = decode(file, options.encoding, options.notes)
    if options.format != "ceka" and is_json(file):
        document = read_json(file)
        return document if document.records else None
    return read_delimited(file, options, headers)


def _with_roles(content: RawTable | Document, options: ReadOptions) -> RawTable:
    raw = json_table(content) if isinstance(content, Document) else content
    if not options.roles:
        return replace(raw, frame=with_nulls(raw.frame, options.null_values))
    return (wide_table if options.format == "wide" else long_table)(raw, options)
