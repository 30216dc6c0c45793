"""Bounding boxes that workers drew in images."""

from crowdframe.boxes.api import METHODS, aggregate, agreement, evaluate, infer
from crowdframe.boxes.methods import auto, majority_vote

__all__ = ["METHODS", "aggregate", "agreement", "auto", "evaluate", "infer", "majority_vote"]
