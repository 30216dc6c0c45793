"""Learning a classifier from crowd labels, and scoring the whole way from responses to a model."""

from crowdframe.learn.training import predict, train
from crowdframe.learn.validation import cross_validate

__all__ = ["cross_validate", "predict", "train"]
