"""The member that stands in where one confusion matrix per worker does not fit."""

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, PerBlock, Run
from crowdframe.inference.engine.loop import Loop, Trace
from crowdframe.inference.engine.posterior import (
    class_totals,
    count_correct,
    smoothed_shares,
    sparse_vote_shares,
)
from crowdframe.inference.engine.statistics import Largest
from crowdframe.inference.methods.auto.roles import Roles
from crowdframe.kernels.models import shortlist as kernels
from crowdframe.kernels.models.pooling import crowd_accuracy
from crowdframe.tables.posterior import SparsePosterior

_CROWD_ACCURACY = 5.0


def fit_shortlists(
    run: Run, roles: Roles, loop: Loop, correlation: float
) -> tuple[PerBlock[SparsePosterior], Trace]:
    """Fit one accuracy per worker, weighing only the classes that each example was given."""
    votes = run.map(sparse_vote_shares)
    totals, n_correct, n_labels = votes.sum(class_totals), votes.sum(count_correct), run.n_labels
    shares = smoothed_shares(totals)
    lists = votes.map(_add_spares, np.argsort(-totals.round(6), kind="stable"))
    earlier_right, earlier_wrong = run.past_record()
    n_labels = n_labels + earlier_right + earlier_wrong
    log_odds = n_correct

    def next_round() -> tuple[float, None]:
        nonlocal n_correct, log_odds
        right = n_correct + earlier_right
        crowd = crowd_accuracy(right.sum(), n_labels.sum(), run.n_classes)
        accuracy = (right + _CROWD_ACCURACY * crowd) / (n_labels + _CROWD_ACCURACY)
        accuracy[roles.is_rule] = crowd  # Overlapping rules would only confirm each other.
        log_odds = np.log(accuracy / (1 - accuracy) * max(run.n_classes - 1, 1)).clip(min=0)
        log_odds[roles.is_constant] = 0.0
        n_correct, change = lists.update(_sweep, shares, log_odds, 0.0)
        return change, None

    trace = loop.run("auto", next_round)
    lists.update(_sweep, shares, log_odds, correlation)
    return lists.map(_posterior), trace


def _add_spares(
    _: Block, votes: SparsePosterior, commonest: Array
) -> tuple[SparsePosterior, Array]:
    starts, classes, spares = kernels.add_spares(votes.offsets, votes.classes, commonest)
    return SparsePosterior(starts, classes, np.zeros(len(classes))), spares


def _sweep(
    block: Block,
    lists: tuple[SparsePosterior, Array],
    shares: Array,
    log_odds: Array,
    correlation: float,
) -> tuple[Array, Largest]:
    n_correct = np.zeros(block.n_workers)
    change = kernels.sweep(
        *block.responses,
        block.gold,
        lists[0][:],
        lists[1],
        shares,
        log_odds,
        correlation,
        n_correct,
    )
    return n_correct, Largest(change)


def _posterior(_: Block, lists: tuple[SparsePosterior, Array]) -> SparsePosterior:
    return lists[0]
