"""Giving each group of ``by=`` its own gold and history."""

import numpy as np
import polars as pl

from crowdframe._messages import listing
from crowdframe._typing import Table
from crowdframe.errors import InputError
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.groups import Groups
from crowdframe.tables.ids import dense_codes, positions, shared_positions
from crowdframe.tables.schemas import confusion_table, example_labels, take_rows


def split_gold(gold: Table, groups: Groups, examples: list[pl.Series]) -> list[pl.DataFrame]:
    """Give each group the gold of its own ``examples``."""
    by = groups.keys.columns
    if groups.keys.is_empty():
        return [example_labels(gold, "gold").clear()]
    if set(by) <= set(column_names(gold, "gold")):
        return _matched(_split(example_labels(gold, "gold", by), groups, "gold"), examples, "gold")
    every = pl.concat(examples)
    if len(dense_codes(every)[1]) < len(every):
        raise InputError(
            "gold does not say which group each label is for, and examples occur in several. "
            f"Add the column {listing(by)} to gold."
        )
    return _matched([example_labels(gold, "gold")] * len(examples), examples, "gold")


def split_history(history: Table, groups: Groups, workers: list[pl.Series]) -> list[pl.DataFrame]:
    """Give each group its own history, or all the same where it has no ``by`` columns."""
    by, frame = groups.keys.columns, confusion_table(history)
    if set(by) <= set(column_names(history, "history")):
        frame = frame.hstack(to_frame(history, "history", by))
        return _matched(_split(frame, groups, "history"), workers, "history")
    return _matched([frame] * len(workers), workers, "history")


def _split(table: pl.DataFrame, groups: Groups, what: str) -> list[pl.DataFrame]:
    parts = groups.split(table)
    if table.height and not any(part.height for part in parts):
        raise InputError(f"{what} and labels share no group; labels starts with {groups.name(0)}.")
    return parts


def _matched(tables: list[pl.DataFrame], known: list[pl.Series], what: str) -> list[pl.DataFrame]:
    """Keep the rows whose id is in their group. One group may share no id, but not all."""
    pairs = list(zip(tables, known, strict=True))
    kept = [take_rows(t, np.flatnonzero(positions(t[ids.name], ids) >= 0)) for t, ids in pairs]
    if not any(table.height for table in kept):
        for table, ids in pairs:
            shared_positions(table[ids.name], ids, what, "labels")
    return kept
