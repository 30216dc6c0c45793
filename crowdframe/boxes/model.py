"""The model behind ``auto``: which clusters are real, where their edges lie, and their class."""

import numpy as np
from scipy.special import expit

from crowdframe._typing import Array
from crowdframe.boxes.clusters import Clusters, Options
from crowdframe.boxes.fusion import Fusion
from crowdframe.inference.engine.loop import Loop
from crowdframe.kernels.objects.overlaps import row_ious
from crowdframe.kinds.objects.confidence import tempered
from crowdframe.kinds.objects.confusion import Confusion
from crowdframe.kinds.objects.detection import Detection
from crowdframe.kinds.objects.marks import Marks, Objects, sums
from crowdframe.kinds.objects.merging import Merged, typical_change

_COINCIDENCE = 0.05
"""How often a false box joins a given cluster in an image that is not crowded."""
_THRESHOLD = 0.5
_THRESHOLD_WITHOUT_REFEREE = 0.4
"""When one of two workers drew a box, a miss by the other is the more common explanation."""
_N_BINS = 10


def merge(marks: Marks, seed: int, iou: float, loop: Loop) -> Merged:
    """Give each cluster a box, a class, and the probability that it is real and of that class."""
    clusters = Clusters.of(marks, iou)
    fusion, classes = Fusion(clusters), _ClassVote(clusters)
    cluster, n = clusters.of_mark, len(clusters)
    one_group = np.zeros(n, np.int64)
    detection = Detection(
        marks, clusters.example, one_group, one_group[cluster], cluster, np.arange(len(cluster))
    )
    coincidence = _coincidence(clusters)
    log_prior = sums(cluster, np.log(coincidence), n) / np.maximum(clusters.support, 1)
    is_known, is_gold = marks.has_gold[clusters.example], np.isin(np.arange(n), clusters.of_gold)
    real = np.where(is_known, is_gold, clusters.shares())
    moved = renamed = np.inf

    def next_round() -> tuple[float, None]:
        nonlocal real, moved, renamed
        log_odds = detection.log_odds(1 / coincidence)
        new = np.where(is_known, is_gold, expit(log_odds + log_prior))
        change, real = typical_change(new - real), new
        detection.update(real)
        # The edges and the classes settle much sooner, and then need no more rounds.
        if moved > loop.tol:
            moved = fusion.update()
        if renamed > loop.tol:
            renamed = classes.update(real)
        return max(change, moved, renamed), None

    trace = loop.run("boxes", next_round)
    best = classes.options.best(classes.probability, seed)
    boxes = Objects(clusters.example, fusion.corners, classes.options.label[best], one_group - 1)
    threshold = np.where(marks.has_referee, _THRESHOLD, _THRESHOLD_WITHOUT_REFEREE)
    kept = real > threshold[clusters.example]
    return Merged(boxes, tempered(real) * tempered(classes.probability[best]), kept, trace)


def _coincidence(clusters: Clusters) -> Array:
    """How easily a false box could lie as close to its cluster as each mark does.

    In a crowded image, a loose overlap is weak evidence: one worker's own boxes overlap as much.
    """
    cluster, drawn = clusters.of_mark, clusters.marks.objects.corners
    n_others = clusters.support[cluster, None] - 1
    others = (clusters.total(drawn)[cluster] - drawn) / np.maximum(n_others, 1)
    has_others = n_others[:, 0] > 0
    closeness, chance = (
        np.minimum(values.round(9) * _N_BINS, _N_BINS - 1).astype(np.int64)
        for values in (row_ious(drawn, others), clusters.neighbours)
    )
    by_chance = 2 * np.bincount(chance, minlength=_N_BINS) / max(len(cluster), 1)
    if_real = np.bincount(closeness[has_others], minlength=_N_BINS) + 1
    return _COINCIDENCE + has_others * (by_chance / if_real * if_real.sum())[closeness]


class _ClassVote:
    """The probability of each class that was given in a cluster."""

    def __init__(self, clusters: Clusters) -> None:
        self.options = options = Options.of(clusters)
        mark, self._option = options.cases()
        self._confusion = Confusion(clusters.marks, mark, options.label[self._option])
        self._is_checked = clusters.is_checked()[mark]
        self._starts = np.searchsorted(options.cluster, np.arange(len(clusters)))
        self._is_known = np.isin(options.cluster, clusters.of_gold)
        self._is_gold = np.isin(np.arange(len(options.label)), options.of_gold)
        self._log_prior = np.log(np.bincount(options.label, options.counts()) + 2)[options.label]
        self.probability = self._normalised(options.counts())

    def update(self, real: Array) -> float:
        """Run one round; return the typical change of a probability."""
        cluster, old = self.options.cluster, self.probability
        weight = (old * real[cluster])[self._option] * self._is_checked
        evidence = np.log(self._confusion.per_worker(weight))
        scores = self._log_prior + sums(self._option, evidence, len(old))
        highest = np.maximum.reduceat(scores, self._starts)[cluster]
        self.probability = self._normalised(np.exp(scores - highest))
        return typical_change(self.probability - old)

    def _normalised(self, values: Array) -> Array:
        values = np.where(self._is_known, self._is_gold, values)
        return values / sums(self.options.cluster, values, 0)[self.options.cluster]
