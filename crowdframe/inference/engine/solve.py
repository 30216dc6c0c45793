"""The one way through: check the tables, encode once, fit, and bundle the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from crowdframe._checks import check_number
from crowdframe._messages import listing
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.inference.engine.blocks import Run
from crowdframe.inference.engine.decoding import Estimates, Fitted, Model
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.groups import Groups, by_columns
from crowdframe.tables.ids import dense_codes, positions, shared_positions
from crowdframe.tables.schemas import confusion_table, example_labels, labels_table, take_rows


class Elsewhere(ABC):
    """Stands in for ``labels`` where the responses are not on this machine."""

    @abstractmethod
    def solve(
        self, model: Model, gold: Table | None, history: Table | None, seed: int
    ) -> Inference:
        """Fit the model where the responses are."""


def solve(
    name: str,
    fit: Callable[[Run], Estimates],
    labels: Table,
    gold: Table | None,
    by: By,
    seed: int,
    history: Table | None = None,
) -> Inference:
    """Run a method's ``fit`` on a table, on each of its groups, or on a crowd encoded already."""
    check_number("seed", seed, whole=True)
    model = Model(name, fit)
    if isinstance(labels, Elsewhere):
        return labels.solve(model, gold, history, seed)
    if by is not None and (columns := by_columns(by, labels)):
        grouped = _solve_groups(model, labels, gold, history, columns, seed)
        converged = all(part.estimates.trace.converged for part in grouped.parts)
        return Inference(name, converged, None, grouped)
    crowd = labels if isinstance(labels, Crowd) else encode(labels, gold, history)
    fitted = Fitted.of(model, crowd, seed)
    return Inference(name, fitted.estimates.trace.converged, fitted.estimates.threshold, fitted)


@dataclass(frozen=True)
class FittedGroups:
    """A model fitted to each group of ``by=``."""

    groups: Groups
    parts: list[Fitted]

    def build(self, name: str) -> pl.DataFrame | None:
        tables = [table for part in self.parts if (table := part.build(name)) is not None]
        return self.groups.stack(tables) if tables else None


def _solve_groups(
    model: Model, labels: Table, gold: Table | None, history: Table | None, by: list[str], seed: int
) -> FittedGroups:
    frame = labels_table(labels, by)
    groups = Groups.of(frame, by)
    if frame.is_empty():
        return FittedGroups(groups, [Fitted.of(model, encode(frame), seed)])
    parts = groups.split(frame)
    nothing = [None] * len(parts)
    golds = nothing if gold is None else split_gold(gold, groups, _distinct(parts, "example"))
    histories = (
        nothing if history is None else _split_history(history, groups, _distinct(parts, "worker"))
    )
    fitted = []
    for index, tables in enumerate(zip(parts, golds, histories, strict=True)):
        try:
            fitted.append(Fitted.of(model, encode(*tables), seed))
        except InputError as error:
            raise InputError(f"For {groups.name(index)}: {error}") from None
    return FittedGroups(groups, fitted)


def _distinct(parts: list[pl.DataFrame], role: str) -> list[pl.Series]:
    return [dense_codes(part[role])[1] for part in parts]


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


def _split_history(history: Table, groups: Groups, workers: list[pl.Series]) -> list[pl.DataFrame]:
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
