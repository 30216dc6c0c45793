"""Placing each edge of a merged box: a robust mean that trusts precise workers more."""

import numpy as np

from crowdframe._typing import Array
from crowdframe.boxes.clusters import Clusters
from crowdframe.kinds.objects.marks import Objects, sums
from crowdframe.kinds.objects.merging import typical_change
from crowdframe.kinds.objects.rates import rates_by, shrunk

_VARIANCE = 0.01  # Of an edge, in box sizes, before any data.
_DEGREES_OF_FREEDOM = 4


class Fusion:
    """An edge is the true edge, plus the worker's bias, plus Student-t noise, all in box sizes."""

    def __init__(self, clusters: Clusters) -> None:
        self._clusters, marks = clusters, clusters.marks
        self._drawn, self._worker = marks.objects.corners, marks.objects.worker
        self.corners = self._means = clusters.means()
        self._size = np.tile(self.corners[:, 2:] - self.corners[:, :2], 2)[clusters.of_mark]
        self._is_checked = clusters.is_checked().astype(np.float64)
        self._refereed = marks.has_referee[marks.objects.example]
        self._on_gold = np.isin(clusters.of_mark, clusters.of_gold)
        self._variance = np.full((len(self._worker), 1), _VARIANCE)
        self._weights = np.full(self._drawn.shape, 1 / _VARIANCE)
        self._extent = _extent(clusters)
        # An edge on which several workers agree exactly, such as the image's border, stays there.
        differs = clusters.total(self._drawn != self._means[clusters.of_mark]) > 0
        self._is_agreed = ~differs & (clusters.support > 1)[:, None]

    def update(self) -> float:
        """Run one round; return the typical move of an edge, in box sizes."""
        clusters, cluster = self._clusters, self._clusters.of_mark
        errors = (self._drawn - self.corners[cluster]) / self._size
        bias = self._bias(errors)
        # The merged edge's own variance keeps a worker from gaining trust by agreeing with itself.
        unsure = ~self._on_gold[:, None] / clusters.total(self._weights)[cluster]
        squares = (errors - bias) ** 2 + unsure
        typical = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + squares / self._variance)
        spread = (typical * squares).mean(axis=1)
        variance, _ = rates_by(self._worker, spread, self._is_checked, self._refereed, _VARIANCE)
        self._variance = variance[:, None]
        self._weights = typical / self._variance
        new = clusters.weighted_means(self._drawn - bias * self._size, self._weights)
        new = np.where(self._is_agreed, self._means, np.clip(new, *self._extent))
        is_inverted = (new[:, 2:] <= new[:, :2]).any(axis=1, keepdims=True)
        new = np.where(is_inverted, self._means, new)
        moves = np.abs(new - self.corners)[cluster] / self._size
        self.corners = new
        return typical_change(moves)

    def _bias(self, errors: Array) -> Array:
        """Each mark's expected error on each edge. Only gold shows what all workers share."""
        weights = self._weights * self._variance * self._is_checked[:, None]
        columns = []
        for error, weight in zip(errors.T, weights.T, strict=True):
            known = weight * self._on_gold
            shared = _beyond_noise(known, error)
            own, total = sums(self._worker, weight * error, 0), sums(self._worker, weight, 0)
            # Centred, or the biases and the merged boxes could drift together.
            own -= total * own.sum() / max(total.sum(), 1e-9)
            columns.append(shared + shrunk(own, total, 0)[self._worker])
        return np.column_stack(columns)


def _extent(clusters: Clusters) -> tuple[Array, Array]:
    """How far the boxes reach in each cluster's example. Beyond that, the image may have ended."""
    marks = clusters.marks
    boxes = Objects.joined(marks.objects, marks.gold)
    low, high = (np.full((len(marks.examples), 2), limit) for limit in (np.inf, -np.inf))
    np.minimum.at(low, boxes.example, boxes.corners[:, :2])
    np.maximum.at(high, boxes.example, boxes.corners[:, 2:])
    return np.tile(low[clusters.example], 2), np.tile(high[clusters.example], 2)


def _beyond_noise(weight: Array, error: Array) -> float:
    """A weighted mean, shrunk to 0 unless it is large beside its standard error."""
    mean = shrunk((weight * error).sum(), weight.sum(), 0)
    # Workers on one object err together, so their errors count as a third as many.
    noise = 3 * ((weight * (error - mean)) ** 2).sum() / max(weight.sum(), 1) ** 2
    return float(mean * max(1 - noise / max(mean**2, 1e-300), 0))
