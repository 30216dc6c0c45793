"""Newton's method on the items' scores, which have a Normal prior with a learned variance."""

import numpy as np
from scipy.special import expit

from crowdframe._typing import Array
from crowdframe.preferences.graph import Curvature, Graph

_USUAL_VARIANCE, _IMAGINED_ITEMS = 2.0, 2
"""The prior's variance starts here, and stays near it while there are few items."""
_MAX_VARIANCE = 25.0
"""If no result ever contradicts the order, the learned variance would grow without end."""
_WIDENING = 1.3
"""With few comparisons per item, the update finds too small a variance, and intervals miss."""
_MAX_STEP = 1.5


class Scores:
    """The current estimate. The prior keeps an unbeaten item's score finite."""

    def __init__(self, graph: Graph, prior_sd: float | None = None) -> None:
        self.graph, self.learns_prior = graph, prior_sd is None
        self.values = np.zeros(graph.n_items)
        self.prior_variance = _USUAL_VARIANCE if prior_sd is None else prior_sd**2
        self.curvature = Curvature(graph, np.zeros(len(graph.lower)), 1 / self.prior_variance)

    def chances(self) -> Array:
        """For each pair, the Bradley-Terry probability that the item with the lower code wins."""
        return expit(self.values[self.graph.lower] - self.values[self.graph.higher])

    def step_on_counts(self, points: Array, n_games: Array) -> float:
        """Take a Bradley-Terry step, where each pair's lower item won ``points`` of ``n_games``."""
        chances = self.chances()
        return self.step(points - n_games * chances, n_games * chances * (1 - chances))

    def step(self, gradients: Array, weights: Array) -> float:
        """Step from the gradient and curvature of each pair's gap; return the largest change."""
        graph, prior = self.graph, 1 / self.prior_variance
        self.curvature = Curvature(graph, np.ascontiguousarray(weights), prior)
        gradient = graph.per_item(gradients, -gradients) - prior * self.values
        step = self.curvature.solve(gradient[:, None], 0.03)[:, 0]
        step = graph.centred(step.clip(-_MAX_STEP, _MAX_STEP))
        self.values = self.values + step
        change = float(np.abs(step).max(initial=0))
        if self.learns_prior:
            # MacKay's update: squares over the number of scores that the data determines.
            squares = (self.values**2).sum() + _IMAGINED_ITEMS * _USUAL_VARIANCE
            determined = (1 - prior / self.curvature.diagonal).sum() + _IMAGINED_ITEMS
            self.prior_variance = min(_WIDENING * squares / determined, _MAX_VARIANCE)
            pull = (1 / self.prior_variance - prior) * self.values / self.curvature.diagonal
            change = max(change, float(np.abs(pull).max(initial=0)))
        return change
