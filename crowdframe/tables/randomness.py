"""Independent random streams from one seed."""

import zlib

import numpy as np
import polars as pl

from crowdframe._checks import check_number
from crowdframe._typing import Array
from crowdframe.tables.ids import stable_keys


def generator(seed: int, purpose: str, part: int = 0) -> np.random.Generator:
    """Start the stream of one ``purpose``.

    Without the purpose, gold that a user drew with seed 0 would correlate with simulated mistakes.
    """
    check_number("seed", seed, whole=True)
    return np.random.default_rng([int(seed) % 2**64, zlib.crc32(purpose.encode()), part])


def random_order(ids: pl.Series, seed: int, purpose: str) -> Array:
    """List the rows of distinct ids in a random order that depends only on their text and seed."""
    salt = int(generator(seed, purpose).bit_generator.random_raw())
    return np.argsort(stable_keys(ids, salt), kind="stable")
