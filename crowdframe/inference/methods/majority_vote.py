"""Majority vote."""

from crowdframe._checks import checks_options
from crowdframe._typing import By, Table
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.posterior import (
    POSTERIOR,
    sparse_vote_shares,
    start_at_votes,
)
from crowdframe.inference.engine.solve import solve
from crowdframe.inference.result import Inference

_MOST_DENSE_CLASSES = 16


@checks_options
def majority_vote(
    labels: Table,
    *,
    gold: Table | None = None,
    by: By = None,
    seed: int = 0,
) -> Inference:
    """Give each example the class with the most responses.

    The probabilities are the vote shares: scores that sum to 1, not a posterior.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> cf.evaluate(majority_vote(crowd.labels).consensus, crowd.gold)["accuracy"].item() > 0.9
    True
    """
    return solve("majority_vote", _fit, labels, gold, by, seed)


def _fit(run: Run) -> Estimates:
    run.sum(start_at_votes if run.n_classes <= _MOST_DENSE_CLASSES else _keep_given_classes)
    return Estimates()


def _keep_given_classes(block: Block) -> None:
    block.state[POSTERIOR] = sparse_vote_shares(block)
