"""Correcting the peers' judgement by how far off it is on a random sample of gold.

A mistake that most workers share looks right to the peers, so they overrate the whole crowd and
underrate a worker who avoids it. Both errors are estimated, and shrunk by their sampling noise.
"""

import numpy as np

from crowdframe._typing import Array
from crowdframe.tables.results import ratio

_CROWD_BIAS, _WORKER_BIAS = 0.1, 0.05
"""Prior standard deviations of the peers' error on the whole crowd, and on one worker besides."""


def peer_bias(
    workers: Array, examples: Array, errors: Array, n_workers: int
) -> tuple[Array, Array]:
    """Estimate what to add to each worker's accuracy by the peers, and the variance of that.

    There is one of ``errors`` per answer to a gold example: 1 if it is right, or 0, minus the
    probability that the peers give to that.
    """
    # The answers to one example share its luck, so examples are the independent units.
    per_example = np.bincount(examples, errors - errors.mean())
    mean_noise = ((per_example**2).sum() + (len(errors) / len(np.unique(examples))) ** 2) / len(
        errors
    ) ** 2
    trust = _CROWD_BIAS**2 / (_CROWD_BIAS**2 + mean_noise)
    crowd_bias, crowd_variance = trust * errors.mean(), trust * mean_noise

    sizes = np.bincount(workers, minlength=n_workers)
    own = np.nan_to_num(ratio(np.bincount(workers, errors - errors.mean(), n_workers), sizes))
    noise = (errors.var() + 0.01) / np.maximum(sizes, 1e-9)
    # The spread of the workers' own biases, by the method of moments.
    weights = 1 / (noise + _WORKER_BIAS**2) ** 2
    prior_weight = 2 / _WORKER_BIAS**4
    excess = (weights * (own**2 - noise)).sum() + prior_weight * _WORKER_BIAS**2
    spread = max(excess / (weights.sum() + prior_weight), (_WORKER_BIAS / 4) ** 2)
    share = spread / (spread + noise)
    bias = crowd_bias + share * (own + errors.mean() - crowd_bias)
    return bias, (1 - share) * spread + (1 - share) ** 2 * crowd_variance
