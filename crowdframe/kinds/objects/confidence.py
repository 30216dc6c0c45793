"""From the model's probability of an object to a confidence that allows for shared mistakes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from crowdframe._typing import Array
from crowdframe.analysis.scoring.platt import fit_curve
from crowdframe.kinds.objects.marks import Marks
from crowdframe.kinds.objects.merging import Merged
from crowdframe.kinds.objects.scores import matched

_TEMPERING = 0.4
_FLATTENING, _CEILING = 0.8, 0.94
"""Without gold. Even an object that all workers mark alike is sometimes not what was asked for."""


def tempered(probability: Array) -> Array:
    """Scale the log odds, because the model takes workers to be independent, and is too sure."""
    return expit(_TEMPERING * logit(np.clip(probability, 0, 1)))


def calibrated(
    merge: Callable[[Marks, int], Merged], iou: float, marks: Marks, seed: int
) -> Merged:
    """Call ``merge``, and correct its confidences by how often it is right on the gold examples.

    That is judged at ``iou``, on a second fit that does not see the gold.
    """
    merged = merge(marks, seed)
    if marks.has_gold.any() and not marks.has_gold.all():
        no_gold = marks.gold[np.zeros(len(marks.gold), np.bool_)]
        blind = merge(replace(marks, gold=no_gold, has_gold=np.zeros_like(marks.has_gold)), seed)
        tested = blind.kept & marks.has_gold[blind.objects.example]
        if tested.any():
            right = np.isin(
                np.arange(tested.sum()), matched(marks, blind.objects[tested], marks.gold, iou)
            )
            curve = fit_curve(blind.confidence[tested], right, blind.confidence[blind.kept])
            return replace(merged, confidence=curve(merged.confidence))
    return replace(merged, confidence=_CEILING * expit(_FLATTENING * logit(merged.confidence)))
