"""Whether the data can tell good workers from bad ones.

Where workers share few examples or agree little more than chance, EM still finds differences
between them, but they are noise. The measure here needs no fit, so EM cannot inflate it.
"""

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.engine.posterior import smoothed_shares
from crowdframe.kernels.models import auto as kernels

_ENOUGH_EVIDENCE = 6.0


def doubt_about_workers(run: Run, class_counts: Array) -> float:
    """From 1 if nothing can be told about the workers, down to 0 if enough can.

    A worker's evidence is about their number of comparisons, with other workers or with known
    labels, times the square of their kappa in those. ``class_counts`` are those of the responses.
    """
    if run.n_responses == 0 or run.n_classes < 2:
        return 0.0
    shares = smoothed_shares(class_counts)
    lead, variance = run.sum(_lead_over_chance, shares)
    chance = shares @ shares
    evidence = lead**2 / np.maximum(variance, 1e-9) * chance / (1 - chance)
    if run.history is not None:
        evidence += _from_record(*run.past_record(), run.n_classes)
    if (on_gold := run.sum(_record_on_gold)).any():
        evidence += _from_record(on_gold[0], on_gold[1], run.n_classes)
    typical = float(evidence @ run.n_labels) / run.n_responses
    return max(1 - typical / _ENOUGH_EVIDENCE, 0.0)


def _from_record(right: Array, wrong: Array, n_classes: int) -> Array:
    return (right - wrong / (n_classes - 1)) ** 2 / np.maximum(right + wrong, 1)


def _lead_over_chance(block: Block, shares: Array) -> tuple[Array, Array]:
    lead, variance = np.zeros((2, block.n_workers))
    kernels.lead_over_chance(*block.responses, shares, lead, variance)
    return lead, variance


def _record_on_gold(block: Block) -> Array:
    """A row of each worker's right answers on the gold, and a row of their wrong ones."""
    if not block.has_gold:
        return np.zeros((2, block.n_workers), np.int64)
    gold = np.repeat(block.gold, np.diff(block.offsets))
    outcomes = gold == block.labels, (gold >= 0) & (gold != block.labels)
    return np.array([np.bincount(block.workers[x], minlength=block.n_workers) for x in outcomes])
