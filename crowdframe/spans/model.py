"""The model behind ``auto``: recall, false rate, exactness and class accuracy, fitted in rounds."""

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.loop import Loop
from crowdframe.kinds.objects.marks import Marks, sums
from crowdframe.kinds.objects.merging import Merged
from crowdframe.kinds.objects.rates import Confusion, Detection, f1_threshold, rates_by, shrunk
from crowdframe.spans.candidates import Candidates

_COINCIDENCE = 0.03
"""The prior odds of a candidate, which is also how often a false span hits a given one."""
_EXACTNESS = 0.8
_VARIANT = 0.2
"""Times its IoU, the probability of one particular inexact version among all of them."""
_LENIENCY = 0.8
"""Lowers the threshold. Workers tend to miss the same spans, which the model does not know."""


def merge(marks: Marks, seed: int, loop: Loop) -> Merged:
    """Give each distinct span the probability that it is true, exactly as marked."""
    candidates = Candidates.of(marks)
    spans, objects = candidates.spans, marks.objects
    candidate, mark, iou = candidates.links()
    worker, is_exact = objects.worker[mark], iou == 1
    refereed, is_known = marks.has_referee[objects.example[mark]], marks.has_gold[spans.example]
    detection = Detection(marks, spans.example, spans.label, objects.label, candidate, mark)
    confusion = Confusion(marks, mark, spans.label[candidate])
    length = np.round(2 * np.log2(spans.corners[:, 1] - spans.corners[:, 0])).astype(np.int64)

    shares = candidates.shares()
    probability = shares / np.maximum(shares + (candidates.rivals > 0) @ shares, 1)
    probability = np.where(is_known, candidates.is_gold, probability)
    linked = probability[candidate]

    def next_round() -> tuple[float, None]:
        nonlocal probability, linked
        weight = linked * detection.is_checked
        exactness, _ = rates_by(worker, is_exact, weight, refereed, _EXACTNESS)
        fit = np.where(is_exact, exactness, (1 - exactness) * _VARIANT * iou)
        fit *= confusion.probabilities(weight) / _COINCIDENCE
        log_odds, link_if_true = detection.log_odds(fit)
        log_odds += np.log(_COINCIDENCE * _length_prior(length, candidates.support, probability))
        new = np.where(is_known, candidates.is_gold, candidates.compete(log_odds))
        change = np.abs(new - probability).max(initial=0)
        probability, linked = new, new[candidate] * link_if_true
        detection.update(probability, linked)
        return change, None

    trace = loop.run("spans", next_round)
    is_likely = probability > _LENIENCY * f1_threshold(probability)
    return Merged(spans, probability, candidates.choose(probability, is_likely, seed), trace)


def _length_prior(length: Array, support: Array, probability: Array) -> Array:
    """How much more common each candidate's length is in agreed spans than in all marks."""
    agreed, marked = sums(length, probability * (support > 1), 0), sums(length, support, 0)
    return shrunk(agreed, marked * agreed.sum() / max(marked.sum(), 1), 1)[length]
