"""CSV, TSV, CEKA's text files and their kin."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.files.limits import check_line_lengths
from crowdframe.io.files.sources import Part
from crowdframe.io.formats.csv.byte_scan import Survey, survey
from crowdframe.io.formats.csv.fast_path import read_regular
from crowdframe.io.formats.csv.records import BLANKS, Dialect, Record, records
from crowdframe.io.formats.raw_table import (
    PADDING,
    Sheet,
    empty_as_null,
    is_filled,
    named_width,
    stripped,
    under_header,
)
from crowdframe.io.options import Request, counted
from crowdframe.io.platforms import mturk
from crowdframe.io.shaping.header import (
    N_HEAD_ROWS,
    Layout,
    find_layout,
    is_comment,
    known_header,
    usual_width,
)
from crowdframe.tables.columns import GOLD_SYNONYMS, LABELS_SYNONYMS

CEKA_ROLES = {".response.txt": LABELS_SYNONYMS, ".gold.txt": GOLD_SYNONYMS}

_HEAD_BYTES = 1 << 18
_BATCH_ROWS = 50_000
_SEP_LINE = re.compile(r'\ufeff*(?:"?sep=([^\r\n"])"?[,;\t|]*(?:\r*\n|\r))?', re.IGNORECASE)
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})?")


def read_delimited(part: Part, request: Request, earlier: list[str]) -> Sheet | None:
    """Read UTF-8 text; None if it has no rows. ``earlier`` carries a header from part to part."""
    check_line_lengths(part.data, part.name)
    text = _head(part)
    preamble = _SEP_LINE.match(text)
    assert preamble is not None
    skipped, text = preamble[0], text[preamble.end() :]
    is_ceka = request.format == "ceka" or part.is_named(*CEKA_ROLES)
    dialect, head = _sniff(text, _dialects(part, text, preamble[1], is_ceka), request)
    if not head:
        next(records(text, dialect, part.name), None)  # A broken first row raises here.
        return None
    rows = _cells(head)
    _refuse_markup(rows[0][0], part.name)
    layout = find_layout(rows, request, part.name, earlier, ceka=is_ceka)
    earlier[:] = earlier if layout.header_row is None else layout.header
    end = head[layout.first_row - 1].end if layout.first_row else 0
    above = skipped + text[:end]
    body = _Body(part, len(above.encode()), len(re.findall(r"\r*\n|\r", above)) + 1, dialect)
    header = None if layout.header_row is None else head[layout.header_row]
    header_text = text[header.start : header.end] if header else ""
    sheet = body.read(layout, rows[layout.first_row :], header_text)
    return under_header(sheet, layout.header, request)


def _head(part: Part) -> str:
    """Decode the first lines, enough of them to hold a few rows however long."""
    size = _HEAD_BYTES
    while size < len(part.data):
        head = part.data[:size]
        if head.count(b"\n") > 3 or head.count(b"\r") > 3:
            return head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1].decode()
        size *= 4
    return str(part.data, "utf-8")


def _dialects(part: Part, text: str, declared: str | None, is_ceka: bool) -> list[Dialect]:
    """List the ways to split the file, the likeliest first."""
    if declared and declared.isascii():
        return [Dialect(declared)]
    if is_ceka:
        # CEKA has no quoting, but a spreadsheet may have quoted every cell.
        has_quotes = bool(re.match(r'"[^"\r\n]*"([ \t]+"[^"\r\n]*")+[ \t]*([\r\n]|\Z)', text))
        tabs, blanks = (Dialect(separator, True, has_quotes) for separator in ("\t", BLANKS))
        others = [Dialect(separator) for separator in ",;|"]
        return [tabs, blanks, *others] if "\t" in text else [*others, blanks]
    return [Dialect(s) for s in ("\t,;| " if part.is_named(".tsv", ".tab") else ",\t;| ")]


def _sniff(
    text: str, dialects: Sequence[Dialect], request: Request
) -> tuple[Dialect, list[Record]]:
    """Choose the dialect that shows a known header, or else the most even rows."""
    tried: list[tuple[tuple[bool, float, bool], Dialect, list[Record]]] = []
    for dialect in dialects:
        if dialect.separator not in text and dialect not in (dialects[0], dialects[-1]):
            continue
        head: list[Record] = []
        with contextlib.suppress(InputError):
            head.extend(itertools.islice(records(text, dialect, ""), N_HEAD_ROWS))
        rows = _cells(head)
        table = [cells for cells in rows if not is_comment(cells)]
        width = usual_width(table)
        is_whole = width == len(request.roles)
        # Spaces split any title into words, so they have to win on evenness.
        if dialect.separator != BLANKS and known_header(rows, request) is not None:
            return dialect, head
        n_even = sum(named_width(cells) <= width <= len(cells) for cells in table)
        share = n_even / len(table) if table and width > 1 else 0
        if dialect.is_ceka and dialect.separator == "\t" and is_whole and share == 1:
            return dialect, head
        # Without a sign of anything else, one column of phrases is not several of words.
        is_plausible = share > 0.5 and (dialect.separator != BLANKS or dialect.is_ceka or is_whole)
        tried.append(((is_plausible, share, is_whole), dialect, head))
    return max(tried, key=lambda attempt: attempt[0])[1:]


def _cells(head: Sequence[Record]) -> list[list[str]]:
    return [[cell.strip(PADDING) for cell in record.cells] for record in head]


def _refuse_markup(first_cell: str, name: str) -> None:
    if re.match(r"<(!doctype|html|\?xml|table)", first_cell, re.IGNORECASE):
        raise InputError(f"{name} is a web page or XML, not a table. Export it again as CSV.")


class _Body:
    """The rows below the header, from byte ``start``, which is on ``line``."""

    def __init__(self, part: Part, start: int, line: int, dialect: Dialect) -> None:
        self.part, self.start, self.line, self.dialect = part, start, line, dialect

    def read(self, layout: Layout, sample: Sequence[Sequence[str]], header_text: str) -> Sheet:
        frame, found = self._read_quickly(layout, sample)
        may_be_padded = frame is None or found.may_be_padded
        if may_be_padded and found.n_quotes and self._quotes_keep_padding(header_text):
            self.dialect = replace(self.dialect, keeps_padding=True)
        frame = self._read_slowly(layout) if frame is None else frame
        if may_be_padded and found.n_quotes and (end := re.search(r"\r\n?$", header_text)):
            frame = frame.with_columns(pl.col(pl.String).str.replace_all(end[0], "\n"))
        if may_be_padded and not self.dialect.keeps_padding:
            frame = stripped(frame)
        if may_be_padded or found.n_quotes:
            frame = empty_as_null(frame)
        if all(column.has_nulls() for column in frame):
            frame = frame.filter(is_filled(frame))
        is_plain = found.is_ascii and not (found.has_capitals or self.dialect.keeps_padding)
        return Sheet(
            self.part.name, frame, self._place, is_ascii=found.is_ascii, has_one_spelling=is_plain
        )

    def _read_quickly(
        self, layout: Layout, sample: Sequence[Sequence[str]]
    ) -> tuple[pl.DataFrame | None, Survey]:
        width = len(layout.header)
        if not sample or len(sample[0]) < width:
            return None, survey(self.part.data, self.start, self.dialect.separator)
        integers = [
            all(_INTEGER.fullmatch(cells[position]) for cells in sample if position < len(cells))
            for position in range(len(sample[0]))
        ]
        frame, found = read_regular(self.part, self.start, self.dialect, integers)
        is_even = frame is not None and not any(c.count() for c in frame.get_columns()[width:])
        return frame if is_even else None, found

    def _records(self) -> Iterator[Record]:
        text = str(self.part.data[self.start :], "utf-8")
        return records(text, self.dialect, self.part.name, self.line)

    def _place(self, row: int) -> str:
        return f"line {next(itertools.islice(self._records(), row, None)).line}"

    def _read_slowly(self, layout: Layout) -> pl.DataFrame:
        schema = {str(position): pl.String for position in range(len(layout.header))}
        rows = self._even_rows(layout)
        batches = [pl.DataFrame(schema=schema)]
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            batches.append(pl.DataFrame(batch, schema, orient="row"))
        return pl.concat(batches)

    def _even_rows(self, layout: Layout) -> Iterator[list[str]]:
        width, n_named = len(layout.header), named_width(layout.header)
        least = n_named - mturk.n_unfilled(layout.header[:n_named])
        for line, _, _, cells in self._records():
            if len(cells) == width:
                yield cells
            elif len(cells) >= least and named_width(cells) <= n_named:
                yield cells[:width] + [""] * (width - len(cells))
            else:
                advice = (
                    f"Put quotes around a value that holds {self.dialect.separator!r}."
                    if len(cells) > n_named and self.dialect.has_quotes
                    else "Mend or remove that line."
                )
                raise InputError(
                    f"{self.part.name}, line {line}, has {counted(len(cells), 'cell')} "
                    f"({listing(cells, 6)}) for the {counted(n_named, 'column')} "
                    f"{listing(layout.header[:n_named], 6)}. {advice}"
                )

    def _quotes_keep_padding(self, header_text: str) -> bool:
        """Padding is meant if the file quotes only where needed and pads nothing outside quotes."""
        if not self.dialect.has_quotes or header_text.lstrip()[:1] in ("", '"'):
            return False
        separator = re.escape(self.dialect.separator)
        blank = "[" + re.sub(f"[\r\n{separator}]", "", PADDING) + "]"
        edge = rf"[{separator}\r\n]"
        text = f"\n{header_text}{str(self.part.data[self.start :], 'utf-8')}\n"
        return not re.search(rf"{edge}{blank}|{blank}{edge}", re.sub(r'"[^"]*"', "_", text))
