"""What tables of comparisons and of scores must hold."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdframe._messages import counted, listing
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.kinds import Kind
from crowdframe.preferences.rankings import holds_rankings, ranking_pairs
from crowdframe.preferences.workers import worker_ids
from crowdframe.tables.columns import (
    LABELS_SYNONYMS,
    Synonyms,
    candidates,
    find_columns,
    spelled_like,
)
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.ids import as_ids, cast_like, comparable, dense_codes, take
from crowdframe.tables.schemas import take_rows, without_nulls

SIDES = pl.Enum(["left", "tie", "right"])
"""The type of a checked label. Its codes are the kernels' outcomes."""

_COLUMNS: Synonyms = {
    "left": ("a", "itema", "modela", "first", "item1"),
    "right": ("b", "itemb", "modelb", "second", "item2"),
    "label": (*LABELS_SYNONYMS["label"], "winner", "choice", "preference"),
}
_SCORE_COLUMNS: Synonyms = {"item": ("model", "example"), "score": ("rating", "label", "gold")}
_TIES = ("tie", "draw", "equal", "tie (bothbad)", "both_bad")
_WORDS = {"left": 0, "model_a": 0, "right": 2, "model_b": 2} | dict.fromkeys(_TIES, 1)
_BLANK, _UNKNOWN = 3, 4


def comparisons_table(table: Table, what: str, others: Sequence[str] = ()) -> pl.DataFrame:
    """Check comparisons or rankings; return ``worker, left, right, label`` and ``others``."""
    names = column_names(table, what)
    if holds_rankings(names):
        table = ranking_pairs(table, what, [name for name in others if name != "ranking"])
        names = table.columns
    found = _comparison_columns([name for name in names if name not in others], what)
    frame = to_frame(table, what, list(dict.fromkeys([*found.values(), *others])))
    left, right, label = (as_ids(frame[name], what).alias(role) for role, name in found.items())
    if found["label"] == found["left"]:
        label = pl.Series("label", ["left"], SIDES).new_from_index(0, frame.height)
    left, right = comparable(without_nulls(left, what), without_nulls(right, what))
    if (same := left == right).any():
        row = int(same.to_numpy().argmax())
        raise InputError(
            f"{what} compares the item {left[row]!r} with itself in row {row} (counting from 0), "
            f"and has {counted(int(same.sum()), 'such row')} in all. To drop such rows, use "
            f"{what}.filter(pl.col({found['left']!r}) != pl.col({found['right']!r}))."
        )
    outcomes = _outcomes(left, right, label, what)
    sides = pl.Series("label", outcomes).scatter(np.flatnonzero(outcomes == _BLANK), None)
    worker = worker_ids(table, what, frame.height, others)
    return pl.DataFrame([worker, left, right, sides.cat.to(SIDES), *(frame[n] for n in others)])


def _comparison_columns(names: Sequence[str], what: str) -> dict[str, str]:
    """Find ``left, right, label``. A table may instead list each winner and loser."""
    winners, losers = spelled_like("winner", names), spelled_like("loser", names)
    if len(winners) == len(losers) == 1 and not candidates(names, "left", _COLUMNS):
        return {"left": winners[0], "right": losers[0], "label": winners[0]}
    return find_columns(names, _COLUMNS, what)


def _outcomes(left: pl.Series, right: pl.Series, label: pl.Series, what: str) -> Array:
    """Read the whole column as sides if it can be, and otherwise as the names of the winners."""
    outcomes = np.full(len(label), _BLANK, np.uint8)
    if label.dtype in (pl.String, SIDES):  # The usual case, without hashing each label.
        plain = label.cast(SIDES, strict=False)
        if plain.null_count() == label.null_count():
            return plain.to_physical().fill_null(_BLANK).to_numpy()
    given = label.is_not_null().to_numpy()
    codes, distinct = dense_codes(label.drop_nulls())
    words = distinct.cast(pl.String).str.strip_chars().str.to_lowercase()
    meanings = [_WORDS.get(word, _UNKNOWN) if word else _BLANK for word in words]
    outcomes[given] = np.array(meanings, np.uint8)[codes]
    if _UNKNOWN not in meanings:
        return outcomes
    winner = cast_like(label, left.dtype)
    as_sides, outcomes = outcomes, np.where(outcomes % 2, outcomes, _UNKNOWN).astype(np.uint8)
    for outcome, items in ((0, left), (2, right)):
        outcomes[winner.eq_missing(items).to_numpy()] = outcome
    outcomes = np.where(outcomes == _UNKNOWN, as_sides, outcomes)
    if len(bad := np.flatnonzero(outcomes == _UNKNOWN)):
        row = int(bad[0])
        raise InputError(
            f"{what} has the label {listing([label[row]])} in row {row} (counting from 0), which "
            f"compares {listing([left[row]])} with {listing([right[row]])}. A label must be "
            "'left', 'right', 'tie' or the winning item."
        )
    return outcomes


def scores_table(table: Table, what: str, others: Sequence[str] = ()) -> pl.DataFrame:
    """Check gold or a leaderboard; return ``item, score`` and ``others``, one row per item."""
    names = [name for name in column_names(table, what) if name not in others]
    by_rank = "score" not in names and "rank" in names
    found = find_columns(names, _SCORE_COLUMNS, what, {"score": "rank"} if by_rank else None)
    frame = to_frame(table, what, [*found.values(), *others])
    items, scores = without_nulls(as_ids(frame[:, 0], what).alias("item"), what), frame[:, 1]
    if not scores.dtype.is_numeric() and scores.null_count() < len(scores):
        raise InputError(
            f"The column {scores.name!r} of {what} must hold numbers, not {scores.dtype}."
        )
    scores = (scores.cast(pl.Float64).fill_nan(None) * (-1 if by_rank else 1)).alias("score")
    if len(infinite := np.flatnonzero(np.isinf(scores.to_numpy()))):
        raise InputError(f"{what} has an infinite score in row {infinite[0]} (counting from 0).")
    return pl.DataFrame([items, scores, *(frame[name] for name in others)])


def known_scores(scores: pl.DataFrame, what: str) -> pl.DataFrame:
    """Keep one row per item that has a score, sorted by item. Two different scores are an error."""
    scores = take_rows(scores, np.flatnonzero(scores["score"].is_not_null().to_numpy()))
    codes, items = dense_codes(scores["item"])
    given, kept = scores["score"].to_numpy(), np.empty(len(items))
    kept[codes] = given
    if len(conflicts := np.flatnonzero(kept[codes] != given)):
        raise InputError(
            f"{what} gives the item {listing(take(scores['item'], conflicts[:1]))} two scores. "
            "Keep one row per item; for several leaderboards in one table, pass by=."
        )
    return pl.DataFrame([items, pl.Series("score", kept)])


KIND = Kind(comparisons_table, scores_table, "item", ("left", "right"), with_gold=None)
