"""The member that stands in where a confusion matrix a worker does not fit."""

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.inference.engine.loop import Loop, Trace
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
    Scores,
    class_totals,
    count_correct,
    sparse_vote_shares,
)
from crowdframe.inference.methods.auto.pooling import crowd_accuracy
from crowdframe.kernels.models import shortlist as kernels

_CROWD_ACCURACY = 5.0


def fit_shortlists(run: Run, loop: Loop, correlation: float) -> Trace:
    """Fit one accuracy a worker, weighing only the classes that each example was given."""
    totals, n_correct, n_labels = run.sum(_start)
    shares = (totals + 0.5) / (totals + 0.5).sum()
    run.sum(_add_spares, np.argsort(-totals.round(6), kind="stable"))
    earlier_right, earlier_wrong = run.past_record()
    n_labels = n_labels + earlier_right + earlier_wrong
    log_odds = n_correct

    def next_round() -> tuple[float, None]:
        nonlocal n_correct, log_odds
        right = n_correct + earlier_right
        crowd = crowd_accuracy(right.sum(), n_labels.sum(), run.n_classes)
        accuracy = (right + _CROWD_ACCURACY * crowd) / (n_labels + _CROWD_ACCURACY)
        log_odds = np.log(accuracy / (1 - accuracy) * max(run.n_classes - 1, 1)).clip(min=0)
        n_correct, change = run.sum(_sweep, shares, log_odds, 0.0)
        return change, None

    trace = loop.run("auto", next_round)
    run.sum(_sweep, shares, log_odds, correlation)
    return trace


def _start(block: Block) -> tuple[Array, Array, Array]:
    block.state[POSTERIOR] = sparse_vote_shares(block)
    n_labels = np.bincount(block.responses[1], minlength=block.n_workers)
    return class_totals(block), count_correct(block), n_labels


def _add_spares(block: Block, commonest: Array) -> None:
    votes = block.state[POSTERIOR]
    starts, classes, block.state["spares"] = kernels.add_spares(
        votes.starts, votes.classes, commonest
    )
    block.state[POSTERIOR] = Scores(starts, classes, np.zeros(len(classes)))


def _sweep(
    block: Block, shares: Array, log_odds: Array, correlation: float
) -> tuple[Array, Largest]:
    n_correct = np.zeros(block.n_workers)
    lists = tuple(block.state[POSTERIOR]), block.state["spares"]
    change = kernels.sweep(
        *block.responses, block.gold, *lists, shares, log_odds, correlation, n_correct
    )
    return n_correct, Largest(change)
