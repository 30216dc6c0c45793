"""Rankings as the pairwise comparisons that they imply."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._messages import listing
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.preferences.workers import worker_ids
from crowdframe.tables.columns import LABELS_SYNONYMS, candidates, plain_name
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.ids import as_ids, dense_codes, stable_keys, take
from crowdframe.tables.schemas import take_rows, without_nulls

MAX_RANKED_ITEMS = 1_000
MAX_PAIRS = 100_000_000
_SIDE_NAMES = {"left", "right", "a", "itema", "modela", "first", "item1"}
_LISTS = {"label": (*LABELS_SYNONYMS["label"], "ranking", "order")}


@checks_options
def from_rankings(rankings: Table) -> pl.DataFrame:
    """Turn each ranking into the comparisons of all its pairs of items.

    The other functions of ``cf.preferences`` do this themselves when they are given rankings.

    Parameters
    ----------
    rankings : Table
        Either one row per ranking, with ``worker`` and a list ``label`` from best to worst; or one
        row per ranked item, with ``worker, item, rank``, where 1 is best and equal ranks are ties.
        In the second form, a column ``example`` tells a worker's rankings apart.

    Returns
    -------
    polars.DataFrame
        ``worker, left, right, label``, then ``ranking``, which numbers the rankings, and the other
        columns. A ranking has no sides, so a hash of the ids decides which item is on the left.

    Examples
    --------
    >>> rankings = pl.DataFrame({"worker": ["ann"], "label": [["tea", "milk", "water"]]})
    >>> pairs = from_rankings(rankings)
    >>> pairs.height, pairs.columns
    (3, ['worker', 'left', 'right', 'label', 'ranking'])
    """
    return ranking_pairs(rankings, "rankings", None)


def holds_rankings(names: Sequence[str]) -> bool:
    """Whether a table's columns are those of rankings, not of comparisons."""
    if _SIDE_NAMES & set(map(plain_name, names)):
        return False
    return {"item", "rank"} <= set(names) or bool(candidates(names, "label", _LISTS))


def ranking_pairs(table: Table, what: str, others: Sequence[str] | None) -> pl.DataFrame:
    """Expand rankings, keeping the columns ``others``, or all that are not used."""
    names = column_names(table, what)
    frame = to_frame(table, what)
    worker = worker_ids(frame, what, frame.height, others or ())
    if {"item", "rank"} <= set(names):
        used = ["item", "rank"]
        rows, rankings, items, ranks = _one_row_per_item(frame, worker, what, others or ())
    else:
        used = candidates(names, "label", _LISTS)[:1]
        if not used or not isinstance(frame[used[0]].dtype, pl.List | pl.Array):
            raise InputError(
                f"{what} has no column 'left' or 'right'; it has {listing(names, 40)}. Give "
                "comparisons as 'left', 'right' and 'label', or rankings as a list in 'label' or "
                "as 'item' and 'rank'."
            )
        rows, rankings, items, ranks = _one_row_per_ranking(frame[used[0]], what)
    _check_items(rows, rankings, items, what)
    first, second = _all_pairs(rankings, rows, what)

    # Always showing the winner on the left would look like a side bias.
    keys = stable_keys(items, 0) ^ stable_keys(worker, 1)[rows]
    turned = keys[first] > keys[second]
    left, right = np.where(turned, second, first), np.where(turned, first, second)
    outcomes = np.sign(ranks[left] - ranks[right]).astype(np.int64) + 1
    if others is None:
        taken = {*used, *candidates(names, "worker", LABELS_SYNONYMS), "label", "ranking"}
        others = [name for name in names if name not in {*taken, "left", "right"}]
    return pl.DataFrame(
        [
            take(worker, rows[first]),
            take(items, left).alias("left"),
            take(items, right).alias("right"),
            take(pl.Series("label", ["left", "tie", "right"]), outcomes),
            pl.Series("ranking", rankings[first], pl.Int64),
            *take_rows(to_frame(frame, what, others), rows[first]),
        ]
    )


def _one_row_per_ranking(lists: pl.Series, what: str) -> tuple[Array, Array, pl.Series, Array]:
    """Return each ranked item's row, ranking, id and rank, grouped by ranking."""
    lists = lists.arr.to_list() if isinstance(lists.dtype, pl.Array) else lists
    sizes = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    rows = np.repeat(np.arange(len(lists)), sizes)
    filled = lists.filter(sizes > 0)
    items = as_ids(filled.explode(empty_as_null=False), what)
    if items.has_nulls():
        row = rows[items.is_null().to_numpy().argmax()]
        raise InputError(f"{what} has a null item in the ranking in row {row} (counting from 0).")
    # Numbered by content, so that the order of the rows changes nothing.
    content = filled.cast(pl.List(pl.String)).list.join("\0").rank("ordinal").to_numpy()
    return rows, np.repeat(content - 1, sizes[sizes > 0]), items, np.arange(len(rows))


def _one_row_per_item(
    frame: pl.DataFrame, worker: pl.Series, what: str, others: Sequence[str]
) -> tuple[Array, Array, pl.Series, Array]:
    if not frame["rank"].dtype.is_numeric():
        raise InputError(
            f"The column 'rank' of {what} must hold numbers, not {frame['rank'].dtype}."
        )
    items = without_nulls(as_ids(frame["item"], what), what)
    ranks = frame["rank"].cast(pl.Float64).to_numpy()
    names = dict.fromkeys([*(n for n in ("example", "ranking") if n in frame.columns), *others])
    keys = pl.DataFrame([worker, *(frame[name] for name in names if name != "worker")])
    rankings = keys.select(pl.struct(pl.all()).rank("dense") - 1).to_series().to_numpy()
    rows = np.flatnonzero(np.isfinite(ranks))
    rows = rows[np.argsort(rankings[rows], kind="stable")]
    return rows, rankings[rows], take(items, rows), ranks[rows]


def _check_items(rows: Array, rankings: Array, items: pl.Series, what: str) -> None:
    codes, distinct = dense_codes(items)
    again = ~pl.Series(rankings.astype(np.int64) * len(distinct) + codes).is_first_distinct()
    if again.any():
        place = int(again.to_numpy().argmax())
        raise InputError(
            f"{what} ranks the item {listing([items[place]])} twice in one ranking, in row "
            f"{rows[place]} (counting from 0). With one row per item, a column 'example' must tell "
            "a worker's rankings apart."
        )


def _all_pairs(rankings: Array, rows: Array, what: str) -> tuple[Array, Array]:
    """List the pairs of positions inside each run of equal ``rankings``."""
    starts = np.flatnonzero(np.diff(rankings.astype(np.int64), prepend=-1))
    sizes = np.diff(starts, append=len(rankings))
    if sizes.max(initial=0) > MAX_RANKED_ITEMS:
        raise InputError(
            f"The ranking in row {rows[starts[sizes.argmax()]]} of {what} (counting from 0) has "
            f"{sizes.max():,} items; the limit is {MAX_RANKED_ITEMS:,}."
        )
    n_later = np.repeat(starts + sizes, sizes) - np.arange(len(rankings)) - 1
    if n_later.sum() > MAX_PAIRS:
        raise InputError(
            f"The rankings in {what} hold {n_later.sum():,} pairs; the limit is {MAX_PAIRS:,}."
        )
    first = np.repeat(np.arange(len(rankings)), n_later)
    return first, first + 1 + np.arange(len(first)) - (n_later.cumsum() - n_later)[first]
