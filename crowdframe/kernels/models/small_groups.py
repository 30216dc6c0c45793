"""Whole EM runs in one call, for the small groups of ``by=``.

On a few hundred responses, Python's work between two rounds costs many times the round itself.
Each kernel starts from the ``counts`` and ``totals`` of ``posterior``, leaves the last ones there,
and returns the rounds' changes. It stops as ``inference.engine.loop.Loop`` does.
"""

from collections.abc import Sized

import numpy as np

from crowdframe.kernels.jit import Array, kernel
from crowdframe.kernels.models.confusion import LOWEST_LIKELIHOOD, safe_run, sweep
from crowdframe.kernels.models.pooling import m_step


@kernel
def pooled_rounds(
    responses: tuple[Array, Array, Array],
    priors: tuple[float, float],
    independent: bool,
    stop: tuple[int, float],
    width: Sized,
    state: tuple[Array, Array, Array],
) -> Array:
    """Run ``auto``'s model. ``responses`` is ``offsets, cells, gold``."""
    (offsets, cells, gold), (posterior, counts, totals), (max_iter, tol) = responses, state, stop
    accuracy, likelihood = np.empty((len(counts), len(totals))), np.empty(counts.shape)
    changes, shares = [0.0][:0], np.empty(len(totals))
    for _ in range(max_iter):
        lowest = m_step(counts, priors, independent, independent, accuracy, likelihood)
        total = totals.sum() + 0.5 * len(totals)
        for k in range(len(totals)):
            shares[k] = (totals[k] + 0.5) / total
        counts.fill(0.0)
        totals.fill(0.0)
        run = safe_run(lowest)
        change, _ = sweep(
            offsets, cells, gold, shares, likelihood, run, width, posterior, counts, totals
        )
        changes.append(change)
        if tol > 0 and change <= tol:
            break
    return np.array(changes)


@kernel
def dawid_skene_rounds(
    responses: tuple[Array, Array, Array],
    priors: tuple[Array, Array],
    stop: tuple[int, float],
    width: Sized,
    state: tuple[Array, Array, Array],
    matrices: Array,
) -> tuple[Array, Array]:
    """Run Dawid-Skene, and also return its objectives. ``priors`` are the two pseudo-counts."""
    (offsets, cells, gold), (posterior, counts, totals), (max_iter, tol) = responses, state, stop
    (pseudo_counts, class_counts), n_classes = priors, len(totals)
    changes, objectives, shares = [0.0][:0], [0.0][:0], np.empty(n_classes)
    for _ in range(max_iter):
        log_prior, lowest, size = 0.0, 1.0, 0.0
        for true in range(n_classes):
            shares[true] = max(totals[true] + class_counts[true], LOWEST_LIKELIHOOD)
            size += shares[true]
            for worker in range(len(counts)):
                total = 0.0
                for label in range(n_classes):
                    total += counts[worker, label, true] + pseudo_counts[label, true]
                for label in range(n_classes):
                    value = (counts[worker, label, true] + pseudo_counts[label, true]) / total
                    value = max(value, LOWEST_LIKELIHOOD) if total > 0 else 1 / n_classes
                    matrices[worker, label, true], lowest = value, min(lowest, value)
            for label in range(n_classes):
                product = 1.0  # One log for many workers.
                for worker in range(len(counts)):
                    product *= matrices[worker, label, true]
                    if product < 1e-250 or worker == len(counts) - 1:
                        log_prior += pseudo_counts[label, true] * np.log(product)
                        product = 1.0
        for true in range(n_classes):
            shares[true] /= size
            log_prior += class_counts[true] * np.log(shares[true])
            shares[true] = max(shares[true], LOWEST_LIKELIHOOD)
        counts.fill(0.0)
        totals.fill(0.0)
        run = safe_run(lowest)
        change, evidence = sweep(
            offsets, cells, gold, shares, matrices, run, width, posterior, counts, totals
        )
        changes.append(change)
        objectives.append(evidence + log_prior)
        if tol > 0 and change <= tol:
            break
    return np.array(changes), np.array(objectives)
