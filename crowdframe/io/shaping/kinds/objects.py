"""Spans and boxes: one row per marked object, or one row of nulls for nothing marked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import polars as pl

from crowdframe._messages import counted, listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import RawTable, as_text
from crowdframe.io.layouts import BOXES, CORNERS, OBJECT_CLASS, SPAN
from crowdframe.io.options import ReadOptions
from crowdframe.io.shaping.kinds.cells import structure_in
from crowdframe.io.shaping.kinds.numbers import numbers
from crowdframe.tables.columns import Synonyms, candidates

_UNNAMED = {"spans": "span", "boxes": "object"}
_EXAMPLES = {
    "spans": '[{"start": 0, "end": 4, "label": "PER"}]',
    "boxes": '[{"x_min": 0, "y_min": 0, "x_max": 4, "y_max": 3, "label": "cat"}]',
}
_SHAPES: dict[str, Sequence[Synonyms]] = {"spans": [SPAN], "boxes": BOXES}


def parse(raw: RawTable, options: ReadOptions) -> RawTable:
    kind, roles = options.kind, raw.roles or raw.frame.columns
    shape = next((list(each) for each in _SHAPES[kind] if each.keys() <= set(roles)), None)
    if shape is None:
        raw, shape = _from_lists(raw, kind)
    if shape == ["bbox"]:
        raw, shape = _from_four_numbers(raw, options.notes)
    raw = raw.with_columns(*(numbers(raw, name, name) for name in shape))
    is_marked = _check_whole(raw, shape)
    raw = _as_span(raw) if kind == "spans" else _as_corners(raw, shape)
    if "label" not in raw.frame.columns:
        raw = raw.with_columns(
            pl.repeat(_UNNAMED[kind], raw.frame.height, eager=True).alias("label")
        )
    elif len(stray := raw.frame["label"].filter(~is_marked).drop_nulls()):
        options.notes.append(
            f"Read {counted(len(stray), 'row')} with a label but no position, such as "
            f"{listing([stray[0]])}, as nothing marked."
        )
    label = raw.frame["label"]
    label = as_text(label) if label.dtype.is_nested() else label
    raw = raw.with_columns(label.zip_with(is_marked, label.clear(1)))
    return raw.leading("worker", "example", *(SPAN if kind == "spans" else CORNERS), "label")


def _check_whole(raw: RawTable, shape: Sequence[str]) -> pl.Series:
    """Flag the rows that mark an object; raise if one has only part of its position."""
    n_given = raw.frame.select(pl.sum_horizontal(pl.col(shape).is_not_null())).to_series()
    _refuse(raw, n_given.is_between(1, len(shape) - 1), shape, "lacks a part of its position")
    return n_given > 0


def _refuse(raw: RawTable, is_bad: pl.Series, shape: Sequence[str], problem: str) -> None:
    if is_bad.any():
        row = is_bad.arg_true()[0]
        values = ((name, raw.frame[name][row]) for name in shape)
        shown = ", ".join(f"{name} {'empty' if v is None else f'{v:.12g}'}" for name, v in values)
        raise InputError(
            f"{raw.where(row)}, {problem}: {shown} ({counted(int(is_bad.sum()), 'such row')} in "
            "all). Correct or remove it."
        )


def _as_span(raw: RawTable) -> RawTable:
    start, end = raw.frame["start"], raw.frame["end"]
    is_offset = (start % 1 == 0) & (end % 1 == 0) & (start >= 0) & (end < 2**53)
    _refuse(raw, ~is_offset, list(SPAN), "has offsets that are not whole numbers from 0")
    _refuse(raw, end < start, list(SPAN), "has a span that ends before it starts")
    return raw.with_columns(start.cast(pl.Int64), end.cast(pl.Int64))


def _as_corners(raw: RawTable, shape: Sequence[str]) -> RawTable:
    x, y, across, down = map(raw.frame.get_column, shape)
    if "x_center" in shape:
        x, y = x - across / 2, y - down / 2
    corners = (x, y, x + across, y + down) if "width" in shape else (x, y, across, down)
    _refuse(raw, (corners[2] < x) | (corners[3] < y), shape, "has an inverted box")
    named = (column.alias(name) for column, name in zip(corners, CORNERS, strict=True))
    return replace(raw, frame=raw.frame.drop(shape).with_columns(*named))


def _from_four_numbers(raw: RawTable, notes: list[str]) -> tuple[RawTable, list[str]]:
    """Split a column such as ``[10, 20, 50, 40]``, which does not say what the last two are."""
    text = as_text(raw.frame["bbox"]).str.replace_all(r"""[\[\]()"',;]""", " ")
    cells = text.str.extract_all(r"\S+")
    if (is_bad := ~cells.list.len().is_in([0, 4])).any():
        row = is_bad.arg_true()[0]
        raise InputError(f"{raw.where(row)}, has a box of {len(cells[row])} values, not 4.")
    columns = [cells.list.get(position, null_on_oob=True) for position in range(4)]
    x, y, across, down = (column.cast(pl.Float64, strict=False) for column in columns)
    has_sizes = ((across <= x) | (down <= y)).any()
    shape = ["x", "y", "width", "height"] if has_sizes else list(CORNERS)
    notes.append(
        f"Read each box's four numbers as {', '.join(shape)}; if they are not, give each its own "
        "named column."
    )
    named = (column.alias(name) for column, name in zip(columns, shape, strict=True))
    return replace(raw, frame=raw.frame.drop("bbox").with_columns(*named)), shape


