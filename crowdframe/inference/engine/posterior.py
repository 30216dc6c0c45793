"""A block's probabilities: their start at the votes, and the labels that follow from them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.kernels.models import decoding as kernels
from crowdframe.kernels.models import votes
from crowdframe.tables.ids import stable_keys, take

POSTERIOR = "posterior"
"""Where in a block's state a method leaves its result: examples by classes, or ``Scores``."""


class Scores(NamedTuple):
    """Probabilities as the decoding kernels take them."""

    starts: Array
    classes: Array
    values: Array

    @classmethod
    def of(cls, posterior: "Array | Scores") -> "Scores":
        if isinstance(posterior, Scores):
            return posterior
        starts = np.arange(0, posterior.size + 1, posterior.shape[1])
        return cls(starts, np.empty(0, np.uint32), posterior.reshape(-1))

    def class_of(self, entries: Array, examples: Array | slice) -> Array:
        return self.classes[entries] if len(self.classes) else entries - self.starts[examples]

    def rows(self) -> tuple[Array, Array]:
        """The example and the class of every entry."""
        examples = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return examples, self.class_of(np.arange(len(examples)), examples)


class Rule(NamedTuple):
    """How labels follow from probabilities, where it is not "the likeliest, ties by hash"."""

    costs: Array | None = None
    tie_winner: int | None = None


def vote_shares(block: Block, use_gold: bool = True) -> Array:
    """Each example's vote shares, or its gold label: where most methods start."""
    offsets, _, labels = block.responses
    shares = np.zeros((block.n_examples, block.n_classes))
    votes.vote_shares(
        offsets, labels, block.gold if use_gold else np.full_like(block.gold, -1), shares
    )
    return shares


def sparse_vote_shares(block: Block) -> Scores:
    """As ``vote_shares``, in memory that does not grow with the classes."""
    offsets, _, labels = block.responses
    return Scores(*votes.sparse_vote_shares(offsets, labels, block.gold, block.n_classes))


def start_at_votes(block: Block) -> None:
    """Take the vote shares as the posterior."""
    block.state[POSTERIOR] = vote_shares(block)


def count_correct(block: Block) -> Array:
    """Each worker's summed probability of the labels that they gave."""
    n_correct = np.zeros(block.n_workers)
    kernels.count_correct(*block.responses, *Scores.of(block.state[POSTERIOR]), n_correct)
    return n_correct


def class_totals(block: Block) -> Array:
    """The expected number of examples of each class."""
    posterior = block.state[POSTERIOR]
    if isinstance(posterior, Scores):
        return np.bincount(posterior.classes, posterior.values, block.n_classes)
    return column_sums(posterior)


def column_sums(matrix: Array) -> Array:
    """``matrix.sum(axis=0)``, which NumPy does slowly on few columns."""
    return np.einsum("ij->j", matrix)


def settle(run: Run) -> None:
    """Hold a method's result to what all promise: gold is kept, and unanimous data comes back."""
    run.sum(_settle, run.history is None and not run.sum(_has_dissent))


def _has_dissent(block: Block) -> Largest:
    return Largest(not kernels.is_unanimous(block.offsets, block.labels, block.gold))


def _settle(block: Block, unanimous: bool) -> None:
    posterior = block.state[POSTERIOR]
    if isinstance(posterior, Scores):  # Only gold or a class that was given can win there.
        return
    if unanimous:
        # Nothing in the data shows an error, so only a prior can have overruled these workers.
        given = block.labels[block.offsets[:-1]]
        rivals = posterior.copy()
        rivals[np.arange(len(given)), given] = -1.0
        margin = posterior[np.arange(len(given)), given] - rivals.max(axis=1)
        overruled = np.flatnonzero(margin <= kernels.TIE_TOLERANCE)
        lean_towards(posterior, overruled, given[overruled])
    known = np.flatnonzero(block.gold >= 0)
    posterior[known] = 0.0
    posterior[known, block.gold[known]] = 1.0


def lean_towards(posterior: Array, rows: Array, classes: Array) -> None:
    """Give two thirds of these rows' mass to these classes, so that they win outright."""
    posterior[rows] /= 3
    posterior[rows, classes] += 2 / 3


def decide(block: Block, classes: pl.Series, rule: Rule, seed: int) -> tuple[Array, Array, Array]:
    """Choose each example's class; return it with its probability, and whether it was a tie."""
    scores = merit = Scores.of(block.state[POSTERIOR])
    if rule.costs is not None:
        savings = -(block.state[POSTERIOR] @ rule.costs) / max(rule.costs.max(), 1e-300)
        known = np.flatnonzero(block.gold >= 0)
        savings[known, block.gold[known]] = 1.0
        merit = Scores.of(savings)
    best, tied = np.empty(block.n_examples, np.int64), np.empty(block.n_examples, np.bool_)
    kernels.pick_best(merit.starts, merit.values, best, tied)
    if len(rows := np.flatnonzero(tied)):
        if rule.tie_winner is not None:
            best[rows] = merit.starts[rows] + rule.tie_winner
        else:
            keys = stable_keys(take(block.examples, rows), seed)
            kernels.break_ties(*merit, rows, keys, stable_keys(classes, seed), best)
    chosen = scores.class_of(best, slice(block.n_examples))
    return chosen.astype(np.int32), np.minimum(scores.values[best], 1.0), tied
