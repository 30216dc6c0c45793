"""Finding the header among a file's first rows, or finding that there is none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import named_width, numbered
from crowdframe.io.options import Request, counted, option
from crowdframe.io.platforms import table_platform
from crowdframe.tables.columns import (
    EXAMPLE_NAMES,
    GOLD_SYNONYMS,
    LABELS_SYNONYMS,
    candidates,
    plain_name,
    spelled_like,
)

Rows: TypeAlias = Sequence[Sequence[str]]
"""A file's first rows, without the empty ones and with the padding off their cells."""

N_HEAD_ROWS = 200
_USUAL_NAMES = {*EXAMPLE_NAMES, *LABELS_SYNONYMS["worker"], *GOLD_SYNONYMS["label"]}
_RULE = re.compile(r":?-{3,}:?")
_UNIT = re.compile(r"[-–]|\(.*\)|\[.*\]")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class Layout:
    """The columns' names, and which row is the first of the data."""

    header: Sequence[str]
    first_row: int
    header_row: int | None = None


def known_header(rows: Rows, request: Request) -> int | None:
    """Find the first row that names all that was asked for."""
    if request.header is False or not request.roles:
        return None
    is_header = _names_wide_sheet if request.format == "wide" else _names_all_roles
    least = usual_width(rows) // 2 + 1 if request.format == "wide" else 2
    for index, cells in enumerate(rows):
        if _n_filled(cells) >= least and is_header(cells, request):
            return index
    return None


def usual_width(rows: Rows) -> int:
    """Give the commonest number of cells in a row, not counting columns that are always empty."""
    counts = Counter(len(cells) for cells in rows if len(cells) > 1)
    width = max(counts, key=lambda width: (counts[width], width), default=1)
    return max((named_width(cells) for cells in rows if len(cells) == width), default=width)


def find_layout(
    rows: Rows, request: Request, name: str, earlier: Sequence[str] = (), *, ceka: bool = False
) -> Layout:
    """Decide on the header. ``earlier`` is that of the part before, for a file that was split."""
    if (index := known_header(rows, request)) is not None:
        _check_titles(rows, index, request, name)
        return _headed(rows, index, request)
    width = usual_width(rows)
    if ceka and request.roles and not request.header:
        return _headerless(rows, len(request.roles), request, ceka=True)
    index = next((i for i, cells in enumerate(rows) if _spans(cells, width)), 0)
    if request.header is False:
        return _headerless(rows, max(width, len(request.roles)), request)
    if request.header is None and request.roles and _is_data(rows[index], rows[index + 1 :]):
        if earlier and named_width(earlier) == width:
            return Layout(earlier, 0)
        numbers = {numbered(position) for position in range(width)}
        if request.format != "wide" and numbers.issuperset(request.chosen.values()):
            if width == len(request.roles) or len(request.chosen) == len(request.roles):
                return _headerless(rows, width, request)
            raise InputError(
                f"{name} seems to have no header, and has {counted(width, 'column')} where "
                f"{', '.join(request.roles)} are needed: it starts with {listing(rows[index])}. "
                f"Add a header, or name the columns by number, as in "
                f"{option('label', numbered(width - 1))}. For a sheet with a column a worker, "
                f"pass {option('format', 'wide')}."
            )
    if request.format == "wide" or not request.roles:
        _check_titles(rows, index, request, name)
    return _headed(rows, index, request)


def _spans(cells: Sequence[str], width: int) -> bool:
    """Whether a row is as wide as the table, unlike a title.

    One cell may be empty: a wide sheet's corner, pandas' index, or that above a stray remark.
    """
    is_long = named_width(cells) >= width or _n_filled(cells) > 2
    return is_long and _n_filled(cells) >= width - 1 and not is_comment(cells)


def _headed(rows: Rows, index: int, request: Request) -> Layout:
    """Start below the header, and below a rule or a row of units that belongs to it."""
    second = [cell for cell in rows[index + 1] if cell] if len(rows) > index + 2 else []
    if len(second) == _n_filled(rows[index]) and all(map(_RULE.fullmatch, second)):
        return Layout(rows[index], index + 2, index)
    if second and all(map(_UNIT.fullmatch, second)):
        columns = [_column(rows[index + 2 :], position) for position in range(len(rows[index]))]
        if any(len(column) > 2 and all(map(_NUMBER.fullmatch, column)) for column in columns):
            request.notes.append(f"Left out {listing(second)} below the header, as units.")
            return Layout(rows[index], index + 2, index)
    return Layout(rows[index], index + 1, index)


