"""Where another label is most worth its cost."""

from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.analysis.grouped import per_group
from crowdframe.inference import Inference, MethodLike, infer_encoded, record_of
from crowdframe.tables.duplicates import (
    first_of_duplicates,
    keep_responses,
    own_response_counts,
    workers_per_example,
)
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.ids import dense_codes, positions, stable_keys, take
from crowdframe.tables.posterior import SparsePosterior
from crowdframe.tables.results import count_columns, float_columns
from crowdframe.tables.schemas import take_rows

SURE = 0.95
_VOTE_WEIGHT = 0.3
"""A model is surest where it is most wrong about a worker, so the plain vote keeps a say."""


@checks_options
def review_queue(
    labels: Table,
    *,
    budget: int | None = None,
    gold: Table | None = None,
    method: MethodLike = "auto",
    by: By = None,
    seed: int = 0,
) -> pl.DataFrame:
    """List the examples where another label is most likely to matter.

    Parameters
    ----------
    labels : table
        One row per response, with the columns ``worker, example, label``.
    budget : int, optional
        How many examples to list. By default, all. With ``by``, all groups share it.
    gold : table, optional
        Known labels. They inform the method, and their examples are never listed.
    method : str or function
        How to infer the labels, as in ``infer``.
    by : str or list of str, optional
        Columns whose groups are fitted separately.
    seed : int
        Decides ties.

    Returns
    -------
    polars.DataFrame
        ``example, label, confidence, runner_up, runner_up_probability, n_labels, priority,
        reason``, the most urgent first. ``priority`` runs from 0 to 1. It is highest where
        ``label`` leads the ``runner_up`` least, both by ``method`` and in the majority vote.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann", "bob"] * 2, "example": [1, 1, 2, 2]})
    >>> labels = labels.with_columns(label=pl.Series(["cat", "cat", "cat", "dog"]))
    >>> review_queue(labels, budget=1, method="majority_vote").select("example", "reason").rows()
    [(2, 'tie')]
    """
    if budget is not None:
        check_number("budget", budget, 0, whole=True)
    rank = partial(_queue, budget=budget, method=method, seed=seed)
    queue = per_group(
        rank,
        by,
        {"labels": labels, "gold": gold},
        optional="gold",
        all_columns=record_of(method) is None,
    )
    return take_rows(queue, np.argsort(-queue["priority"].to_numpy(), kind="stable")[:budget])


def _queue(
    labels: pl.DataFrame,
    gold: pl.DataFrame | None,
    *,
    budget: int | None,
    method: MethodLike,
    seed: int,
) -> pl.DataFrame:
    if gold is not None:
        own = positions(gold["example"], dense_codes(labels["example"])[1]) >= 0
        gold = take_rows(gold, np.flatnonzero(own))
    crowd = encode(labels, gold)
    return queue_of(crowd, infer_encoded(crowd, method, seed=seed), budget, seed)


def queue_of(crowd: Crowd, fit: Inference, budget: int | None, seed: int) -> pl.DataFrame:
    """The review queue of a crowd that has been fitted."""
    ids, consensus = crowd.example_ids, fit.consensus
    answered = consensus if ids.rows is None else take_rows(consensus, ids.rows)
    chosen, confidence = (
        positions(answered["label"], crowd.classes),
        answered["confidence"].to_numpy(),
    )
    rival, rival_probability = _runner_up(SparsePosterior.over(crowd, fit.probabilities), chosen)
    if crowd.n_classes == 2:
        rival = 1 - chosen

    n_voices = workers_per_example(crowd)
    votes, rival_votes = _votes_for(crowd, chosen, rival)
    lead = (1 - _VOTE_WEIGHT) * (confidence - rival_probability)
    lead += _VOTE_WEIGHT * (votes - rival_votes) / (n_voices + 1)
    reasons = {
        "one response": n_voices == 1,
        "tie": answered["tied"].to_numpy(),
        "overrules the vote": votes < rival_votes,
        "workers disagree": votes < n_voices - 1e-9,
        "weak evidence": confidence < SURE,
        "settled": np.ones(len(votes), bool),
    }
    reason = np.argmax(list(reasons.values()), axis=0)

    priority = ids.spread(np.clip(1 - lead, 0, 1).round(9), 1.0)
    n_labels = ids.spread(np.diff(crowd.offsets), 0)
    rows = _most_urgent(priority, n_labels, crowd, budget, seed)
    names = pl.Series("reason", [*reasons, "no response"])
    return pl.DataFrame(
        [
            *(take(consensus[name], rows) for name in ("example", "label", "confidence")),
            take(crowd.classes, ids.spread(rival, -1)[rows]).alias("runner_up"),
            *float_columns(
                runner_up_probability=ids.spread(
                    np.where(rival < 0, np.nan, rival_probability), np.nan
                )[rows]
            ),
            *count_columns(n_labels=n_labels[rows]),
            *float_columns(priority=priority[rows]),
            take(names, ids.spread(reason, len(reasons))[rows]),
        ]
    )


def _runner_up(posterior: SparsePosterior, chosen: Array) -> tuple[Array, Array]:
    """Each example's likeliest class beside the ``chosen`` one, or -1, and its probability."""
    examples = posterior.examples()
    rivals = posterior.probabilities * (posterior.classes != chosen[examples])
    highest = np.zeros(len(chosen))
    np.maximum.at(highest, examples, rivals)
    top = (rivals > 0) & (rivals >= highest[examples] * (1 - 1e-9))
    rival = np.full(len(chosen), -1)
    np.maximum.at(rival, examples[top], posterior.classes[top].astype(np.int64))
    return rival, highest


def _votes_for(crowd: Crowd, *classes: Array) -> list[Array]:
    crowd = keep_responses(crowd, first_of_duplicates(crowd))
    examples, weights = crowd.examples(), 1 / own_response_counts(crowd)
    return [
        np.bincount(examples, weights * (crowd.labels == own[examples]), crowd.n_examples)
        for own in classes
    ]


def _most_urgent(
    priority: Array, n_labels: Array, crowd: Crowd, budget: int | None, seed: int
) -> Array:
    """Rank the examples without gold. Equals are drawn by lot, which favours no range of ids."""
    rows = np.flatnonzero(crowd.all_gold < 0)
    if budget is not None and 0 < budget < len(rows):
        rows = rows[priority[rows] >= np.partition(priority[rows], -int(budget))[-int(budget)]]
    lots = stable_keys(take(crowd.example_ids.all, rows), seed)
    return rows[np.lexsort((lots, n_labels[rows], -priority[rows]))][:budget]
