"""The model behind ``auto``: recall, false rate, exactness and class accuracy, fitted in rounds."""

import numpy as np

from crowdframe._typing import Array
from crowdframe.inference.engine.loop import Loop
from crowdframe.kinds.objects.confidence import tempered
from crowdframe.kinds.objects.confusion import Confusion
from crowdframe.kinds.objects.detection import Detection
from crowdframe.kinds.objects.marks import Marks, sums
from crowdframe.kinds.objects.merging import Merged, typical_change
from crowdframe.kinds.objects.rates import rates_by, shrunk
from crowdframe.spans.candidates import Candidates

_COINCIDENCE = 0.03
"""The prior odds of a candidate, which is also how often a false span hits a given one."""
_EXACTNESS = 0.8
_VARIANT = 0.2
"""Times its IoU, the probability of one particular inexact version among all of them."""
_LOWEST_THRESHOLD = 0.25
_LENIENCY = 0.8
"""Lowers the threshold. Real workers' errors are not independent, so the odds are too extreme."""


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
        fit *= confusion.pooled(weight) / _COINCIDENCE
        log_odds = detection.log_odds(fit)
        log_odds += np.log(_COINCIDENCE * _length_prior(length, candidates.support, probability))
        new = np.where(is_known, candidates.is_gold, candidates.compete(log_odds))
        change = typical_change(new - probability)
        probability, linked = new, detection.update(new)
        return change, None

    trace = loop.run("spans", next_round)
    is_likely = probability > max(_LENIENCY * _f1_threshold(probability), _LOWEST_THRESHOLD)
    kept = candidates.choose(probability, is_likely, seed)
    return Merged(spans, tempered(probability), kept, trace)


def _length_prior(length: Array, support: Array, probability: Array) -> Array:
    """How much more common each candidate's length is in agreed spans than in all marks."""
    agreed, marked = sums(length, probability * (support > 1), 0), sums(length, support, 0)
    return shrunk(agreed, marked * agreed.sum() / max(marked.sum(), 1), 1)[length]


def _f1_threshold(probability: Array) -> float:
    """Keeping the candidates above this gives the highest expected F1; it is half of that F1."""
    ranked = np.sort(probability)[::-1]
    return float((ranked.cumsum() / (np.arange(len(ranked)) + 1 + ranked.sum())).max(initial=0))
