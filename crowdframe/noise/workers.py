"""Worker estimates that start from any belief about the classes, as ``refine`` needs them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crowdframe._typing import Array
from crowdframe.tables.encoding import Crowd

# In responses: how much the crowd's accuracy counts in a worker's, and that in each matrix row.
_CROWD_PRIOR = 5
_WORKER_PRIOR = 10


@dataclass(frozen=True)
class Responses:
    """Who said what. An *answer* is a worker and a label that they gave; repeats count once."""

    given: csr_array
    """Examples by answers."""
    by_worker: csr_array
    """Answers by workers."""
    by_label: csr_array
    """Answers by classes."""
    votes: Array
    """Examples by classes."""

    @classmethod
    def of(cls, crowd: Crowd) -> "Responses":
        joint = crowd.workers.astype(np.int64) * crowd.n_classes + crowd.labels
        answers, columns = np.unique(joint, return_inverse=True)
        given = csr_array((np.ones(len(joint)), (crowd.examples(), columns))).sign()
        workers, labels = np.divmod(answers, crowd.n_classes)
        by_label = _one_hot(labels, crowd.n_classes)
        votes = (given @ by_label).toarray()
        return cls(given, _one_hot(workers, crowd.n_workers), by_label, votes)

    @property
    def sizes(self) -> Array:
        """Each example's number of responses, as a column."""
        return self.votes.sum(axis=1, keepdims=True)

    def log_likelihoods(self, belief: Array) -> Array:
        """Dawid and Skene's M-step on ``belief``, then each example's evidence for each class."""
        return self.given @ np.log(self._chances(belief))

    def shared_error(self, belief: Array) -> float:
        """The correlation between two workers' being right about the same example."""
        right = self.by_label.toarray()
        # A class that a worker never named has no answer, and so a chance of 0 here.
        expected = self.by_worker @ (self.by_worker.T @ (right * self._chances(belief)))
        sums, squares = self.given @ (right - expected), self.given @ (right - expected) ** 2
        between = (belief * (sums**2 - squares)).sum()
        return max(float(between / ((belief * squares * (self.sizes - 1)).sum() + 1)), 0.0)

    def _chances(self, belief: Array) -> Array:
        """The chance of each answer under each true class."""
        right = self.by_label.toarray()
        counts = self.given.T @ belief
        totals = self.by_worker.T @ counts
        n_right, n_all = self.by_worker.T @ (counts * right).sum(axis=1), totals.sum(axis=1)
        usual = (n_right.sum() + 1) / (n_all.sum() + 2)
        accuracy = self.by_worker @ ((n_right + _CROWD_PRIOR * usual) / (n_all + _CROWD_PRIOR))
        prior = np.where(right, accuracy[:, None], (1 - accuracy[:, None]) / (right.shape[1] - 1))
        return (counts + _WORKER_PRIOR * prior) / (self.by_worker @ totals + _WORKER_PRIOR)


def _one_hot(codes: Array, width: int) -> csr_array:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), width))
