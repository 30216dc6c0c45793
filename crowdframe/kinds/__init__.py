"""What the kinds of answer other than classes share: ``by=``, gold, methods and the result."""

from crowdframe.kinds.kind import Kind
from crowdframe.kinds.result import Fit, KindInference

__all__ = ["Fit", "Kind", "KindInference"]
