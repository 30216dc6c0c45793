"""The default method: a blend of models, weighed by how far the workers err together."""

from crowdframe.inference.methods.auto.procedure import auto

__all__ = ["auto"]
