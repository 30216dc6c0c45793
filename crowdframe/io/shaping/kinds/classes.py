"""Signs that labels which were read as classes are another kind of answer."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import RawTable, as_text
from crowdframe.io.layouts import BOXES, SPAN
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.io.shaping.kinds.cells import structure_in
from crowdframe.io.shaping.kinds.tags import SEPARATORS
from crowdframe.tables.columns import candidates
from crowdframe.tables.ids import as_ids

_SAMPLE = 2000
_NUMBER = r"^[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?$"
_MISSING = r"^(?i:n/?a|#n/a|<na>|nan|null|none|nil|\\N|\?|-+|\.)$"
_SENTINELS = (-1, -9, -99, -999, 99, 999)
_LARGEST_SMALL = 20


def parse(raw: RawTable, options: ReadOptions) -> RawTable:
    """Check the type of a file's labels. Lists and objects are judged with the other files."""
    label = raw.frame["label"]
    if label.dtype.is_float() and len(rows := (label.fill_nan(None) % 1 != 0).arg_true()):
        raise InputError(
            f"{raw.where(rows[0])}, has the label {label[rows[0]]}, which is not whole and so not "
            f"a class. For numbers, pass {option('kind', 'ratings')}."
        )
    return raw if label.dtype.is_nested() else raw.with_columns(as_ids(label, raw.name))


def refuse_structures(raw: RawTable, options: ReadOptions) -> RawTable:
    """Raise if the labels are lists or objects. A list of one class is that class."""
    label = raw.frame["label"]
    if isinstance(label.dtype, pl.List) and not label.dtype.inner.is_nested():
        if (label.list.len() <= 1).all():
            return raw.with_columns(label.list.first())
        row = (label.list.len() > 1).arg_true()[0]
        raise _structured(raw, row, as_text(label[row : row + 1])[0], as_text(label.head(_SAMPLE)))
    if not (label.dtype.is_nested() or label.dtype == pl.String):
        return raw
    if (
        label.dtype == pl.String
        and not label.str.starts_with("[").any() | label.str.starts_with("{").any()
    ):
        return raw
    cells = as_text(label)
    for cell in cells.filter(cells.str.contains(r"^[\[{]")).unique(maintain_order=True)[:_SAMPLE]:
        if _is_structured(structure_in(cell), cell):
            raise _structured(raw, (cells == cell).arg_true()[0], cell, cells.head(_SAMPLE))
    return raw.with_columns(cells)


def _is_structured(value: Any, cell: str) -> bool:
    """``[]`` and ``["a"]`` are harmless as classes, and ``[0, 10]`` may be the name of a range."""
    if isinstance(value, list):
        is_range = re.fullmatch(r"\[[-\d.]+, ?[-\d.]+\]", cell) is not None
        return (len(value) > 1 and not is_range) or any(isinstance(v, list | dict) for v in value)
    return bool(value)


def _structured(raw: RawTable, row: int, cell: str, sample: pl.Series) -> InputError:
    value: Any = structure_in(cell)
    first = value[0] if isinstance(value, list) and value else value
    kind = _object_columns(list(first))[0] if isinstance(first, dict) else None
    if isinstance(first, list) and len(first) > 1 and re.match(_NUMBER, str(first[1])):
        kind = "spans" if len(first) < 4 else "boxes"
    tags, rankings = option("kind", "tags"), option("kind", "preferences")
    if kind:
        what, advice = kind, f"Pass {option('kind', kind)}"
    elif _are_rankings([structure_in(each) for each in sample.drop_nulls().unique()]):
        what, advice = "a ranking", f"Pass {rankings} or, if the order means nothing, {tags}"
    elif isinstance(value, list) and not isinstance(first, list | dict):
        what, advice = (
            "several labels in a list",
            f"For tags, pass {tags}; for rankings, {rankings}",
        )
    else:
        what, advice = (
            "an object",
            f"For tags, pass {tags}; {option('kind', 'texts')} keeps it as text",
        )
    return InputError(f"{raw.where(row)}, has {what}, not a class: {listing([cell])}. {advice}.")


def _object_columns(names: Sequence[str]) -> tuple[str | None, list[str]]:
    """Find the position of a box or a span among these names."""
    for kind, shape in (*(("boxes", box) for box in BOXES), ("spans", SPAN)):
        if all(found := [candidates(names, role, shape) for role in shape]):
            return kind, list(dict.fromkeys(each[0] for each in found))
    return None, []


