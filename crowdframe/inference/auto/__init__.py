"""The default method: a blend of models, weighed by how far the workers err together."""

from crowdframe.inference.auto.procedure import auto

__all__ = ["auto"]
