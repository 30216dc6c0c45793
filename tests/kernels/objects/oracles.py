"""Plain versions of the kernels for spans and boxes."""

import numpy as np


def iou(first, second):
    (low, high), (other_low, other_high) = (np.reshape(c, (2, -1)) for c in (first, second))
    common = np.maximum(np.minimum(high, other_high) - np.maximum(low, other_low), 0).prod()
    return common / ((high - low).prod() + (other_high - other_low).prod() - common)


def agglomerate(corners, worker, pairs, lowest):
    clusters = [[box] for box in range(len(worker))]
    for i, j in pairs:
        a, b = clusters[i], clusters[j]
        apart = set(worker[a]).isdisjoint(worker[b])
        if apart and iou(corners[a].mean(axis=0), corners[b].mean(axis=0)) >= lowest:
            for box in a + b:
                clusters[box] = a + b
    return [min(cluster) for cluster in clusters]