def _are_rankings(lists: Sequence[Any]) -> bool:
    """Whether these are the same items in several orders."""
    are_lists = len(lists) > 1 and all(isinstance(each, list) for each in lists)
    return are_lists and len({frozenset(map(str, each)) for each in lists}) == 1


def check_classes(table: pl.DataFrame, distinct: pl.Series, options: ReadOptions) -> None:
    """Note the first sign that the labels, which have the values ``distinct``, are not classes."""
    text = distinct.cast(pl.String)
    doubt = (
        _objects(table)
        or _no_answer(text, options)
        or _numbers(text)
        or _joined(text.head(_SAMPLE).to_list())
        or _distinct(text, table["label"].count(), options)
    )
    if doubt:
        options.notes.append(doubt)


def _objects(table: pl.DataFrame) -> str | None:
    """The objects of an example lie in several places, while a clip has one start and end."""
    kind, position = _object_columns(table.columns)
    if kind and table.n_unique(["example", *position]) > table["example"].n_unique():
        return f"The columns are those of {kind}, which {option('kind', kind)} reads."
    return None


def _no_answer(text: pl.Series, options: ReadOptions) -> str | None:
    if len(text) > 2 * _LARGEST_SMALL or "" in options.null_values:
        return None
    is_word = text.str.contains(_MISSING)
    values = text.filter(~is_word).cast(pl.Int64, strict=False)
    if values.has_nulls():
        return None
    is_code = values.is_in(_SENTINELS)
    classes = values.filter(~is_code)
    if len(classes) < 2 or not classes.is_between(0, _LARGEST_SMALL).all():
        return None
    if not (odd := [*text.filter(is_word), *values.filter(is_code).cast(pl.String)]):
        return None
    return (
        f"Read {listing(odd)} as a class among small integers. If it means no answer, pass "
        f"{option('null_values', odd[0])}."
    )


def _numbers(text: pl.Series) -> str | None:
    numeric = text.filter(text.str.contains(_NUMBER))
    if len(numeric) < 3 or len(numeric) + text.str.contains(_MISSING).sum() < len(text):
        return None
    values = numeric.str.replace(",", ".").cast(pl.Float64, strict=False)
    if len(decimals := numeric.filter(values % 1 != 0)):
        problem = f"are decimal numbers, such as {decimals[0]!r}"
    elif len(twice := numeric.filter(values.is_duplicated())):
        problem = f"spell a number in several ways, such as {listing(twice, 3)}"
    else:
        return None
    return (
        f"The labels {problem}, and each is a class. For numbers, pass {option('kind', 'ratings')}."
    )


def _joined(cells: Sequence[str]) -> str | None:
    """Look for labels that are made of other labels, or of the same parts in another order."""
    if len(cells) > 1 and _are_rankings([re.split(r"\s*[>=]\s*", cell) for cell in cells]):
        return (
            f"The labels seem to be rankings, such as {listing(cells[:1])}, and each is a class. "
            f"Pass {option('kind', 'preferences')} to read them as pairs."
        )
    alone = set(cells)
    for separator in SEPARATORS:
        seen: set[frozenset[str]] = set()
        for cell in cells:
            parts = frozenset(filter(None, map(str.strip, re.split(separator, cell[:1000]))))
            has_known = parts <= alone or (separator in SEPARATORS[:3] and bool(parts & alone))
            if len(parts) > 1 and (has_known or parts in seen):
                return (
                    f"The label {listing([cell])} seems to join several choices, and was read as "
                    f"one class. For sets of tags, pass {option('kind', 'tags')}."
                )
            seen.add(parts)
    return None


def _distinct(text: pl.Series, n_labels: int, options: ReadOptions) -> str | None:
    share = len(text) / max(n_labels, 1)
    are_sentences = len(text) >= 8 and 2 * (text.str.count_matches(" ") >= 4).sum() > len(text)
    # Gold has one row per example, so it may well have few rows per class.
    are_many = (len(text) >= 20 and share >= 0.8) or (len(text) >= 50 and share >= 0.5)
    if options.wants_gold or not (are_many or (are_sentences and share >= 0.5)):
        return None
    kind = "ratings" if text.str.contains(_NUMBER).all() else "texts"
    return (
        f"The {n_labels:,} labels have {len(text):,} distinct values, and each is a class. If they "
        f"are {'numbers' if kind == 'ratings' else 'free text'}, pass {option('kind', kind)}."
    )
