"""Random streams that share a seed and nothing else."""

import zlib

import numpy as np

from crowdframe.errors import check_number


def generator(seed: int, purpose: str, part: int = 0) -> np.random.Generator:
    """Start the stream of one ``purpose``.

    Without the purpose, gold that a user drew with seed 0 would foretell our workers' mistakes.
    """
    check_number("seed", seed, whole=True)
    return np.random.default_rng([int(seed) % 2**64, zlib.crc32(purpose.encode()), part])
