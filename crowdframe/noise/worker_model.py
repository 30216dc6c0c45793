"""Estimating the workers' confusion matrices from any posterior, for ``refine``."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crowdframe._typing import Array
from crowdframe.tables.encoding import Crowd

# Pseudo-counts: of the crowd's accuracy in a worker's, and of the worker's in each matrix row.
_CROWD_PRIOR = 5
_WORKER_PRIOR = 10


@dataclass(frozen=True)
class Responses:
    """The responses as sparse matrices.

    An *answer* is a pair of a worker and a label that they gave. Duplicate responses count once.
    """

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

    def log_likelihoods(self, posterior: Array) -> Array:
        """Run Dawid and Skene's M-step; return each example's log-likelihood per class."""
        return self.given @ np.log(self._answer_probabilities(posterior))

    def shared_error(self, posterior: Array) -> float:
        """Estimate the correlation between two workers' mistakes on the same example."""
        right = self.by_label.toarray()
        # A class that a worker never gave has no answer, and so has probability 0 here.
        expected = self.by_worker @ (
            self.by_worker.T @ (right * self._answer_probabilities(posterior))
        )
        sums, squares = self.given @ (right - expected), self.given @ (right - expected) ** 2
        between = (posterior * (sums**2 - squares)).sum()
        return max(float(between / ((posterior * squares * (self.sizes - 1)).sum() + 1)), 0.0)

    def _answer_probabilities(self, posterior: Array) -> Array:
        """The probability of each answer under each true class."""
        right = self.by_label.toarray()
        counts = self.given.T @ posterior
        totals = self.by_worker.T @ counts
        n_right, n_all = self.by_worker.T @ (counts * right).sum(axis=1), totals.sum(axis=1)
        usual = (n_right.sum() + 1) / (n_all.sum() + 2)
        accuracy = self.by_worker @ ((n_right + _CROWD_PRIOR * usual) / (n_all + _CROWD_PRIOR))
        prior = np.where(right, accuracy[:, None], (1 - accuracy[:, None]) / (right.shape[1] - 1))
        return (counts + _WORKER_PRIOR * prior) / (self.by_worker @ totals + _WORKER_PRIOR)


def _one_hot(codes: Array, width: int) -> csr_array:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), width))
