"""Who said what about each example, a worker who answers again being still one voice."""

from dataclasses import replace

import numpy as np

from crowdframe._typing import Array
from crowdframe.tables.encoding import Crowd


def starts_turn(crowd: Crowd) -> Array:
    """Mark the first response of each turn: all that one worker said about one example."""
    first = np.ones(len(crowd.workers), bool)
    first[1:] = crowd.workers[1:] != crowd.workers[:-1]
    first[crowd.offsets[:-1][np.diff(crowd.offsets) > 0]] = True
    return first


def starts_answer(crowd: Crowd) -> Array:
    """Mark the responses that are no identical repeat."""
    first = starts_turn(crowd)
    first[1:] |= crowd.labels[1:] != crowd.labels[:-1]
    return first


def only(crowd: Crowd, kept: Array) -> Crowd:
    """Keep the marked responses. Codes stay as they are, so an example may be left with none."""
    if kept.all():
        return crowd
    before = np.concatenate([np.zeros(1, np.uint32), np.cumsum(kept, dtype=np.uint32)])
    return replace(
        crowd, offsets=before[crowd.offsets], workers=crowd.workers[kept], labels=crowd.labels[kept]
    )


def turn_sizes(crowd: Crowd) -> Array:
    """For each response, how many its turn holds."""
    sizes = np.diff(np.flatnonzero(starts_turn(crowd)), append=len(crowd.workers))
    return np.repeat(sizes, sizes)


def seconded(crowd: Crowd, weights: Array) -> Array:
    """For each response, the ``weights`` of the others that give its example the same label."""
    cells = crowd.examples().astype(np.int64) * crowd.n_classes + crowd.labels
    if crowd.n_examples * crowd.n_classes > 4 * len(cells):
        cells = np.unique(cells, return_inverse=True)[1]
    return np.bincount(cells, weights)[cells] - weights


def voices(crowd: Crowd) -> Array:
    """How many different workers answered each example."""
    return np.bincount(crowd.examples()[starts_turn(crowd)], minlength=crowd.n_examples)


def accuracy_of_equals(agreement: Array, n_classes: int) -> Array:
    """The accuracy p at which two workers agree so often: p² + (1 − p)² ÷ (K − 1) of the time.

    Agreement below chance has no such p, and is returned as it is.
    """
    chance = 1 / max(n_classes, 2)
    beyond = np.sqrt(np.maximum(agreement - chance, 0) * (1 - chance))
    return np.clip(np.minimum(agreement, chance) + beyond, agreement, 1)
