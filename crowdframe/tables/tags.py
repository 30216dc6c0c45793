"""Tables whose labels are sets of tags."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdframe._messages import listing, warn
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.tables.columns import GOLD_SYNONYMS, LABELS_SYNONYMS, Synonyms, find_columns
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.ids import as_ids, dense_codes, take
from crowdframe.tables.schemas import without_nulls

_TAG_NAMES = ("tags", "tag", "labels")


def tags_table(table: Table, what: str = "labels", others: Sequence[str] = ()) -> pl.DataFrame:
    """Check ``worker, example, label``, with the labels as lists, and keep the named ``others``.

    A column of single tags has one row per ticked tag, or one null where none applies.
    """
    return _checked(table, LABELS_SYNONYMS, what, others)


def tagged_examples(table: Table, what: str = "gold", others: Sequence[str] = ()) -> pl.DataFrame:
    """As ``tags_table``, for gold or a consensus: ``example, label`` and ``others``."""
    return _checked(table, GOLD_SYNONYMS, what, others)


def flattened(lists: pl.Series) -> tuple[Array, pl.Series]:
    """The row of each tag in a column of lists, and the tags."""
    sizes = lists.list.len().fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), sizes), lists.filter(sizes > 0).explode(
        empty_as_null=False
    )


def as_lists(rows: Array, tags: pl.Series, n_rows: int) -> pl.Series:
    """The reverse of ``flattened``, for ascending ``rows``. A row without tags gets ``[]``."""
    is_tagged = np.bincount(rows, minlength=n_rows) > 0
    ticks = pl.DataFrame({"row": pl.Series(rows).set_sorted(), "label": tags})
    lists = ticks.group_by("row", maintain_order=True).agg("label")["label"]
    lists = pl.concat([lists, tags.clear().implode()], rechunk=True)
    return take(lists, np.where(is_tagged, np.cumsum(is_tagged), len(lists)) - 1)


def _checked(table: Table, synonyms: Synonyms, what: str, others: Sequence[str]) -> pl.DataFrame:
    names = [name for name in column_names(table, what) if name not in others]
    found = find_columns(names, {**synonyms, "label": (*synonyms["label"], *_TAG_NAMES)}, what)
    frame = to_frame(table, what, [*found.values(), *others])
    label = _without_objects(frame.get_column(found.pop("label")), what)
    ids = [without_nulls(as_ids(frame[n], what), what).alias(role) for role, n in found.items()]
    rest = [frame.get_column(name) for name in others]
    if isinstance(label.dtype, pl.List | pl.Array):
        return pl.DataFrame([*ids, _checked_lists(label, what), *rest])
    if label.dtype == pl.Boolean:
        raise InputError(
            f"The column {label.name!r} of {what} holds booleans, not tags. Give a list of the "
            "ticked tags per response, or one row per ticked tag."
        )
    if "probability" in names and "worker" not in found:
        raise InputError(
            f"{what} holds probabilities, with rows for unlikely tags. Pass a consensus."
        )
    return _merged(ids, as_ids(label, what), rest, what)


def _without_objects(column: pl.Series, what: str) -> pl.Series:
    """Python's sets reach Polars as objects."""
    if column.dtype != pl.Object:
        return column
    cells = column.to_list()
    for row, cell in enumerate(cells):
        if not (cell is None or isinstance(cell, set | frozenset | list | tuple | np.ndarray)):
            raise InputError(
                f"The column {column.name!r} of {what} holds {listing([cell])} in row {row} "
                "(counting from 0), which is not a list of tags."
            )
    tags = pl.Series([tag for cell in cells if cell is not None for tag in cell], strict=False)
    rows = np.repeat(np.arange(len(cells)), [0 if cell is None else len(cell) for cell in cells])
    return _null_where(as_lists(rows, tags, len(cells)), column.is_null())


def _null_where(lists: pl.Series, is_null: pl.Series) -> pl.Series:
    return take(lists, np.where(is_null.to_numpy(), -1, np.arange(len(lists))))


def _checked_lists(column: pl.Series, what: str) -> pl.Series:
    lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    rows, tags = flattened(lists)
    if tags.dtype.is_nested() or tags.dtype == pl.Boolean or _has_fractions(tags):
        raise InputError(
            f"The column {column.name!r} of {what} has the type {column.dtype}. Each list must "
            "name the ticked tags, as text or as integers."
        )
    checked = as_ids(tags, what)
    if _is_indicator(lists, checked):
        raise InputError(
            f"The column {column.name!r} of {what} holds lists of 0 and 1, one number per tag. "
            "List only the ticked tags: pl.col('label').list.eval((pl.element() == 1).arg_true())."
        )
    kept = _is_tag(checked)
    if kept.all() and checked.dtype == tags.dtype:
        return lists.alias("label")
    return _null_where(as_lists(rows[kept], checked.filter(kept), len(lists)), lists.is_null())


def _has_fractions(tags: pl.Series) -> bool:
    return tags.dtype.is_float() and bool((tags.to_numpy() % 1 > 0).any())


def _is_indicator(lists: pl.Series, tags: pl.Series) -> bool:
    """Whether all lists are as long as each other, longer than two, and hold only 0 and 1."""
    sizes = lists.list.len().drop_nulls().to_numpy()
    if not (tags.dtype.is_integer() and len(sizes) and 2 < sizes.min() == sizes.max()):
        return False
    return bool(np.isin(tags.to_numpy(), (0, 1)).all())


def _is_tag(tags: pl.Series) -> Array:
    if tags.dtype in (pl.String, pl.Categorical):
        return (tags.cast(pl.String) != "").fill_null(False).to_numpy()
    return tags.is_not_null().to_numpy()


def _merged(
    ids: list[pl.Series], tags: pl.Series, rest: list[pl.Series], what: str
) -> pl.DataFrame:
    """Make one list of the rows that differ only in their tag."""
    tags = tags.alias("label")
    ticks = pl.DataFrame([*ids, tags.clone().scatter(np.flatnonzero(~_is_tag(tags)), None), *rest])
    merged = ticks.group_by(pl.exclude("label"), maintain_order=True).agg(
        pl.col("label").drop_nulls()
    )
    if merged.height == ticks.height and not tags.dtype.is_integer():
        _warn_of_joined_tags(dense_codes(tags.drop_nulls())[1].cast(pl.String).to_list(), what)
    return pl.DataFrame([merged.get_column(name) for name in ticks.columns])


def _warn_of_joined_tags(names: list[str], what: str) -> None:
    known = set(names)
    for name in names:
        parts = [part.strip() for part in re.split(r"[|;,]", name)]
        if name[0] + name[-1] == "[]" or (len(parts) > 1 and not known.isdisjoint(parts)):
            warn(
                f"In {what}, {listing([name])} counts as one tag, but it looks like several. Make "
                "the labels lists, with str.split or by reading the file with kind='tags'."
            )
            return
