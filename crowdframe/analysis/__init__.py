"""Scoring a consensus, and auditing the workers and the task."""

from crowdframe.analysis.confusions import confusion
from crowdframe.analysis.scoring import evaluate, evaluate_classes

__all__ = ["confusion", "evaluate", "evaluate_classes"]
