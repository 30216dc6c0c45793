"""Simulated workers, their responses to any gold table, and whole crowds."""

from crowdframe.simulate.crowds import crowd
from crowdframe.simulate.responses import labels
from crowdframe.simulate.rosters import workers

__all__ = ["crowd", "labels", "workers"]
