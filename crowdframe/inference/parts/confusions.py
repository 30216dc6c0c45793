"""What the models with a confusion matrix a worker share.

Their arrays are laid out ``[worker, label, true class]``, so that one response reads one row.
"""

from typing import NamedTuple

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, Largest, Run
from crowdframe.inference.engine.loop import Loop, Trace
from crowdframe.inference.engine.posterior import POSTERIOR, column_sums, vote_shares
from crowdframe.kernels.models import confusion as kernels
from crowdframe.kernels.simd import width


class Tally(NamedTuple):
    """The statistics of an E-step."""

    counts: Array
    """Expected responses by worker, label and hidden state."""
    totals: Array
    """Expected examples by hidden state."""
    change: Largest = Largest(1.0)
    log_likelihood: float = 0.0


def require_room(run: Run, name: str) -> None:
    """Raise unless a matrix a worker fits in memory."""
    run.require_room(name, run.n_classes, run.n_classes**2)


def tally_votes(block: Block) -> Tally:
    """Start at the vote shares, and tally the responses against them."""
    block.state[POSTERIOR] = vote_shares(block)
    return tally(block)


def tally(block: Block) -> Tally:
    """Tally the responses against the block's present posterior."""
    posterior = block.state[POSTERIOR]
    counts = np.zeros((block.n_workers, block.n_classes, posterior.shape[1]))
    kernels.count(*block.responses, posterior, width(posterior.shape[1]), counts)
    return Tally(counts, column_sums(posterior))


def e_step(run: Run, prior: Array, likelihood: Array) -> Tally:
    """Update every example's posterior under these parameters, and tally the responses anew."""
    prior, likelihood = floored(prior), floored(likelihood)
    return run.sum(_sweep, prior, likelihood, kernels.safe_run(likelihood))


def _sweep(block: Block, prior: Array, likelihood: Array, safe_run: int) -> Tally:
    counts, totals = np.zeros(likelihood.shape), np.zeros(len(prior))
    change, log_likelihood = kernels.sweep(
        *block.responses,
        block.gold,
        prior,
        likelihood,
        safe_run,
        width(len(prior)),
        block.state[POSTERIOR],
        counts,
        totals,
    )
    return Tally(counts, totals, Largest(change), log_likelihood)


def merged_subtypes(block: Block) -> Array:
    """The posterior over classes, where the hidden states may be subtypes of them."""
    posterior = block.state[POSTERIOR]
    subtypes = posterior.shape[1] // block.n_classes
    if subtypes == 1:
        return posterior
    return np.einsum("ikm->ik", posterior.reshape(block.n_examples, block.n_classes, subtypes))


def floored(probabilities: Array) -> Array:
    """Keep probabilities off zero, so that no example is impossible under every class."""
    return np.maximum(probabilities, kernels.LOWEST_LIKELIHOOD, order="C")


def row_totals(counts: Array) -> Array:
    """Sum over the labels, keeping that axis."""
    return np.einsum("wlk->wk", counts)[:, None, :]


def normalized(counts: Array) -> Array:
    """Turn counts into each label's chance given the class; a class never met gets even chances."""
    totals = row_totals(counts)
    if totals.min(initial=1.0) > 0:
        return counts / totals
    return np.divide(
        counts, totals, out=np.full(counts.shape, 1 / counts.shape[1]), where=totals > 0
    )


def with_history(run: Run, pseudo_counts: Array) -> Array:
    """Add each worker's earlier counts to the ``[label, true class]`` pseudo-counts of all."""
    if run.history is None:
        return pseudo_counts
    counts = np.tile(pseudo_counts, (run.n_workers, 1, 1))
    past = run.history
    np.add.at(counts, (past.workers, past.labels, past.true_labels), past.counts)
    return counts


def smoothing_counts(run: Run, smoothing: float) -> Array:
    """``smoothing`` in every cell and as much again on the diagonal.

    Past five classes, a row's wrong cells share four times ``smoothing``: more would drown a
    worker's few answers on each class, and EM would lose all but the commonest classes.
    """
    wrong = min(1.0, 4 / max(run.n_classes - 1, 1))
    return smoothing * np.where(np.eye(run.n_classes), 2.0, wrong)


def maximize_posterior(
    run: Run, name: str, loop: Loop, pseudo_counts: Array, class_counts: Array
) -> tuple[Trace, Array]:
    """Run Dawid and Skene's EM with these pseudo-counts; return the trace and the last matrices."""
    counted = run.sum(tally_votes)
    pseudo_counts = with_history(run, pseudo_counts)
    likelihood = counted.counts

    def next_round() -> tuple[float, float]:
        nonlocal counted, likelihood
        shares = floored(counted.totals + class_counts)
        shares /= shares.sum()
        likelihood = floored(normalized(counted.counts + pseudo_counts))
        counted = e_step(run, shares, likelihood)
        log_prior = (pseudo_counts * np.log(likelihood)).sum() + class_counts @ np.log(shares)
        return counted.change, counted.log_likelihood + log_prior

    return loop.run(name, next_round), likelihood
