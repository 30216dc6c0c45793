"""The path of every call: check the tables, encode them once, and fit each group."""

import polars as pl

from crowdframe._checks import check_number
from crowdframe._messages import warn
from crowdframe._typing import By, Table
from crowdframe.errors import InputError
from crowdframe.inference.engine.decoding import joined_consensus
from crowdframe.inference.engine.fitting import BlockModel, Model
from crowdframe.inference.engine.group_tables import split_gold, split_history
from crowdframe.inference.engine.local import LocalRun
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import encode, with_knowledge
from crowdframe.tables.group_encoding import encode_groups
from crowdframe.tables.groups import Groups, by_columns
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
    return _solve_groups(model, frame, Groups.of(frame, names), gold, history, seed)


def _solve_groups(
    model: Model,
    frame: pl.DataFrame,
    groups: Groups,
    gold: Table | None,
    history: Table | None,
    seed: int,
) -> Inference:
    if frame.is_empty():  # The result for no rows gives the columns.
        crowds, gold, history = [encode(frame.drop(groups.keys.columns))], None, None
    elif isinstance(model, BlockModel):
        crowds = encode_groups(frame, groups)
    else:
        crowds = list(map(encode, groups.split(frame)))
    examples, workers = [c.example_ids.all for c in crowds], [c.worker_ids.all for c in crowds]
    nothing = [None] * len(crowds)
    golds = nothing if gold is None else split_gold(gold, groups, examples)
    histories = nothing if history is None else split_history(history, groups, workers)

    fits, estimates = [], []
    for index, known in enumerate(zip(golds, histories, strict=True)):
        try:
            crowd = crowds[index] = with_knowledge(crowds[index], *known)
            if isinstance(model, BlockModel):
                estimates.append(model.solve(LocalRun.of(crowd, seed, is_group=True)))
                fits.append(model.decoded(crowd, estimates[-1]))
            else:
                fits.append(model.infer(crowd, seed, is_group=True))
        except InputError as error:
            where = f"For {groups.name(index)}: " if frame.height else ""
            raise InputError(f"{where}{error}") from None
    if warned := [(index, fit._warning) for index, fit in enumerate(fits) if fit._warning]:
        others = f" It does so in {len(warned):,} groups." if len(warned) > 1 else ""
        warn(f"For {groups.name(warned[0][0])}: {warned[0][1]}{others}")

    def build(name: str) -> pl.DataFrame | None:
        if name == "consensus" and estimates:
            return groups.lead(joined_consensus(crowds, estimates), [len(ids) for ids in examples])
        tables = [table for fit in fits if (table := fit._build(name)) is not None]
        return groups.stack(tables) if tables else None

    converged = all(fit.converged for fit in fits)
    return Inference(model.name, converged, None, build, tuple(groups.keys.columns))
