"""The graph of compared items, and the curvature of a likelihood on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crowdframe._messages import listing, warn
from crowdframe._typing import Array
from crowdframe.kernels.models import preferences as kernels
from crowdframe.preferences.comparisons import Comparisons
from crowdframe.tables.ids import take

_MAX_ITEMS_IN_TABLE = 2_000
_MAX_SOLVER_STEPS = 300


@dataclass(frozen=True)
class Graph:
    """One edge per compared pair, from the lower item code to the higher."""

    n_items: int
    pair_of_row: Array
    lower: Array
    higher: Array

    @classmethod
    def of(cls, data: Comparisons) -> Self:
        n_items, left, right = len(data.items), data.left, data.right
        if n_items <= _MAX_ITEMS_IN_TABLE:
            return cls(n_items, *kernels.number_pairs(left, right, n_items))
        keys = np.minimum(left, right).astype(np.int64) * n_items + np.maximum(left, right)
        pairs, pair_of_row = np.unique(keys, return_inverse=True)
        return cls(n_items, *(x.astype(np.uint32) for x in (pair_of_row, *divmod(pairs, n_items))))

    def count_outcomes(self, data: Comparisons) -> Array:
        """The lower item's wins, ties and losses in each pair, as three rows."""
        return kernels.count_pairs(*data.rows[1:], self.pair_of_row, len(self.lower)).T

    def per_item(self, on_lower: Array, on_higher: Array) -> Array:
        """Sum values at the two ends of the edges."""
        ends = ((self.lower, on_lower), (self.higher, on_higher))
        return sum((np.bincount(*end, self.n_items) for end in ends), np.zeros(self.n_items))

    @cached_property
    def groups(self) -> Array:
        """Each item's connected group."""
        edges = (np.ones(len(self.lower), np.bool_), (self.lower, self.higher))
        matrix = sparse.coo_array(edges, (self.n_items, self.n_items))
        return connected_components(matrix, directed=False)[1]

    def centred(self, values: Array) -> Array:
        """Subtract each connected group's mean."""
        return values - (np.bincount(self.groups, values) / np.bincount(self.groups))[self.groups]

    def warn_if_split(self, data: Comparisons) -> None:
        """Warn if no chain of comparisons joins some items to the others."""
        _, firsts, sizes = np.unique(self.groups, return_index=True, return_counts=True)
        if len(sizes) > 1:
            largest = np.argsort(-sizes, kind="stable")[:3]
            shown = "; ".join(
                f"{sizes[group]:,} items with {listing(take(data.items, firsts[[group]]))}"
                for group in largest
            )
            warn(
                f"The items fall into {len(sizes):,} groups that were never compared with each "
                f"other ({shown}{'; ...' if len(sizes) > 3 else ''}). Scores and ranks mean "
                "nothing between groups. Add comparisons that join them, or separate them with by=."
            )


@dataclass(frozen=True)
class Curvature:
    """The posterior precision of the scores: a weighted graph Laplacian plus the prior's."""

    graph: Graph
    weights: Array
    prior: float

    @cached_property
    def diagonal(self) -> Array:
        return self.graph.per_item(self.weights, self.weights) + self.prior

    def neighbours(self, values: Array) -> Array:
        """For each item and column, the weighted sum of its opponents' values."""
        sums = np.zeros_like(values)
        kernels.add_neighbours(self.graph.lower, self.graph.higher, self.weights, values, sums)
        return sums

    def solve(self, targets: Array, tolerance: float) -> Array:
        """Solve for all columns at once by conjugate gradients, to a relative ``tolerance``.

        SciPy's solver takes one column, and would read the edges once for each.
        """
        diagonal = self.diagonal[:, None]
        solution, residual = np.zeros_like(targets), targets.copy()
        direction = residual / diagonal
        size = _dot(residual, direction)
        enough = tolerance**2 * size.sum() + 1e-24
        for _ in range(_MAX_SOLVER_STEPS):
            if size.sum() <= enough:
                break
            image = diagonal * direction - self.neighbours(direction)
            length = size / np.maximum(_dot(direction, image), 1e-300)
            solution += length * direction
            residual -= length * image
            scaled = residual / diagonal
            size, before = _dot(residual, scaled), size
            direction = scaled + size / np.maximum(before, 1e-300) * direction
        return solution

    def dense(self) -> Array:
        """The whole matrix."""
        graph, matrix = self.graph, np.diag(self.diagonal)
        np.subtract.at(matrix, (graph.lower, graph.higher), self.weights)
        np.subtract.at(matrix, (graph.higher, graph.lower), self.weights)
        return matrix


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->j", first, second)
