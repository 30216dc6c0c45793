"""What the methods for two classes share."""

import numpy as np

from crowdframe._messages import listing
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.tables.positive import positive_code


def require_two_classes(run: Run, name: str) -> None:
    """Raise on more than two classes, naming them and the methods that fit."""
    if run.n_classes > 2:
        from crowdframe.inference.registry import METHODS, TWO_CLASS  # It imports this file.

        raise InputError(
            f"{name} is for two classes, but there are {run.n_classes:,}: {listing(run.classes)}. "
            f"Use one of {', '.join(method for method in METHODS if method not in TWO_CLASS)}."
        )


def positive_class(run: Run, positive: object) -> int:
    """The positive class's code. With a single class there is nothing to choose."""
    return (
        positive_code(run.classes, run.sum(_count_responses), positive) if run.n_classes == 2 else 0
    )


def _count_responses(block: Block) -> Array:
    n_ones = np.count_nonzero(block.labels)
    return np.array([len(block.labels) - n_ones, n_ones])
