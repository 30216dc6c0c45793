"""The distinct spans that were marked, and which of them exclude each other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from crowdframe._typing import Array
from crowdframe.kernels.objects.overlaps import count_common, keep_greedily
from crowdframe.kinds.objects.marks import Marks, Objects, run_starts, sums

_USUAL_OVERLAP = 0.15


@dataclass(frozen=True)
class Candidates:
    """Overlapping candidates are rivals, unless the workers show that both can be true."""

    marks: Marks
    spans: Objects
    of_mark: Array
    support: Array
    """How many workers marked each."""
    is_gold: Array
    rivals: sparse.csr_array
    """Symmetric, with the IoU of each pair of rivals."""

    @classmethod
    def of(cls, marks: Marks) -> "Candidates":
        every = Objects.joined(marks.objects, marks.gold)
        order = every.order()
        ordered = every[order]
        starts = run_starts(ordered.example, ordered.corners, ordered.label)
        spans, of_row = ordered[starts], np.empty(len(every), np.int64)
        of_row[order] = np.cumsum(starts) - 1
        of_mark, of_gold = np.split(of_row, [len(marks.objects)])
        n = len(spans)
        support = np.bincount(of_mark, minlength=n)
        is_gold = np.bincount(of_gold, minlength=n) > 0
        i, j, iou = marks.overlaps(spans)
        n_both = count_common(np.append(0, np.cumsum(support)), marks.objects.worker, i, j)
        rival = ~_can_coexist(marks, spans, support, i, j, n_both) & ~(is_gold[i] & is_gold[j])
        upper = sparse.csr_array((iou[rival], (i[rival], j[rival])), shape=(n, n))
        spans = replace(spans, worker=np.full(n, -1))
        return cls(marks, spans, of_mark, support, is_gold, sparse.csr_array(upper + upper.T))

    def shares(self) -> Array:
        """The share of an example's workers who marked each candidate."""
        return self.support / self.marks.n_viewers[self.spans.example]

    def links(self) -> tuple[Array, Array, Array]:
        """Pair each mark with its own candidate and its rivals: candidates, marks and IoUs."""
        others, n = self.rivals[self.of_mark].tocoo(), len(self.of_mark)
        candidate, mark = np.append(self.of_mark, others.col), np.append(np.arange(n), others.row)
        return candidate, mark, np.append(np.ones(n), others.data)

    def compete(self, log_odds: Array) -> Array:
        """Divide each candidate's odds by 1 plus its own and its rivals' odds."""
        n, rivals = len(log_odds), self.rivals
        own = np.arange(n).repeat(np.diff(rivals.indptr))
        # As ratios, because the odds themselves overflow when hundreds of workers agree.
        ratios = np.exp(np.minimum(log_odds[rivals.indices] - log_odds[own], 500))
        return 1 / (np.exp(np.minimum(-log_odds, 500)) + 1 + sums(own, ratios, n))

    def choose(self, score: Array, eligible: Array, seed: int) -> Array:
        """Keep the eligible candidates, best first, unless a rival is already kept."""
        ties = self.marks.tie_keys(self.spans.example, self.spans.label, seed)
        order = np.lexsort((ties, -score.round(9)))
        kept = np.zeros(len(score), np.bool_)
        offsets, rivals = self.rivals.indptr.astype(np.int64), self.rivals.indices.astype(np.int64)
        keep_greedily(order[eligible[order]], offsets, rivals, kept)
        return kept


def _can_coexist(
    marks: Marks, spans: Objects, support: Array, i: Array, j: Array, n_both: Array
) -> Array:
    """Tell which overlapping pairs may both be true.

    They may if half of the workers of the rarer one marked both. They also may if that is usual for
    their pattern: the same two classes, overlapping in the same way.
    """
    rarer = np.minimum(support[i], support[j])
    (start_i, end_i), (start_j, end_j) = spans.corners[i].T, spans.corners[j].T
    outer, inner = np.where((start_i == start_j) & (end_j > end_i), [j, i], [i, j])
    is_same, crosses = (
        (start_i == start_j) & (end_i == end_j),
        (start_i < start_j) & (end_i < end_j),
    )
    classes = spans.label[outer] * marks.n_classes + spans.label[inner]
    pattern = np.unique(3 * classes + is_same + 2 * crosses, return_inverse=True)[1]
    rate = sums(pattern, n_both, 0) / (sums(pattern, rarer, 0) + 2)
    return ((n_both > 0) & (2 * n_both >= rarer)) | (rate[pattern] >= _USUAL_OVERLAP)
