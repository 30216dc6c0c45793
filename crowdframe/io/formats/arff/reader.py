"""Reading ARFF and ARFFX."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from crowdframe._checks import checks_options
from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.files.charset import as_utf8, text_of
from crowdframe.io.files.limits import check_line_lengths
from crowdframe.io.files.sources import Source, only_part, source_name
from crowdframe.io.formats.arff import dates
from crowdframe.io.formats.arff.syntax import ArffSyntaxError, Attribute, Syntax
from crowdframe.io.formats.raw_table import PADDING
from crowdframe.io.options import Request, blaming, checked_request, counted
from crowdframe.io.shaping.types import as_classes, as_file_ids

_KEYWORD = re.compile(r"@([A-Za-z_-]*)(.*)")
_ID_MAP = re.compile(r"@id-map[ \t]*(%.*)?", re.IGNORECASE)
_BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Arff:
    features: pl.DataFrame
    gold: pl.DataFrame | None
    classes: Sequence[str]
    """As the class attribute declares them, in order."""


@checks_options
def read_arff(
    path: Source, *, class_column: str | None = None, encoding: str | None = None
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Read an ARFF or ARFFX file as features and gold.

    The examples' ids are those under ``@ID-MAP``, or else count from 0. The class column, the last
    unless named, is never among the features. It gives gold for the examples where it is not
    missing; if it is numeric, or missing throughout, the gold is None.

    Examples
    --------
    >>> import io
    >>> text = "@relation r\\n@attribute size real\\n@attribute y {keep,toss}\\n@data\\n2.5,toss"
    >>> features, gold = read_arff(io.StringIO(text))
    >>> features.rows(), gold.rows()
    ([(0, 2.5)], [(0, 'toss')])
    """
    request = checked_request({}, {"label": class_column}, encoding=encoding)
    arff = load_arff(path, request)
    request.tell(source_name(path))
    return arff.features, arff.gold


def load_arff(source: Source, request: Request) -> Arff:
    """Read a file; the class column is the one that ``request`` chooses as the label."""
    part = only_part(source)
    with blaming(f"{part.name} cannot be read"):
        part = as_utf8(part, request)
        check_line_lengths(part.data, part.name)
        file = _File(part.name, text_of(part), request.notes)
        try:
            attributes = file.attributes()
            position = _class_position(attributes, request.chosen.get("label"), part.name)
            cells = file.cells(attributes)
            columns = [
                file.typed(c, a).alias(a.name) for c, a in zip(cells, attributes, strict=True)
            ]
        except ArffSyntaxError as error:
            raise InputError(f"{part.name}, line {file.line}: {error}.") from None
        ids = file.ids(cells.height)
    labels, declared = columns.pop(position), attributes[position]
    gold = None
    if labels.dtype == pl.String and labels.null_count() < len(labels):
        # Typed with the declared values, so that the type does not hang on which of them occur.
        typed = as_classes(
            pl.concat([labels.alias(""), pl.Series(declared.values, dtype=pl.String)])
        )
        gold = pl.DataFrame({"example": ids, "label": typed[: len(labels)]}).drop_nulls()
    features = pl.DataFrame([ids, *_clear_of_id(columns, request.notes)])
    return Arff(features, gold, declared.values)


def _class_position(attributes: Sequence[Attribute], wanted: str | None, name: str) -> int:
    names = [attribute.name for attribute in attributes]
    if wanted is not None and wanted not in names:
        raise InputError(f"{name} has no attribute {wanted!r}; it has {listing(names, 40)}.")
    return len(names) - 1 if wanted is None else names.index(wanted)


