"""The F1 over the positions that spans cover."""

import numpy as np

from crowdframe.kinds.objects.marks import Objects
from crowdframe.tables.results import ratio


def token_f1(found: Objects, true: Objects) -> float:
    """A position counts once for each class that covers it."""
    total = _n_covered(found) + _n_covered(true)
    return ratio(2 * (total - _n_covered(Objects.joined(found, true))), total).item()


def _n_covered(spans: Objects) -> float:
    """Walk over the starts and ends of each example and class, counting the open spans."""
    position = spans.corners.ravel()
    order = np.lexsort((position, spans.label.repeat(2), spans.example.repeat(2)))
    n_open = np.tile([1, -1], len(spans))[order].cumsum()
    return float(np.diff(position[order])[n_open[:-1] > 0].sum())
