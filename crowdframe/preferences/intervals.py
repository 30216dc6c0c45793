"""Intervals of scores, with single comparisons or whole units of them as the random sample.

A unit is all rows of one worker, prompt or ranking. Resampling units moves the scores, to first
order, by the inverse curvature times the units' gradients. The variance of that move (the
cluster-robust sandwich) is what a bootstrap would find, without fitting again.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special

from crowdframe._blas import one_blas_thread
from crowdframe._threads import map_in_order
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.kernels.models import preferences as kernels
from crowdframe.preferences.comparisons import Comparisons, run_offsets
from crowdframe.preferences.graph import Curvature
from crowdframe.progress import progress_bar
from crowdframe.tables.randomness import generator

ENOUGH_UNITS = 10
_MAX_ITEMS_TO_INVERT = 1_500
_UNITS_PER_PRODUCT = 2_000
_BATCHES, _DRAWS_PER_BATCH = 4, 8


@dataclass(frozen=True)
class Units:
    """The comparisons grouped into the units that are resampled."""

    offsets: Array
    order: Array | slice
    count: int

    @classmethod
    def of(cls, data: Comparisons, resample: str) -> Self | None:
        """Group the rows as ``resample`` says. None means that each row is a unit."""
        choices: list[tuple[Array, Array | slice]] = []
        if resample in ("auto", "worker"):
            choices.append((data.offsets, slice(None)))
        if data.units is not None:
            choices.append((run_offsets(data.units, 0), np.argsort(data.units, kind="stable")))
        for offsets, order in choices:
            count = np.count_nonzero(np.diff(offsets))
            if count >= (ENOUGH_UNITS if resample == "auto" else 2):
                return cls(offsets, order, int(count))
        if resample in ("auto", "row") or not len(data.left):
            return None
        raise InputError(
            f"resample={resample!r} needs at least two different values in that column. Name "
            "another column, or use resample='row'."
        )

    def sums(self, data: Comparisons, on_left: Array, on_right: Array) -> sparse.csr_array:
        """Sum each row's two values per unit and item."""
        sides = data.left[self.order], data.right[self.order]
        values = on_left[self.order], on_right[self.order]
        parts = kernels.sum_by_unit(self.offsets, *sides, *values, len(data.items))
        return sparse.csr_array(parts, (len(self.offsets) - 1, len(data.items)))

    def widening(self, level: float) -> float:
        """The factor on a variance that allows for estimating it from few units."""
        ratio = special.stdtrit(self.count - 1, (1 + level) / 2) / normal_quantile(level)
        return float(ratio**2 * self.count / (self.count - 1))


def normal_quantile(level: float) -> float:
    """How many standard deviations to each side hold the share ``level``."""
    return float(special.ndtri((1 + level) / 2))


def score_variances(
    curvature: Curvature,
    unit_gradients: sparse.csr_array | None,
    seed: int,
    progress: bool | None,
) -> tuple[Array, Array]:
    """The variance of each score about the mean of all, by rows and by units."""
    if curvature.graph.n_items <= _MAX_ITEMS_TO_INVERT:
        by_rows, by_units = _exact(curvature, unit_gradients)
    else:
        by_rows, by_units = _sampled(curvature, unit_gradients, seed, progress)
    return by_rows.clip(min=0), by_units.clip(min=0)


def _exact(curvature: Curvature, unit_gradients: sparse.csr_array | None) -> tuple[Array, Array]:
    n_items = curvature.graph.n_items
    with one_blas_thread():
        inverse = np.linalg.inv(curvature.dense())
    inverse -= 1 / (curvature.prior * max(n_items, 1))  # The mean score is 0 by definition.
    by_units = curvature.prior * (inverse**2).sum(axis=0)
    if unit_gradients is not None:
        for start in range(0, unit_gradients.shape[0], _UNITS_PER_PRODUCT):
            moves = unit_gradients[start : start + _UNITS_PER_PRODUCT] @ inverse
            by_units += np.einsum("ij,ij->j", moves, moves)
    return inverse.diagonal(), by_units


def _sampled(
    curvature: Curvature, unit_gradients: sparse.csr_array | None, seed: int, progress: bool | None
) -> tuple[Array, Array]:
    """Estimate the variances from random moves of the scores (Siden et al. 2018).

    An item's own comparisons give most of its variance, and that part is exact. Only the part that
    comes through its opponents' scores is sampled.
    """
    graph, diagonal = curvature.graph, curvature.diagonal
    n_edges, root = len(graph.lower), np.sqrt(curvature.weights)
    ends = (np.concatenate([graph.lower, graph.higher]), np.tile(np.arange(n_edges), 2))
    by_edge = sparse.csc_array((np.concatenate([root, -root]), ends), (graph.n_items, n_edges))

    def draw(batch: int) -> Array:
        rng = generator(seed, "intervals", batch)

        def signs(n_rows: int) -> Array:
            return rng.integers(0, 2, (n_rows, _DRAWS_PER_BATCH), np.int8) * 2.0 - 1

        def move(source: sparse.sparray) -> tuple[Array, Array]:
            noise = source @ signs(source.shape[1]) + curvature.prior**0.5 * signs(graph.n_items)
            noise -= noise.mean(axis=0)
            return noise, curvature.solve(noise, 0.01)

        indirect = curvature.neighbours(move(by_edge)[1]) / diagonal[:, None]
        excess = np.zeros_like(indirect)
        if unit_gradients is not None:
            noise, moves = move(unit_gradients.T)
            excess = moves**2 - (noise / diagonal[:, None]) ** 2
        return np.array([(indirect**2).mean(axis=1), excess.mean(axis=1)])

    sampled = np.zeros((2, graph.n_items))
    with progress_bar("intervals", _BATCHES, progress) as advance:
        for means in map_in_order(draw, range(_BATCHES)):
            sampled += means / _BATCHES
            advance()
    own = 0 if unit_gradients is None else unit_gradients.power(2).sum(axis=0)
    return 1 / diagonal + sampled[0], (own + curvature.prior) / diagonal**2 + sampled[1]
