"""Many methods on many data sets, with repeats, and the ranking of the results."""

from crowdframe.benchmarking.api import benchmark
from crowdframe.benchmarking.ranking import rank_methods

__all__ = ["benchmark", "rank_methods"]
