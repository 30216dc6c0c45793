"""The one way through: check the tables, encode once, fit, and bundle the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from crowdframe.errors import InputError, check_number
from crowdframe.inference.blocks import Run
from crowdframe.inference.fitted import Estimates, Fitted, Model
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.frames import Table, column_names, to_frame
from crowdframe.tables.groups import By, Groups, by_columns
from crowdframe.tables.ids import dense_codes, positions, shared_positions
from crowdframe.tables.rules import confusion_table, example_labels, labels_table, take_rows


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
    golds = [None] * len(parts) if gold is None else split_gold(gold, groups, parts)
    histories = [None] * len(parts) if history is None else _split_history(history, groups, parts)
    fitted = []
    for index, tables in enumerate(zip(parts, golds, histories, strict=True)):
        try:
            fitted.append(Fitted.of(model, encode(*tables), seed))
        except InputError as error:
            raise InputError(f"For {groups.name(index)}: {error}") from None
    return FittedGroups(groups, fitted)


def split_gold(gold: Table, groups: Groups, parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Give each group the gold of its own examples."""
    by = groups.keys.columns
    if set(by) <= set(column_names(gold, "gold")):
        return _matched(groups.split(example_labels(gold, "gold", by)), parts, "example", "gold")
    frame = example_labels(gold, "gold")
    examples = pl.concat([dense_codes(part["example"])[1] for part in parts])
    if len(dense_codes(examples)[1]) < len(examples):
        raise InputError(
            f"gold does not say which group each label is for, and examples occur in several. "
            f"Add the column {', '.join(map(repr, by))} to gold."
        )
    return _matched([frame] * len(parts), parts, "example", "gold")


def _split_history(history: Table, groups: Groups, parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Give each group its own history, or all the same where it has no ``by`` columns."""
    by, frame = groups.keys.columns, confusion_table(history)
    if set(by) <= set(column_names(history, "history")):
        own = groups.split(frame.hstack(to_frame(history, "history", by)))
        return _matched(own, parts, "worker", "history")
    return _matched([frame] * len(parts), parts, "worker", "history")


def _matched(
    extras: list[pl.DataFrame], parts: list[pl.DataFrame], role: str, what: str
) -> list[pl.DataFrame]:
    """Keep the rows whose id is in their group. One group may share no id, but not all."""
    known = [dense_codes(part[role])[1] for part in parts]
    kept = [
        take_rows(extra, np.flatnonzero(positions(extra[role], ids) >= 0))
        for extra, ids in zip(extras, known, strict=True)
    ]
    if not any(table.height for table in kept):
        for extra, ids in zip(extras, known, strict=True):
            shared_positions(extra[role], ids, what, "labels")
    return kept
