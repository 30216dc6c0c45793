"""Counting raters who copy each other, such as reruns of one model, as one.

They would seem free of noise, and take all the weight. The test is that of
``inference.methods.auto.copies``, with the correlation in the place of kappa.
"""

from dataclasses import replace

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.methods.auto.copies import busiest, groups_of, link, often_meet
from crowdframe.kernels.models.ratings import sum_pairs
from crowdframe.ratings.encoding import in_order, per_response
from crowdframe.ratings.start import Scale

_MAX_WORKERS = 64
_REACH = 4.0
"""Ratings are cut at this many standard deviations, so that no typing error hides a copy."""


def find_copies(run: Run, scale: Scale) -> Array:
    """For each worker in a group of copies, the code of the group's first worker; otherwise -1."""
    compared, slots = busiest(run, _MAX_WORKERS), np.full(run.n_workers, -1)
    if len(compared) < 4:  # It takes two other workers to tell copies from precise raters.
        return slots
    slots[compared] = np.arange(len(compared))
    n, sums, squares, products = run.sum(_sum_pairs, slots, scale).transpose(2, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = squares - sums**2 / n
        correlation = (products - sums * sums.T / n) / np.sqrt(variances * variances.T)
    room = np.where(np.minimum(variances, variances.T) > 1e-9 * n, n, 0)
    disagreements = np.where(room > 0, room * (1 - correlation.clip(-1, 1)), 0)
    is_close = often_meet(n, run.n_labels[compared])
    first = link(room, disagreements, is_close, np.zeros_like(is_close))
    return groups_of(first, compared, run.n_workers)


def merged(run: Run, voices: Array) -> Run:
    """The run in which the workers of one voice give their mean rating, under that voice's code."""
    return in_order(run.on(run.map(_merge, voices)))


def _sum_pairs(block: Block, slots: Array, scale: Scale) -> Array:
    sums = np.zeros((slots.max() + 1, slots.max() + 1, 4))
    unit = np.sqrt(scale.variance + scale.noise)
    sum_pairs(*block.responses, slots, scale.centre, unit, _REACH, sums)
    return sums


def _merge(block: Block, voices: Array) -> Block:
    owners, sizes = voices[block.workers], np.bincount(voices)
    shared = np.flatnonzero(sizes[owners] > 1)
    examples = per_response(block, np.arange(block.n_examples))[shared]
    _, first, cells = np.unique(
        examples * len(voices) + owners[shared], return_index=True, return_inverse=True
    )
    labels, kept = block.labels.copy(), sizes[owners] == 1
    labels[shared[first]] = np.bincount(cells, labels[shared]) / np.bincount(cells)
    kept[shared[first]] = True
    return replace(block, workers=owners.astype(np.uint32), labels=labels).only(kept)
