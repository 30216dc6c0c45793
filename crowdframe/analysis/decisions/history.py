"""Carrying what each batch shows about the workers over to the next."""

from typing import Any

import polars as pl

from crowdframe._checks import check_number
from crowdframe._messages import listing
from crowdframe._typing import By, Table
from crowdframe.analysis.workers.confusions import confusion
from crowdframe.errors import InputError
from crowdframe.inference import Inference, MethodLike, infer, takes
from crowdframe.inference.engine.group_tables import lacks_the_workers
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.groups import by_columns
from crowdframe.tables.ids import comparable
from crowdframe.tables.schemas import confusion_table

_NEGLIGIBLE = 1e-9  # Faded cells are dropped, so that the table does not grow for ever.


def update_history(
    history: Table | None,
    labels: Table,
    *,
    gold: Table | None = None,
    fade: float = 1.0,
    method: MethodLike = "auto",
    by: By = None,
    seed: int = 0,
    allow_unmatched: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Add a batch of responses to the workers' history.

    The batch is inferred with the old history, and each response is counted by the probabilities of
    its example. Add each batch once: a history cannot tell that it has already seen one. If it is
    kept in a file, update that from one process at a time. Nothing locks the file, so of two
    updates at once, only the later one is kept.

    Parameters
    ----------
    history : table or None
        The result of the last call, or any table from ``confusion``. None starts a new one.
    labels : table
        The new batch, with the columns ``worker, example, label``. All its workers may be new.
    gold : table, optional
        Known labels, with the columns ``example, label``.
    fade : float
        The factor by which the old counts are multiplied first. 1 keeps them whole, 0.9 halves
        them in about seven batches, and 0 forgets them.
    method : str or function
        How to infer the batch's labels, as in ``infer``.
    by : str or list of str, optional
        Columns whose groups are fitted separately. A new history keeps the groups apart. One that
        lacks these columns serves every group, and gets the counts of all of them.
    seed : int
        Decides ties and random starts.
    allow_unmatched : bool
        Whether gold that has none of the batch's examples is a warning, not an error.
    **options
        The method's own options.

    Returns
    -------
    polars.DataFrame
        ``worker, true_label, label, count, probability``, as from ``confusion``. Pass it as
        ``history=`` with the next batch.

    Examples
    --------
    >>> monday = pl.DataFrame({"worker": ["ann", "bob"], "example": 1, "label": "cat"})
    >>> tuesday = pl.DataFrame({"worker": ["ann", "cy"], "example": 2, "label": "cat"})
    >>> history = update_history(None, monday)
    >>> update_history(history, tuesday, fade=0.5).select("worker", "count").rows()
    [('ann', 1.5), ('bob', 0.5), ('cy', 1.0)]
    """
    names = by_columns(by, labels)
    old = faded(history, fade, names)
    usable = history is not None and not lacks_the_workers(history, labels, names)
    if usable and takes(method, "history"):
        options["history"] = history
    options["allow_unmatched"] = allow_unmatched
    return with_batch(old, labels, infer(labels, method, gold=gold, by=by, seed=seed, **options))


def faded(history: Table | None, fade: float, by: list[str]) -> pl.DataFrame | None:
    """Check a history that is to be updated, and scale its counts."""
    check_number("fade", fade, 0, 1)
    if history is None:
        return None
    cells, present = confusion_table(history), column_names(history, "history")
    keys = by if set(by) <= set(present) else []
    if lost := [name for name in present if name not in (*keys, *cells.columns, "probability")]:
        raise InputError(
            f"history has the column {listing(lost)}, which an update would lose. Group by the "
            "same columns as when it was made, or drop the column."
        )
    frame = pl.DataFrame([*to_frame(history, "history", keys), *cells])
    return frame.with_columns(pl.col("count") * float(fade))


def with_batch(old: pl.DataFrame | None, labels: Table, fit: Inference) -> pl.DataFrame:
    """Add the counts of a fitted batch to a history from ``faded``."""
    table = confusion(labels, fit.probabilities, by=list(fit._by) or None).drop("probability")
    if old is not None:
        table = _appended(table, old)
    cell = table.columns[:-1]
    # Sorting first makes the sums independent of the order of the rows.
    table = table.sort(table.columns).group_by(cell, maintain_order=True).agg(pl.sum("count"))
    return table.filter(pl.col("count") > _NEGLIGIBLE).with_columns(
        probability=pl.col("count") / pl.sum("count").over(cell[:-1])
    )


def _appended(new: pl.DataFrame, old: pl.DataFrame) -> pl.DataFrame:
    """Stack the columns of ``old`` from both tables, in types that hold the ids of both."""
    if new.is_empty():
        return old
    columns = {name: pl.concat(comparable(new[name], old[name])) for name in old.columns}
    columns["true_label"], columns["label"] = comparable(columns["true_label"], columns["label"])
    return pl.DataFrame(columns)