def _from_lists(raw: RawTable, kind: str) -> tuple[RawTable, list[str]]:
    """Give each object in the cells of ``label`` its own row."""
    rows: list[int] = []
    found: list[dict[str, Any]] = []
    shape: list[str] = []
    for row, cell in enumerate(as_text(raw.frame["label"])):
        value = [] if cell in (None, "") else structure_in(cell)
        is_one = not isinstance(value, list) or (value and not isinstance(value[0], list | dict))
        for item in [value] if is_one else value or [{}]:
            fields = {} if item == {} else _fields(item, kind)
            names = [name for name in fields or () if name != "label"]
            shape = shape or names
            if fields is None or names not in ([], shape):
                raise InputError(
                    f"{raw.where(row)}, has {listing([cell])}, which is not a list such as "
                    f"{_EXAMPLES[kind]}. Otherwise give the columns "
                    f"{listing(SPAN if kind == 'spans' else CORNERS)}."
                )
            rows.append(row)
            found.append(fields)
    shape = shape or list(SPAN if kind == "spans" else CORNERS)
    columns = (pl.Series(n, [each.get(n) for each in found], pl.String) for n in (*shape, "label"))
    raw = raw.take(pl.Series(rows, dtype=pl.UInt32)).with_columns(*columns)
    return replace(raw, untyped=raw.untyped | {"label"}), shape


def _fields(item: Any, kind: str) -> dict[str, str | None] | None:
    """Find the position and the class of one object; None if it is not of this kind."""
    if isinstance(item, list):
        size = 2 if kind == "spans" else 4
        if len(item) not in (size, size + 1):
            return None
        position = dict(zip(SPAN, item, strict=False)) if kind == "spans" else {"bbox": item[:4]}
        item = position | {"label": (item[size:] or [None])[0]}
    if not isinstance(item, dict) or (keys := _keys(tuple(item), kind)) is None:
        return None
    fields = {role: item[key] for role, key in keys.items()}
    label = fields.get("label") or _UNNAMED[kind]
    fields["label"] = label[0] if isinstance(label, list) and len(label) == 1 else label
    if "bbox" in fields:
        fields["bbox"] = str(fields["bbox"])
    return fields if all(isinstance(value, str | None) for value in fields.values()) else None


@lru_cache(64)
def _keys(names: tuple[str, ...], kind: str) -> dict[str, str] | None:
    for shape in _SHAPES[kind]:
        roles = {**shape, "label": ("class", *OBJECT_CLASS)}
        keys = {role: found[0] for role in roles if (found := candidates(names, role, roles))}
        if shape.keys() <= keys.keys():
            return keys
    return None
