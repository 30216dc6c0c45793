"""The M-step of ``inference.methods.auto.pooling`` as a kernel, for small groups."""

from collections.abc import Sized

import numpy as np
from numba.extending import register_jitable

from crowdframe.kernels.jit import Array, kernel
from crowdframe.kernels.models.confusion import LOWEST_LIKELIHOOD
from crowdframe.kernels.simd import scratch

STRONGEST_PRIOR = 1000.0


@register_jitable
def crowd_accuracy(n_correct: float, n_labels: float, n_classes: int) -> float:
    """The crowd's accuracy, held above chance so that an unknown worker is never inverted."""
    return max((n_correct + 2) / (n_labels + 3), min(0.2 + 0.8 / n_classes, 0.6))


@kernel
def m_step(
    counts: Array,
    priors: tuple[float, float],
    by_class: bool,
    learn_strength: bool,
    widths: tuple[Sized, Sized],
    accuracy: Array,
    likelihood: Array,
) -> float:
    """Fill in ``accuracy[worker, state]`` and ``likelihood``; return the lowest likelihood.

    ``widths`` carry the numbers of classes and of states, as ``simd`` describes.
    """
    n_workers, n_classes, n_states = len(counts), len(widths[0]), len(widths[1])
    kinds, (own_worth, crowd_worth) = n_states // n_classes, priors
    seen, state_right, state_seen = scratch(widths[1]), scratch(widths[1]), scratch(widths[1])
    for state in range(n_states):
        state_right[state] = state_seen[state] = 0.0
    for worker in range(n_workers):
        for state in range(n_states):
            total = 0.0
            for label in range(n_classes):
                total += counts[worker, label, state]
            state_right[state] += counts[worker, state // kinds, state]
            state_seen[state] += total
    all_right = all_seen = 0.0
    for state in range(n_states):
        all_right, all_seen = all_right + state_right[state], all_seen + state_seen[state]
    crowd = crowd_accuracy(all_right, all_seen, n_classes)
    mean_ease = (all_right + crowd_worth * crowd) / (all_seen + crowd_worth)

    # ``accuracy`` holds each worker's prior until the strength of the priors is known.
    excess = pairs = 0.0
    for worker in range(n_workers):
        n_right, n_seen = crowd_worth * crowd, crowd_worth
        for state in range(n_states):
            seen[state] = 0.0
            for label in range(n_classes):
                seen[state] += counts[worker, label, state]
            n_right, n_seen = n_right + counts[worker, state // kinds, state], n_seen + seen[state]
        overall = n_right / n_seen
        for state in range(n_states):
            prior, n = overall, seen[state]
            if by_class:
                right = state_right[state] + crowd_worth * crowd
                wrong = state_seen[state] + crowd_worth - right
                prior *= right * (1 - mean_ease)
                prior /= prior + (1 - overall) * wrong * mean_ease
            if learn_strength:
                lead = counts[worker, state // kinds, state] - n * prior
                excess += lead * lead / (prior * (1 - prior)) - n
                pairs += n * (n - 1) if n > 1 else 0.0
            accuracy[worker, state] = prior
    worth = own_worth
    if learn_strength:
        is_limited = excess * STRONGEST_PRIOR <= pairs
        worth = STRONGEST_PRIOR if is_limited else max(pairs / excess, own_worth)

    mistake_worth, usual = (n_classes - 1) * worth / own_worth, np.empty((n_classes, n_states))
    for label in range(n_classes if n_classes > 2 else 0):
        for state in range(n_states):
            total = 1.0
            for worker in range(n_workers):
                total += counts[worker, label, state]
            n_wrong = state_seen[state] - state_right[state] + n_classes - 1
            usual[label, state] = total * mistake_worth / n_wrong

    least = scratch(widths[1])
    for state in range(n_states):
        least[state] = 1.0
    for worker in range(n_workers):
        for state in range(n_states):
            n_right, n = counts[worker, state // kinds, state], 0.0
            for label in range(n_classes):
                n += counts[worker, label, state]
            right = (n_right + worth * accuracy[worker, state]) / (n + worth)
            accuracy[worker, state], wrong = right, 1 - right
            if n_classes > 2:
                wrong /= n - n_right + mistake_worth
            for label in range(n_classes):
                value = right if label == state // kinds else wrong
                if n_classes > 2 and label != state // kinds:
                    value *= counts[worker, label, state] + usual[label, state]
                value = value if value > LOWEST_LIKELIHOOD else LOWEST_LIKELIHOOD
                likelihood[worker, label, state] = value
                least[state] = value if value < least[state] else least[state]
    lowest = 1.0
    for state in range(n_states):
        lowest = min(lowest, least[state])
    return lowest
