"""Steps on one example's row of probabilities that many kernels share."""

import numpy as np

from crowdframe.kernels.jit import Array, inline


@inline
def exp_from_peak(logs: Array, out: Array, n: int) -> float:
    """Set ``out`` to ``exp(logs - peak)``, which cannot overflow or all vanish; return the peak."""
    peak = -np.inf
    for k in range(n):
        peak = max(peak, logs[k])
    for k in range(n):
        out[k] = np.exp(logs[k] - peak)
    return peak


@inline
def softmax(logs: Array, out: Array, n: int) -> float:
    """Turn log weights into probabilities in ``out``; return the log of the weights' sum."""
    peak = exp_from_peak(logs, out, n)
    total = 0.0
    for k in range(n):
        total += out[k]
    for k in range(n):
        out[k] /= total
    return peak + np.log(total)


@inline
def store(belief: Array, posterior: Array, example: int) -> float:
    """Write an example's new probabilities; return the largest change."""
    change = 0.0
    for k in range(posterior.shape[1]):
        change = max(change, abs(belief[k] - posterior[example, k]))
        posterior[example, k] = belief[k]
    return change


@inline
def rule_out_all_but(gold: int, logs: Array) -> None:
    """Leave only the gold class possible, if there is one."""
    if gold >= 0:
        for k in range(len(logs)):
            if k != gold:
                logs[k] = -np.inf
