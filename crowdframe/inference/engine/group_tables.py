"""Matching gold and history to the labels, and to each group of ``by=``."""

import numpy as np
import polars as pl

from crowdframe._messages import listing, warn
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.groups import Groups, by_columns
from crowdframe.tables.ids import dense_codes, positions, shared_positions
from crowdframe.tables.schemas import confusion_table, example_labels, labels_table, take_rows


def without_unmatched(
    labels: Table, gold: Table | None, history: Table | None, by: By
) -> tuple[Table | None, Table | None]:
    """Replace by None, with a warning, gold or a history that is about nothing in the labels."""
    names = by_columns(by, labels)
    frame = labels_table(labels, names)
    if gold is not None:
        keys = names if set(names) <= set(column_names(gold, "gold")) else []
        known = example_labels(gold, "gold", keys)
        known = take_rows(known, np.flatnonzero(known["label"].is_not_null().to_numpy()))
        if _is_unmatched(known, frame, "example", keys):
            warn("gold has none of the examples of labels, and was not used.")
            gold = None
    if history is not None and lacks_the_workers(history, frame, names):
        warn("history has none of the workers of labels, and was not used.")
        history = None
    return gold, history


def lacks_the_workers(history: Table, labels: Table, by: list[str]) -> bool:
    """Whether a history has rows, but none about a worker of the labels in their group."""
    keys = by if set(by) <= set(column_names(history, "history")) else []
    past = pl.DataFrame([*confusion_table(history), *to_frame(history, "history", keys)])
    return _is_unmatched(past, labels_table(labels, by), "worker", keys)


def _is_unmatched(table: pl.DataFrame, labels: pl.DataFrame, role: str, by: list[str]) -> bool:
    if table.is_empty() or labels.is_empty():
        return False
    pairs = [(table, labels)]
    if by:
        groups = Groups.of(labels, by)
        pairs = list(zip(groups.split(table), groups.split(labels), strict=True))
    return all((positions(own[role], dense_codes(part[role])[1]) < 0).all() for own, part in pairs)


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
