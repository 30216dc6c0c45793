"""The answer that is closest to the other answers of its example."""

import numpy as np

from crowdframe._typing import Array
from crowdframe.kernels.models import texts as kernels
from crowdframe.progress import progress_bar
from crowdframe.texts import edits
from crowdframe.texts.answers import MAX_CANDIDATES, Answers

_PAIRS_PER_STEP = 100_000


class Medoids:
    """Keeps the distances between answers, so that the weights can change."""

    def __init__(self, answers: Answers, progress: bool | None) -> None:
        self.answers = answers
        self.first, self.second = answers.pairs()
        strings, lengths = answers.strings, answers.tokens.lengths
        longer = np.maximum(lengths[self.first], lengths[self.second]).clip(min=1)
        self.distances = np.empty(len(longer))
        starts = range(0, len(longer), _PAIRS_PER_STEP)
        with progress_bar("distances", len(starts), progress) as advance:
            for start in starts:
                part = slice(start, start + _PAIRS_PER_STEP)
                found = edits.distances(strings[self.first[part]], strings[self.second[part]])
                self.distances[part] = found / longer[part]
                advance()

    def mean_distances(self) -> Array:
        """Each answer's mean distance to the others, or 0 if it is alone."""
        n_answers = len(self.answers.worker)
        n_others = np.bincount(np.append(self.first, self.second), minlength=n_answers)
        return self._costs(np.ones(n_answers)) / n_others.clip(min=1)

    def choose(self, weights: Array) -> Array:
        """Each example's gold text, or else its answer with the least weighted distance."""
        answers, rows, costs = self.answers, np.arange(len(weights)), self._costs(weights)
        costs[rows - answers.offsets[answers.example] >= MAX_CANDIDATES] = 1e18
        costs[answers.is_gold] = -1
        return kernels.vote(answers.example, rows, -costs, len(answers.answered), len(rows))[0]

    def _costs(self, weights: Array) -> Array:
        costs = np.zeros(len(weights))
        for own, other in ((self.first, self.second), (self.second, self.first)):
            costs += np.bincount(own, weights[other] * self.distances, len(weights))
        return costs
