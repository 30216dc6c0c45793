"""Sums over pairwise comparisons, and linear systems on the graph of compared items.

An outcome is 0 if the left item won, 1 for a tie, and 2 if the right item won.
"""

import numpy as np

from crowdframe.kernels.jit import Array, inline, kernel

Rows = tuple[Array, Array, Array, Array]
"""``offsets, left, right, outcome``. Worker ``w`` owns rows ``offsets[w]:offsets[w + 1]``."""


def root_odds(rows: Rows, scores: Array, traits: Array) -> Array:
    """The square root of each row's odds that the left item wins and not the right.

    ``traits`` (4, workers) holds each worker's sensitivity, side bias and log tie odds, and the
    posterior variance of the sensitivity.
    """
    halves = _half_log_odds(rows, scores, traits)
    return np.exp(halves, out=halves)  # Several times faster than Numba's.


@kernel
def _half_log_odds(rows: Rows, scores: Array, traits: Array) -> Array:
    offsets, left, right, _ = rows
    halves = np.empty(len(left))
    for worker in range(len(offsets) - 1):
        slope, bias = traits[0, worker] / 2, traits[1, worker] / 2
        for row in range(np.uint64(offsets[worker]), np.uint64(offsets[worker + 1])):
            half = slope * (scores[left[row]] - scores[right[row]]) + bias
            halves[row] = min(max(half, -100.0), 100.0)
    return halves


@inline
def _moments(root: float, tie_odds: float) -> tuple[float, float, float]:
    """The mean and variance of the left item's points minus a half, and the tie's probability."""
    scale = 1 / (root * root + 1 + tie_odds * root)
    mean, tie = (root * root - 1) * scale * 0.5, tie_odds * root * scale
    return mean, max((1 - tie) * 0.25 - mean * mean, 0.0), tie


@kernel
def sweep(
    rows: Rows,
    roots: Array,
    pair_of_row: Array,
    scores: Array,
    variances: Array,
    traits: Array,
    worker_sums: Array,
    pair_sums: Array,
) -> None:
    """Add up the gradient and curvature of the log-likelihood of the worker model.

    Overwrites ``worker_sums`` (2, 3, workers) with the gradients and curvatures of the traits, and
    adds those of each pair's gap (lower code minus higher) to ``pair_sums`` (pairs, 2).
    """
    offsets, left, right, outcome = rows
    for worker in range(len(offsets) - 1):
        slope, tie_odds = traits[0, worker], np.exp(traits[2, worker])
        slope_doubt = traits[3, worker]
        slope_gradient = bias_gradient = tie_gradient = 0.0
        slope_curvature = bias_curvature = tie_curvature = 0.0
        for row in range(np.uint64(offsets[worker]), np.uint64(offsets[worker + 1])):
            first, second = left[row], right[row]
            gap, doubt = scores[first] - scores[second], variances[first] + variances[second]
            mean, variance, tie = _moments(roots[row], tie_odds)
            residual = 0.5 - 0.5 * outcome[row] - mean
            # The doubt denies workers credit for agreeing with scores that they alone made.
            slope_gradient += residual * gap - slope * variance * doubt
            slope_curvature += variance * (gap * gap + doubt)
            bias_gradient += residual
            bias_curvature += variance
            tie_gradient += (outcome[row] & 1) - tie
            tie_curvature += tie * (1 - tie)
            # Likewise, a sensitivity that was fitted to this row must not push its scores apart.
            pull = slope * residual - slope_doubt * variance * gap
            pair_sums[pair_of_row[row], 0] += pull * (2.0 * (first < second) - 1)
            pair_sums[pair_of_row[row], 1] += (slope * slope + slope_doubt) * variance
        worker_sums[0, 0, worker], worker_sums[1, 0, worker] = slope_gradient, slope_curvature
        worker_sums[0, 1, worker], worker_sums[1, 1, worker] = bias_gradient, bias_curvature
        worker_sums[0, 2, worker], worker_sums[1, 2, worker] = tie_gradient, tie_curvature


@kernel
def row_gradients(rows: Rows, roots: Array, traits: Array) -> Array:
    """Each comparison's gradient in its left item's score, under the model of ``sweep``."""
    offsets, _, _, outcome = rows
    gradients = np.empty(len(outcome))
    for worker in range(len(offsets) - 1):
        slope, tie_odds = traits[0, worker], np.exp(traits[2, worker])
        for row in range(np.uint64(offsets[worker]), np.uint64(offsets[worker + 1])):
            gradients[row] = slope * (0.5 - 0.5 * outcome[row] - _moments(roots[row], tie_odds)[0])
    return gradients


