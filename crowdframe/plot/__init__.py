"""Altair charts of crowdframe's tables; they need the extra ``plot``.

Each is summarised first, so it stays small at any size of data. A chart shows itself in a notebook,
``chart.save("name.png")`` writes it, and Altair's methods restyle it.
"""

from crowdframe.plot.confidences import confidence, reliability
from crowdframe.plot.crowds import confusion, workers
from crowdframe.plot.methods import comparison, frequencies, redundancy

__all__ = [
    "comparison",
    "confidence",
    "confusion",
    "frequencies",
    "redundancy",
    "reliability",
    "workers",
]
