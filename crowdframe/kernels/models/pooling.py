"""The M-step of Dawid-Skene with priors learned from the crowd, as ``auto`` uses it."""

import numpy as np
from numba.extending import register_jitable

from crowdframe.kernels.jit import Array, kernel
from crowdframe.kernels.models.confusion import LOWEST_LIKELIHOOD

_STRONGEST = 1000.0


@register_jitable
def crowd_accuracy(n_correct: float, n_labels: float, n_classes: int) -> float:
    """The crowd's accuracy, held above chance so that an unknown worker is never inverted."""
    accuracy, lowest = (n_correct + 2) / (n_labels + 3), 0.2 + 0.8 / n_classes
    lowest = lowest if lowest < 0.6 else 0.6
    return accuracy if accuracy > lowest else lowest


@kernel
def m_step(
    counts: Array,
    priors: tuple[float, float],
    by_class: bool,
    learn_strength: bool,
    accuracy: Array,
    likelihood: Array,
) -> float:
    """Fill in ``accuracy[worker, state]`` and ``likelihood``; return the lowest likelihood.

    ``priors`` are how many responses a worker's own accuracy is worth in each state, and the
    crowd's in each worker's. ``by_class`` shifts the first by how hard a state is for all workers.
    ``learn_strength`` raises its worth where workers vary little by state (a beta-binomial, fitted
    by moments).
    """
    n_workers, n_classes, n_states = counts.shape
    kinds, (own_worth, crowd_worth) = n_states // n_classes, priors
    seen, usual = np.empty((n_workers, n_states)), np.empty((n_classes + 3, n_states))
    state_right, state_seen, state_wrong = n_classes, n_classes + 1, n_classes + 2
    all_right = all_seen = 0.0
    for state in range(n_states):
        true = state // kinds
        for row in range(n_classes + 3):
            usual[row, state] = 1.0 if row < n_classes and row != true else 0.0
        n_right = n_seen = 0.0
        for worker in range(n_workers):
            total = 0.0
            for label in range(n_classes):
                total += counts[worker, label, state]
            seen[worker, state], accuracy[worker, state] = total, counts[worker, true, state]
            n_right, n_seen = n_right + counts[worker, true, state], n_seen + total
            for label in range(n_classes if n_classes > 2 else 0):
                usual[label, state] += counts[worker, label, state] * (label != true)
        usual[state_right, state], usual[state_seen, state] = n_right, n_seen
        usual[state_wrong, state] = n_seen - n_right + n_classes - 1
        all_right, all_seen = all_right + n_right, all_seen + n_seen
    crowd = crowd_accuracy(all_right, all_seen, n_classes)

    # Each worker's prior in each state, kept in the likelihood's first row until it is used.
    excess = pairs = 0.0
    for worker in range(n_workers):
        n_right, n_seen = crowd_worth * crowd, crowd_worth
        for state in range(n_states):
            n_right, n_seen = n_right + accuracy[worker, state], n_seen + seen[worker, state]
        overall = n_right / n_seen
        for state in range(n_states):
            prior, n = overall, seen[worker, state]
            if by_class:  # Otherwise the common class would set the accuracy on a rare one.
                right = usual[state_right, state] + crowd_worth * crowd
                wrong = usual[state_seen, state] + crowd_worth - right
                prior *= right * (1 - crowd)
                prior /= prior + (1 - overall) * wrong * crowd
            if learn_strength:
                excess += (accuracy[worker, state] - n * prior) ** 2 / (prior * (1 - prior)) - n
                pairs += n * (n - 1) if n > 1 else 0.0
            likelihood[worker, 0, state] = prior
    worth = own_worth
    if learn_strength:
        worth = pairs / excess if excess * _STRONGEST > pairs else _STRONGEST
        worth = worth if worth > own_worth else own_worth

    lowest, mistake_worth = 1.0, (n_classes - 1) * worth / own_worth
    for state in range(n_states):
        true, crowd_part = state // kinds, mistake_worth / usual[state_wrong, state]
        for worker in range(n_workers):
            n_right, n = accuracy[worker, state], seen[worker, state]
            right = (n_right + worth * likelihood[worker, 0, state]) / (n + worth)
            accuracy[worker, state] = right
            for label in range(n_classes):
                value = right if label == true else 1 - right
                if label != true and n_classes > 2:
                    mistakes = counts[worker, label, state] + usual[label, state] * crowd_part
                    value *= mistakes / (n - n_right + mistake_worth)
                value = value if value > LOWEST_LIKELIHOOD else LOWEST_LIKELIHOOD
                likelihood[worker, label, state] = value
                lowest = value if value < lowest else lowest
    return lowest
