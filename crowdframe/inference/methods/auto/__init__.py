"""The default method: a blend of models, weighted by how far the workers err together."""

from crowdframe.inference.methods.auto.procedure import METHOD, auto

__all__ = ["METHOD", "auto"]
