"""Truth inference for classes."""

from crowdframe.inference.api import (
    MethodLike,
    MethodsLike,
    aggregate,
    infer,
    infer_encoded,
    method_name,
    named_methods,
    record_of,
    takes,
)
from crowdframe.inference.registry import METHODS
from crowdframe.inference.result import Inference

__all__ = [
    "METHODS",
    "Inference",
    "MethodLike",
    "MethodsLike",
    "aggregate",
    "infer",
    "infer_encoded",
    "method_name",
    "named_methods",
    "record_of",
    "takes",
]