def unused_name(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _clear_of_id(columns: Sequence[pl.Series], notes: list[str]) -> Iterator[pl.Series]:
    for column in columns:
        if column.name == "example":
            column = column.alias(unused_name("example", [each.name for each in columns]))
            notes.append(
                f"The attribute 'example' is now {column.name!r}, to make way for the ids."
            )
        yield column


class _File:
    """A file's sections, to be read in order. ``line`` is the one in hand, for messages."""

    def __init__(self, name: str, text: str, notes: list[str]) -> None:
        self.name, self.notes, self.line = name, notes, 1
        self._syntax = Syntax(text)
        self._lines = self._filled(re.split(r"\r\n|\n|\r", text))
        self._row_lines: list[int] = []
        self._has_ids = False

    def _filled(self, lines: Sequence[str]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if line := line.strip(PADDING):
                self.line = number
                yield line

    def attributes(self) -> list[Attribute]:
        found: dict[str, Attribute] = {}
        for line in self._lines:
            if line.startswith(("%", "```")):
                continue
            keyword = _KEYWORD.fullmatch(line)
            if keyword is None or keyword[1].lower() not in ("relation", "attribute", "data"):
                raise ArffSyntaxError(f"expected @relation, @attribute or @data, not {line[:40]!r}")
            if keyword[1].lower() == "data":
                if not found or keyword[2].strip()[:1] not in ("", "%"):
                    raise ArffSyntaxError("@data must stand alone on its line, after @attribute")
                return list(found.values())
            if keyword[1].lower() == "attribute":
                attribute = self._syntax.attribute(self._whole(keyword[2]))
                if attribute.name in found:
                    raise ArffSyntaxError(f"the attribute {attribute.name!r} is declared twice")
                dates.strptime_format(attribute.date_pattern)
                found[attribute.name] = attribute
        raise ArffSyntaxError("the file ends before @data; it is cut short, or not ARFF")

    def _whole(self, declaration: str) -> str:
        """Join a list of values that runs over several lines."""
        pieces = [declaration]
        if "{" in declaration and "}" not in declaration and declaration.endswith((",", "{")):
            for line in self._lines:
                if not line.startswith("%"):
                    pieces.append(line)
                if "}" in pieces[-1] or line.startswith("@"):
                    break
        return " ".join(pieces)

    def cells(self, attributes: Sequence[Attribute]) -> pl.DataFrame:
        """Split the rows. liac-arff is told that all is text, as it would round integers."""
        import arff

        schema = {f"a{position}": pl.String for position in range(len(attributes))}
        header = ["@relation r", *(f"@attribute {name} string" for name in schema), "@data"]
        lines = itertools.chain(header, self._rows(attributes))
        rows = iter(arff.load(lines, return_type=arff.DENSE_GEN)["data"])
        batches = [pl.DataFrame(schema=schema)]
        try:
            while batch := list(itertools.islice(rows, _BATCH_CELLS // len(schema) + 1)):
                batches.append(pl.DataFrame(batch, schema, orient="row"))
        except (arff.ArffException, csv.Error) as error:
            raise ArffSyntaxError("the row cannot be split into values") from error
        if self._syntax.doubtful:
            self.notes.append(
                f"Kept the backslash in {self._syntax.doubtful[:40]!r}, as nothing else in the "
                "file is escaped."
            )
        return pl.concat(batches)

    def _rows(self, attributes: Sequence[Attribute]) -> Iterator[str]:
        n_weights = 0
        for line in self._lines:
            if line[0] == "@" and _ID_MAP.fullmatch(line):
                self._has_ids = True
                break
            row, has_weight = (None, False) if line == "```" else self._syntax.row(line, attributes)
            n_weights += has_weight
            if row is not None:
                self._row_lines.append(self.line)
                yield row
        if n_weights:
            self.notes.append(f"Ignored the weights of {counted(n_weights, 'row')}.")

    def typed(self, cells: pl.Series, attribute: Attribute) -> pl.Series:
        """Give a column its declared type."""
        if attribute.kind == "string":
            return cells
        if attribute.kind == "nominal":
            column, fits = cells, cells.is_in(attribute.values)
            expected = f"one of {listing(attribute.values)}"
        elif attribute.kind == "date":
            column = dates.as_dates(cells, attribute.date_pattern)
            fits, expected = column.is_not_null(), f"a date like {attribute.date_pattern}"
        else:
            column = _numbers(cells, attribute.kind)
            fits, expected = column.is_not_null(), "a number"
        if len(bad := (cells.is_not_null() & ~fits).arg_true()):
            self.line = self._row_lines[bad[0]]
            raise ArffSyntaxError(
                f"the attribute {attribute.name!r} holds {listing([cells[bad[0]]])}, which is not "
                f"{expected}"
            )
        return column.fill_nan(None) if column.dtype.is_float() else column

    def ids(self, n_rows: int) -> pl.Series:
        if not self._has_ids:
            return pl.int_range(n_rows, eager=True).alias("example")
        start, lines = self.line, list(self._lines)
        if len(lines) != n_rows:  # An id may start with %, so comments go only if they are over.
            lines = [line for line in lines if not line.startswith(("%", "```"))]
        ids = as_file_ids(pl.Series("example", lines, pl.String))
        if len(ids) != n_rows:
            raise InputError(
                f"{self.name}, line {start}: @ID-MAP lists {counted(len(ids), 'id')} for "
                f"{counted(n_rows, 'row')}. Give one id a row, in the rows' order."
            )
        if len(twice := ids.filter(ids.is_duplicated())):
            raise InputError(
                f"{self.name}, line {start}: @ID-MAP lists {twice[0]!r} twice; ids must differ."
            )
        return ids


def _numbers(cells: pl.Series, kind: str) -> pl.Series:
    """WEKA lets an integer attribute hold fractions, so it gives integers only if it has none."""
    integers = cells.cast(pl.Int64, strict=False)
    if kind == "integer" and integers.null_count() == cells.null_count():
        return integers
    return cells.cast(pl.Float64, strict=False)
