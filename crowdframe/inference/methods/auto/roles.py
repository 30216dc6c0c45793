"""Telling labelling rules from workers who always give one class.

Both give nearly one class, and no confusion matrix can tell them apart. The difference is *which*
examples they answer: the other workers favour a rule's class on its examples, while a constant
worker's examples are like any others.
"""

from typing import NamedTuple

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.engine.posterior import smoothed_shares
from crowdframe.kernels.models import screening as kernels

_RULE_OTHERS, _CONSTANT_OTHERS = 0.02, 0.1
"""The largest share of their answers that may be of other classes."""
_MIN_MISSING = 5
"""How many answers of other classes must be expected, for their absence to mean anything."""
_RULE_LIFT = 0.25
"""On a rule's examples, the other workers give the other classes this much less often."""
_MIN_KAPPA = 0.15
"""Varied workers who agree less may be the guessers, among good workers who saw no rare class."""


class Roles(NamedTuple):
    """Per worker."""

    rule_classes: Array
    """The class that a rule gives, or -1."""
    is_constant: Array

    @property
    def is_rule(self) -> Array:
        return self.rule_classes >= 0

    @property
    def is_modelled(self) -> Array:
        return ~(self.is_rule | self.is_constant)


def find_roles(run: Run) -> Roles:
    """Find the rules and the constant workers."""
    sizes, nobody = run.n_labels, np.zeros(run.n_workers, bool)
    bits = run.sum(_count_bits, (run.n_classes - 1).bit_length())
    favourites = (2 * bits > sizes[:, None]) @ (1 << np.arange(bits.shape[1]))
    favourites = np.minimum(favourites, run.n_classes - 1)
    fewest_others = np.minimum(bits, sizes[:, None] - bits).max(axis=1, initial=0)
    is_lopsided = fewest_others <= _CONSTANT_OTHERS * sizes
    if run.n_classes < 2 or not (is_lopsided & (sizes >= _MIN_MISSING)).any():
        return Roles(np.full(run.n_workers, -1), nobody)

    n_others = sizes - run.sum(_count_favourites, favourites)
    is_lopsided = n_others <= _CONSTANT_OTHERS * sizes
    usual = smoothed_shares(run.sum(_count_classes, ~nobody))[favourites]
    has_one_class = n_others <= _RULE_OTHERS * sizes
    maybe_rule = has_one_class & (sizes * (1 - usual) > _MIN_MISSING)
    prior = np.clip(sizes[maybe_rule].sum() / run.n_responses, 0.01, 0.99)
    if prior > 0.5:  # Among rules, one that seldom fires is a rule too.
        maybe_rule = has_one_class
    is_lopsided &= maybe_rule | (sizes >= _MIN_MISSING)

    shares = smoothed_shares(run.sum(_count_classes, ~is_lopsided))
    found, agreement, n_measured = run.sum(_compare, np.where(is_lopsided, favourites, -1), shares)
    n_compared, n_favoured, surplus, variance = found.T
    usual = shares[favourites]
    log_odds = np.log(prior / (1 - prior)) + n_favoured * np.log1p(_RULE_LIFT * (1 / usual - 1))
    is_rule = maybe_rule & (log_odds + (n_compared - n_favoured) * np.log(1 - _RULE_LIFT) > 0)

    chance = (shares**2).sum()
    kappa = (agreement - chance * n_measured) / ((1 - chance) * n_measured + 20)
    expected = sizes * (1 - (n_favoured + 2 * usual) / (n_compared + 2))
    is_constant = is_lopsided & ~is_rule & (expected > np.maximum(4 * n_others, _MIN_MISSING))
    # A worker whose few other answers tend to be right is cautious, not constant.
    are_cautious = surplus[is_constant].sum() > 3 * np.sqrt(variance[is_constant].sum())
    is_constant &= surplus <= (0 if are_cautious else 2) * np.sqrt(variance) + 1e-9
    return Roles(np.where(is_rule, favourites, -1), is_constant & (kappa > _MIN_KAPPA))


def _count_bits(block: Block, n_bits: int) -> Array:
    bits = np.zeros((block.n_workers, n_bits), np.int64)
    kernels.count_bits(block.workers, block.labels, bits)
    return bits


def _count_favourites(block: Block, favourites: Array) -> Array:
    return np.bincount(block.workers, favourites[block.workers] == block.labels, block.n_workers)


def _count_classes(block: Block, counted: Array) -> Array:
    return np.bincount(block.labels, counted[block.workers], block.n_classes)


def _compare(block: Block, favourites: Array, shares: Array) -> tuple[Array, float, int]:
    found = np.zeros((block.n_workers, 4))
    return found, *kernels.compare_with_varied(*block.responses, favourites, shares, found)
