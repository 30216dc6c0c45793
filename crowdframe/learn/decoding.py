"""Turning a matrix of scores, with shape (examples, classes), into labels."""

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.kernels.models import decoding as kernels
from crowdframe.tables.ids import stable_keys, take


def best_classes(
    scores: Array, examples: pl.Series, classes: pl.Series, seed: int
) -> tuple[Array, Array]:
    """Return each row's best class and whether it is tied. Ties are broken as in inference."""
    best, tied = np.empty(len(scores), np.int64), np.empty(len(scores), np.bool_)
    starts, values = np.arange(len(scores) + 1) * len(classes), scores.astype(float).ravel()
    kernels.pick_best(starts, values, best, tied)
    if len(rows := np.flatnonzero(tied)):
        keys, class_keys = stable_keys(take(examples, rows), seed), stable_keys(classes, seed)
        kernels.break_ties(starts, np.empty(0, np.uint32), values, rows, keys, class_keys, best)
    return best - starts[:-1], tied


def consensus_of(
    probabilities: Array, examples: pl.Series, classes: pl.Series, seed: int
) -> pl.DataFrame:
    """Make a consensus; a row of zeros gives a null label."""
    known = np.flatnonzero(probabilities.any(axis=1))
    codes, tied = np.full(len(examples), -1), np.zeros(len(examples), bool)
    codes[known], tied[known] = best_classes(
        probabilities[known], take(examples, known), classes, seed
    )
    confidence = np.full(len(examples), np.nan)
    confidence[known] = np.minimum(probabilities[known, codes[known]], 1)
    return pl.DataFrame(
        [
            examples,
            take(classes, codes),
            pl.Series("confidence", confidence, nan_to_null=True),
            pl.Series("tied", tied),
        ]
    )
