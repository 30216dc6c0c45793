"""Grouping the workers' boxes into candidate objects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdframe._typing import Array
from crowdframe.kernels.objects.clusters import agglomerate
from crowdframe.kinds.objects.marks import Marks, Objects, run_starts, sums


@dataclass(frozen=True)
class Clusters:
    """Each has at most one box from each worker, and at most one from gold."""

    marks: Marks
    of_mark: Array
    of_gold: Array
    example: Array
    support: Array
    """The number of workers in each."""
    neighbours: Array
    """The IoUs between boxes of one worker, which show how much different objects overlap."""

    @classmethod
    def of(cls, marks: Marks, iou: float) -> "Clusters":
        every = Objects.joined(marks.objects, marks.gold)
        order = every.order()
        boxes = every[order]
        i, j, overlap = marks.overlaps(boxes, iou)
        # Sorting by example too keeps the kernel's reads close together.
        best = np.lexsort((boxes.label[i] != boxes.label[j], -overlap.round(9), boxes.example[i]))
        n_owners = len(marks.workers) + 1
        first = agglomerate(boxes.corners, boxes.worker + 1, n_owners, i[best], j[best], float(iou))
        is_first, of_row = first == np.arange(len(first)), np.empty(len(first), np.int64)
        of_row[order] = (np.cumsum(is_first) - 1)[first]
        of_mark, of_gold = np.split(of_row, [len(marks.objects)])
        support = np.bincount(of_mark, minlength=is_first.sum())
        neighbours = overlap[(boxes.worker[i] == boxes.worker[j]) & (boxes.worker[i] >= 0)]
        return cls(marks, of_mark, of_gold, boxes.example[is_first], support, neighbours)

    def __len__(self) -> int:
        return len(self.example)

    def total(self, values: Array) -> Array:
        """Add up a row of values of each mark by cluster."""
        return np.column_stack([sums(self.of_mark, column, len(self)) for column in values.T])

    def means(self) -> Array:
        """The mean of each cluster's boxes, or its gold box."""
        return self.weighted_means(self.marks.objects.corners, np.ones((len(self.of_mark), 4)))

    def weighted_means(self, corners: Array, weights: Array) -> Array:
        """Average each edge. Equal edges are returned exactly, and gold is kept."""
        base = self._lowest
        shifts = self.total(weights * (corners - base[self.of_mark]))
        means = base + shifts / np.where(self.support[:, None], self.total(weights), 1)
        means[self.of_gold] = self.marks.gold.corners
        return means

    @cached_property
    def _lowest(self) -> Array:
        lowest = np.full((len(self), 4), np.inf)
        np.minimum.at(lowest, self.of_mark, self.marks.objects.corners)
        return lowest

    def shares(self) -> Array:
        """The share of an example's workers who are in each cluster."""
        return self.support / self.marks.n_viewers[self.example]

    def is_checked(self) -> Array:
        """Whether each mark has another worker's box, or gold, beside it."""
        return (self.support + np.bincount(self.of_gold, minlength=len(self)) > 1)[self.of_mark]


@dataclass(frozen=True)
class Options:
    """The classes that were given in each cluster, sorted by cluster."""

    clusters: Clusters
    cluster: Array
    label: Array
    of_mark: Array
    of_gold: Array

    @classmethod
    def of(cls, clusters: Clusters) -> "Options":
        marks = clusters.marks
        owner = np.append(clusters.of_mark, clusters.of_gold)
        keys = owner * marks.n_classes + np.append(marks.objects.label, marks.gold.label)
        distinct, of_row = np.unique(keys, return_inverse=True)
        cluster, label = np.divmod(distinct, marks.n_classes)
        return cls(clusters, cluster, label, *np.split(of_row, [len(marks.objects)]))

    def counts(self) -> Array:
        """How many workers gave each option."""
        return np.bincount(self.of_mark, minlength=len(self.label))

    def cases(self) -> tuple[Array, Array]:
        """Pair each mark with each option of its cluster."""
        counts = np.bincount(self.cluster)[self.clusters.of_mark]
        mark = np.arange(len(counts)).repeat(counts)
        shift = np.searchsorted(self.cluster, self.clusters.of_mark) - (np.cumsum(counts) - counts)
        return mark, np.arange(len(mark)) + shift[mark]

    def best(self, score: Array, seed: int) -> Array:
        """The option with the highest score in each cluster."""
        ties = self.clusters.marks.tie_keys(self.clusters.example[self.cluster], self.label, seed)
        order = np.lexsort((ties, -score.round(9), self.cluster))
        return order[run_starts(self.cluster[order])]
