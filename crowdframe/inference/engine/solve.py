"""The path of every call: check the tables, encode them once, and fit each group."""

import polars as pl

from crowdframe._checks import check_number
from crowdframe._messages import warn
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.inference.engine.fitting import BlockModel, Model
from crowdframe.inference.engine.group_tables import split_gold, split_history
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import encode
from crowdframe.tables.groups import Groups, by_columns
from crowdframe.tables.ids import dense_codes
from crowdframe.tables.schemas import as_labels, labels_table


def solve(
    model: Model, labels: Table, gold: Table | None, history: Table | None, by: By, seed: int
) -> Inference:
    """Fit a model to a table, or to each of its groups."""
    check_number("seed", seed, whole=True)
    names = by_columns(by, labels)
    # A user's function may read any column.
    frame = labels_table(labels, names) if isinstance(model, BlockModel) else as_labels(labels)
    if not names:
        fit = model.infer(encode(frame, gold, history), seed)
        if fit._warning:
            warn(fit._warning)
        return fit
    groups = Groups.of(frame, names)
    if frame.is_empty():
        fits = [model.infer(encode(frame.drop(names)), seed)]
    else:
        fits = _fit_groups(model, groups, groups.split(frame), gold, history, seed)
    if warned := [(index, fit._warning) for index, fit in enumerate(fits) if fit._warning]:
        others = f" It does so in {len(warned):,} groups." if len(warned) > 1 else ""
        warn(f"For {groups.name(warned[0][0])}: {warned[0][1]}{others}")

    def build(name: str) -> pl.DataFrame | None:
        tables = [table for fit in fits if (table := fit._build(name)) is not None]
        return groups.stack(tables) if tables else None

    return Inference(model.name, all(fit.converged for fit in fits), None, build, tuple(names))


def _fit_groups(
    model: Model,
    groups: Groups,
    parts: list[pl.DataFrame],
    gold: Table | None,
    history: Table | None,
    seed: int,
) -> list[Inference]:
    def distinct(role: str) -> list[pl.Series]:
        return [dense_codes(part[role])[1] for part in parts]

    nothing = [None] * len(parts)
    golds = nothing if gold is None else split_gold(gold, groups, distinct("example"))
    histories = nothing if history is None else split_history(history, groups, distinct("worker"))
    fits = []
    for index, tables in enumerate(zip(parts, golds, histories, strict=True)):
        try:
            fits.append(model.infer(encode(*tables), seed, is_group=True))
        except InputError as error:
            raise InputError(f"For {groups.name(index)}: {error}") from None
    return fits
