"""The last steps for every table: join the files, type the columns, and check them."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from crowdframe._threads import run_all
from crowdframe.errors import InputError
from crowdframe.io.formats.raw_table import RawTable
from crowdframe.io.messages import option
from crowdframe.io.options import ReadOptions
from crowdframe.io.shaping.checks import check_ids, check_spellings
from crowdframe.io.shaping.types import as_classes, as_file_ids, as_integers, as_measures

_CLASS_COLUMNS = ("label", "true_label", "original")
_ID_COLUMNS = ("worker", "example", "worker_a", "worker_b", "question")


def typed_table(raw_tables: Sequence[RawTable], options: ReadOptions) -> pl.DataFrame:
    """Join the tables, give each column its type, and note likely mistakes in ids and labels."""
    is_typed = all(raw.is_typed for raw in raw_tables)
    as_ids = partial(as_file_ids, is_ascii=all(raw.is_ascii for raw in raw_tables))

    def typed(column: pl.Series) -> pl.Series:
        is_class, is_id = column.name in _CLASS_COLUMNS, column.name in _ID_COLUMNS
        is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        if options.fold_case and is_text and (is_class or is_id) and column.name != "question":
            column = column.cast(pl.String).str.to_lowercase()
        other = as_integers if options.roles else as_measures
        convert = as_classes if is_class else as_ids if is_id else other
        return column if is_typed else convert(column.alias("")).alias(column.name)

    columns = run_all(typed, _joined([raw.frame for raw in raw_tables]).get_columns())
    for column in columns:
        if column.name in options.roles and column.name not in _CLASS_COLUMNS:
            check_ids(column, options.notes)
        if column.name in (*options.roles, *_CLASS_COLUMNS):
            check_spellings(column, options.notes)
    return pl.DataFrame(columns)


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


def one_label_per_example(
    gold: pl.DataFrame, raw_tables: Sequence[RawTable], options: ReadOptions
) -> pl.DataFrame:
    """Merge the rows that repeat an example's label; rows that differ are an error."""
    key = pl.struct(pl.selectors.by_name("example", *options.by))
    if not gold.select(key.is_duplicated().any()).item():
        return gold
    known = pl.col("label").drop_nulls().first().over(key)
    rows = gold.select(known=known, clashes=pl.col("label") != known)
    if rows["clashes"].any():
        row = place = rows["clashes"].arg_true()[0]
        for raw in raw_tables:
            if place < raw.frame.height:
                break
            place -= raw.frame.height
        raise InputError(
            f"{raw.where(place)}, gives the example {gold['example'][row]!r} a second label, "
            f"{gold['label'][row]!r} after {rows['known'][row]!r}. Gold has one row per example; "
            f"for several questions in one file, pass {option('by')} or {option('question')}."
        )
    return gold.with_columns(label=rows["known"]).filter(key.is_first_distinct())