def is_comment(cells: Sequence[str]) -> bool:
    return re.match(r"(#|%|//) .", cells[0]) is not None or (
        cells[0] in ("#", "%", "//") and any(cell.endswith(":") for cell in cells)
    )


def _n_filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _names_all_roles(cells: Sequence[str], request: Request) -> bool:
    return table_platform(cells) is not None or all(
        spelled_like(request.chosen[role], cells)
        if role in request.chosen
        else candidates(cells, role, request.roles)
        for role in request.roles
    )


def _names_wide_sheet(cells: Sequence[str], request: Request) -> bool:
    named = [*request.chosen.values(), *(request.workers or ())[:1]]
    if named:
        return all(spelled_like(name, cells) for name in named)
    return any(plain_name(cell) in EXAMPLE_NAMES for cell in cells)


def _check_titles(rows: Rows, index: int, request: Request, name: str) -> None:
    """Rows above the header are titles, unless they look like the data."""
    header, below = rows[index], rows[index + 1 :]
    lost = [
        cells
        for cells in rows[:index]
        if len(cells) == len(header) and _n_filled(cells) > 1 and _n_recurring(cells, below) > 0
    ]
    if lost:
        raise InputError(
            f"{name} has {counted(len(lost), 'row')} of data above its header, such as "
            f"{listing(lost[0])}, as happens when a sheet is sorted. Move the header to the top."
        )


def _column(rows: Rows, position: int) -> list[str]:
    return [cells[position] for cells in rows if len(cells) > position and cells[position]]


def _n_recurring(cells: Sequence[str], below: Rows) -> int:
    return sum(cell in _column(below, position) for position, cell in enumerate(cells))


def _is_data(cells: Sequence[str], below: Rows) -> bool:
    """Judge whether a row is like those below it. In doubt it is a header, which fails aloud."""
    n_alike = n_unlike = 0
    for position, cell in enumerate(cells):
        column = _column(below, position)
        if cell in column:
            n_alike += 1
        elif plain_name(cell) in _USUAL_NAMES or (not cell and position == 0):
            return False
        elif re.search(r"\d", cell) and (not column or _shape(cell) in map(_shape, column)):
            n_alike += 1
        elif cell and column and all(map(_NUMBER.fullmatch, column)):
            n_unlike += 1
    # A wide sheet may number its workers as it does its classes; only its corner tells.
    corner = _column(below, 0)
    is_corner = not re.search(r"\d", cells[0]) and len(set(corner)) == len(corner) > 1
    if is_corner and len(set(cells)) == len(cells) > 2 and all(re.search(r"\d", c) for c in corner):
        return False
    numbers_columns = list(cells) == [str(position) for position in range(len(cells))]
    if numbers_columns and not all(
        _NUMBER.fullmatch(cell) for row in below for cell in row if cell
    ):
        return False
    return n_alike > n_unlike


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _headerless(rows: Rows, width: int, request: Request, *, ceka: bool = False) -> Layout:
    first_row = 0
    while first_row < len(rows) - 1 and _is_title(rows[first_row], rows[first_row + 1 :], ceka):
        first_row += 1
    titles = [" ".join(filter(None, cells)) for cells in rows[:first_row]]
    if titles:
        request.notes.append(f"Left out, as a title: {listing(titles, 3)}.")
    names = [numbered(position) for position in range(width)]
    free = [position for position, name in enumerate(names) if name not in request.chosen.values()]
    roles = [role for role in request.roles if role not in request.chosen]
    if request.format != "wide":
        for position, role in zip(free, roles, strict=False):
            names[position] = role
    return Layout(names, first_row)


def _is_title(cells: Sequence[str], below: Rows, ceka: bool) -> bool:
    if not any(_n_filled(row) > 1 for row in below):
        return False
    if is_comment(cells) and not is_comment(below[-1]):
        return True
    if _n_recurring(cells, below):
        return False
    if _n_filled(cells) == 1 or cells[0].startswith(("#", "%", "//")):
        return len(cells) != usual_width(below) or _n_filled(cells) == 1
    if not ceka or len(below) < 3:
        return False
    # A header that is only partly known, or words above a file of nothing but numbers.
    return sum(plain_name(cell) in _USUAL_NAMES for cell in cells) > 1 or (
        not any(map(_NUMBER.fullmatch, cells))
        and all(_NUMBER.fullmatch(cell) for row in below[len(below) // 2 :] for cell in row if cell)
    )
