"""A worker who answers an example again is still one opinion."""

from dataclasses import replace

import numpy as np

from crowdframe.kernels.jit import Array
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
