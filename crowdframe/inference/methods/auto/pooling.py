"""Dawid-Skene with priors learned from the whole crowd.

A worker's accuracy on one class leans on their accuracy overall, and that leans on the crowd's.
Their mistakes lean on the crowd's mistakes. With two ``kinds``, each class has hard and clear
examples, and a worker has a row for each: errors that cluster on hard examples then stop
counting as independent evidence.
"""

from dataclasses import dataclass

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, PerBlock, Run
from crowdframe.inference.engine.posterior import (
    vote_shares,
)
from crowdframe.inference.methods.auto.history import history_weight
from crowdframe.inference.parts import confusions

# How many responses each prior is worth.
_OWN_ACCURACY = 3.0
_CROWD_ACCURACY = 30.0
_STRONGEST = 1000.0
_CLEAR_SHARE = 0.75


def crowd_accuracy(n_correct: float, n_labels: float, n_classes: int) -> float:
    """The crowd's accuracy, held above chance so that an unknown worker is never inverted."""
    return max((n_correct + 2) / (n_labels + 3), min(0.2 + 0.8 / n_classes, 0.6))


@dataclass
class PooledModel:
    """The model's state between rounds."""

    run: Run
    kinds: int
    posterior: PerBlock[Array]
    counted: confusions.Tally

    @classmethod
    def start(cls, run: Run, kinds: int) -> "PooledModel":
        posterior = run.map(_start) if kinds == 1 else run.map(_hard_and_clear)
        return cls(run, kinds, posterior, posterior.sum(confusions.tally))

    def next_round(self, independent: bool = False) -> tuple[float, None]:
        """Run a round of EM.

        If the workers are ``independent``, the data can be trusted to show which classes are hard
        for all, and how much workers differ by class. Otherwise both would feed EM's drift.
        """
        shares = self.counted.totals + 0.5
        shares /= shares.sum()
        self.counted = confusions.e_step(self.posterior, shares, self._likelihood(independent))
        return self.counted.change, None

    def accuracy_by_class(self) -> Array:
        """Each worker's chance of a right answer on each class, allowing for hard classes."""
        return self._accuracy(self._counts(), by_class=True, learn_strength=False)[0]

    def worker_record(self) -> tuple[Array, Array]:
        """Each worker's expected right answers and all their answers, history included."""
        counts = self._counts()
        return np.einsum("wls,ls->w", counts, self._is_right()), np.einsum("wls->w", counts)

    def _is_right(self) -> Array:
        return np.eye(self.run.n_classes).repeat(self.kinds, axis=1)

    def _counts(self) -> Array:
        if self.run.history is None:
            return self.counted.counts
        past = confusions.with_history(self.run, np.zeros((self.run.n_classes,) * 2))
        # A history does not say which examples were hard, so it blurs the two kinds.
        weight = history_weight(self.run, strict=self.kinds > 1) / self.kinds
        return self.counted.counts + weight * past.repeat(self.kinds, axis=2)

    def _accuracy(self, counts: Array, by_class: bool, learn_strength: bool) -> tuple[Array, float]:
        """Each worker's accuracy in each hidden state, and its prior's worth in responses."""
        seen, right = (
            np.einsum("wls->ws", counts),
            np.einsum("wls,ls->ws", counts, self._is_right()),
        )
        crowd = crowd_accuracy(right.sum(), seen.sum(), self.run.n_classes)

        def pooled(axes: str) -> Array:
            n_right, n_seen = np.einsum(axes, right), np.einsum(axes, seen)
            return (n_right + _CROWD_ACCURACY * crowd) / (n_seen + _CROWD_ACCURACY)

        prior = pooled("ws->w")[:, None]
        if by_class:  # Otherwise the common class would set the accuracy on a rare one.
            odds = _odds(prior) * _odds(pooled("ws->s")) / _odds(crowd)
            prior = odds / (1 + odds)
        strength = _learned_strength(right, seen, prior) if learn_strength else _OWN_ACCURACY
        return (right + strength * prior) / (seen + strength), strength

    def _likelihood(self, independent: bool) -> Array:
        counts, is_right, n_classes = self._counts(), self._is_right(), self.run.n_classes
        accuracy, strength = self._accuracy(counts, independent, independent)
        if n_classes <= 2:
            mistakes = 1.0 - is_right
        else:
            mistakes = counts * (1.0 - is_right)
            usual = mistakes.sum(axis=0) + 1.0 - is_right
            mistakes += usual / usual.sum(axis=0) * (n_classes - 1) * strength / _OWN_ACCURACY
            mistakes = confusions.normalized(mistakes)
        return accuracy[:, None] * is_right + (1.0 - accuracy[:, None]) * mistakes


def _odds(probability: Array | float) -> Array:
    return np.divide(probability, 1 - probability)


def _start(block: Block, use_gold: bool = True) -> Array:
    """The vote shares; even shares for an example whose only responses were set aside."""
    shares = vote_shares(block, use_gold)
    shares[np.isnan(shares[:, 0])] = 1 / block.n_classes
    return shares


def _learned_strength(right: Array, seen: Array, overall: Array) -> float:
    """Fit the beta-binomial's spread by moments: the less workers vary by class, the stronger."""
    excess = ((right - seen * overall) ** 2 / (overall * (1 - overall)) - seen).sum()
    pairs = np.maximum(seen * (seen - 1), 0).sum()
    return max(_OWN_ACCURACY, min(pairs / excess, _STRONGEST)) if excess > 0 else _STRONGEST


def _hard_and_clear(block: Block) -> Array:
    """Start at the vote shares, calling an example clear if enough responses give its class."""
    shares = _start(block)
    given = _start(block, use_gold=False) if block.gold.max(initial=-1) >= 0 else shares
    clear = 1 / (1 + np.exp(30 * (_CLEAR_SHARE - given)))
    split = np.stack([shares * (1 - clear), shares * clear], axis=2)
    return split.reshape(block.n_examples, 2 * block.n_classes)
