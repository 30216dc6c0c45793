"""Grouping the boxes that different workers drew around one object."""

import numpy as np

from crowdframe.kernels.jit import Array, kernel
from crowdframe.kernels.objects.overlaps import iou


@kernel
def agglomerate(
    corners: Array, worker: Array, n_workers: int, first: Array, second: Array, lowest: float
) -> Array:
    """Take the pairs of boxes in order and join their clusters; return each box's first fellow.

    Two clusters join if they share no worker and their mean boxes have an IoU of ``lowest``.
    """
    n = len(worker)
    cluster, last, following = np.arange(n), np.arange(n), np.full(n, -1)
    means, sizes = corners.copy(), np.ones(n)
    seen_at = np.full(n_workers, -1)
    refused = np.full(n, -1)  # Clusters that share a worker always will: do not check again.
    for pair in range(len(first)):
        a, b = cluster[first[pair]], cluster[second[pair]]
        a, b = min(a, b), max(a, b)
        if a == b or refused[b] == a or iou(means, a, means, b) < lowest:
            continue
        box = a
        while box >= 0:
            seen_at[worker[box]] = pair
            box = following[box]
        box = b
        while box >= 0 and seen_at[worker[box]] != pair:
            box = following[box]
        if box >= 0:
            refused[b] = a
            continue
        box = b
        while box >= 0:
            cluster[box] = a
            box = following[box]
        following[last[a]], last[a] = b, last[b]
        sizes[a] += sizes[b]
        for edge in range(corners.shape[1]):
            means[a, edge] += (means[b, edge] - means[a, edge]) * sizes[b] / sizes[a]
    return cluster
