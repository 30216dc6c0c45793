"""Scoring a consensus, and auditing the workers and the task."""

from crowdframe.analysis.agreements import agreement
from crowdframe.analysis.comparison import compare
from crowdframe.analysis.confusions import confusion
from crowdframe.analysis.pairs import worker_pairs
from crowdframe.analysis.quality import worker_quality
from crowdframe.analysis.review import review_queue
from crowdframe.analysis.scoring import evaluate, evaluate_classes

__all__ = [
    "agreement",
    "compare",
    "confusion",
    "evaluate",
    "evaluate_classes",
    "review_queue",
    "worker_pairs",
    "worker_quality",
]