@kernel
def pair_residuals(rows: Rows, pair_of_row: Array, chances: Array) -> Array:
    """The left item's points minus its chance to win; ``chances`` are those of the lower codes."""
    _, left, right, outcome = rows
    residuals = np.empty(len(left))
    for row in range(len(left)):
        lead = (chances[pair_of_row[row]] - 0.5) * (2.0 * (left[row] < right[row]) - 1)
        residuals[row] = 0.5 - 0.5 * outcome[row] - lead
    return residuals


@kernel
def count_outcomes(rows: Rows, ranks: Array) -> Array:
    """Count each worker's three outcomes, and the choices that agree with and oppose ``ranks``."""
    offsets, left, right, outcome = rows
    counts = np.zeros((len(offsets) - 1, 5), np.int64)
    for worker in range(len(offsets) - 1):
        agreeing = opposing = 0
        for row in range(np.uint64(offsets[worker]), np.uint64(offsets[worker + 1])):
            counts[worker, outcome[row]] += 1
            lead = (ranks[right[row]] - ranks[left[row]]) * (1 - np.int64(outcome[row]))
            agreeing += lead > 0
            opposing += lead < 0
        counts[worker, 3], counts[worker, 4] = agreeing, opposing
    return counts


@kernel
def count_pairs(
    left: Array, right: Array, outcome: Array, pair_of_row: Array, n_pairs: int
) -> Array:
    """Count each pair's outcomes, as if the item with the lower code were on the left."""
    counts = np.zeros((n_pairs, 3))
    for row in range(len(left)):
        turned = outcome[row] if left[row] < right[row] else 2 - outcome[row]
        counts[pair_of_row[row], np.uint64(turned)] += 1
    return counts


@kernel
def number_pairs(left: Array, right: Array, n_items: int) -> tuple[Array, Array, Array]:
    """Number the distinct unordered pairs through a table of all possible pairs.

    Returns each row's pair, and each pair's lower and higher item.
    """
    table = np.zeros((n_items, n_items), np.uint32)
    pair_of_row = np.empty(len(left), np.uint32)
    lower = np.empty(min(len(left), n_items * n_items // 2), np.uint32)
    higher = np.empty_like(lower)
    n_pairs = 0
    for row in range(len(left)):
        first, second = min(left[row], right[row]), max(left[row], right[row])
        if not table[first, second]:
            lower[n_pairs], higher[n_pairs] = first, second
            n_pairs += 1
            table[first, second] = n_pairs
        pair_of_row[row] = table[first, second] - 1
    return pair_of_row, lower[:n_pairs], higher[:n_pairs]


@kernel
def sum_by_unit(
    offsets: Array, left: Array, right: Array, on_left: Array, on_right: Array, n_items: int
) -> tuple[Array, Array, Array]:
    """Sum the rows' values per unit and item; return a sparse matrix in compressed rows.

    Unit ``u`` owns rows ``offsets[u]:offsets[u + 1]``.
    """
    room = min(2 * len(left), (len(offsets) - 1) * n_items)
    values, items, ends = np.zeros(room), np.empty(room, np.int64), np.zeros(len(offsets), np.int64)
    place = np.full(n_items, -1, np.int64)
    size = 0
    for unit in range(len(offsets) - 1):
        for row in range(np.uint64(offsets[unit]), np.uint64(offsets[unit + 1])):
            for item, value in ((left[row], on_left[row]), (right[row], on_right[row])):
                if place[item] < ends[unit]:
                    place[item], items[size] = size, item
                    size += 1
                values[np.uint64(place[item])] += value
        ends[unit + 1] = size
    return values[:size], items[:size], ends


@kernel
def add_neighbours(lower: Array, higher: Array, weights: Array, values: Array, out: Array) -> None:
    """Add to each item's row of ``out`` the weighted rows of ``values`` of its opponents."""
    for pair in range(len(lower)):
        first, second, weight = lower[pair], higher[pair], weights[pair]
        for column in range(values.shape[1]):
            out[first, column] += weight * values[second, column]
            out[second, column] += weight * values[first, column]
