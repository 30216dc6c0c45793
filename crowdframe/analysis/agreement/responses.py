"""Responses weighted so that each worker counts once per example."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.analysis.agreement.distances import Distance
from crowdframe.tables.duplicates import first_of_duplicates, first_of_worker, keep_responses
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.ids import take


@dataclass(frozen=True)
class Responses:
    """The distinct responses of a crowd. An answer is a worker's responses to one example."""

    crowd: Crowd
    examples: Array
    labels: Array
    answers: Array
    weights: Array
    """They sum to 1 in each answer."""
    n_workers: Array
    """Per example."""

    @classmethod
    def of(cls, labels: pl.DataFrame, classes: pl.Series | None = None) -> "Responses":
        """Encode a labels table. If ``classes`` is given, its labels are positions in that."""
        crowd = encode(labels)
        crowd = keep_responses(crowd, first_of_duplicates(crowd))
        if classes is not None:
            crowd = replace(crowd, classes=take(classes, crowd.classes.to_numpy()))
        examples, first = crowd.examples().astype(np.intp), first_of_worker(crowd)
        answers = np.cumsum(first) - 1
        weights = np.ones(len(first)) if first.all() else 1 / np.bincount(answers)[answers]
        n_workers = np.bincount(examples[first], minlength=crowd.n_examples)
        return cls(crowd, examples, crowd.labels.astype(np.intp), answers, weights, n_workers)

    @cached_property
    def pairable(self) -> Array:
        """Marks the examples that two or more workers answered."""
        return self.n_workers > 1

    @cached_property
    def pairable_weights(self) -> Array:
        """The weights, with 0 for an example that one worker answered."""
        return self.weights * self.pairable[self.examples]

    @cached_property
    def shares(self) -> Array:
        """Weights that sum to 1 in each example."""
        return self.weights / self.n_workers[self.examples]

    def disagreements(self, distance: Distance) -> Array:
        """Each response's mean distance from the other workers' responses to its example."""
        sums = distance.within(self.examples, self.labels, self.weights)
        if len(split := np.flatnonzero(self.weights < 1)):
            sums[split] -= distance.within(
                self.answers[split], self.labels[split], self.weights[split]
            )
        per_other = self.pairable / np.maximum(self.n_workers - 1, 1)
        return np.maximum(sums, 0) * per_other[self.examples]

    def by_example(self, terms: Array) -> Array:
        """Sum one term per response."""
        return np.bincount(self.examples, terms, self.crowd.n_examples)

    def by_class(self, terms: Array) -> Array:
        """Sum one term per response."""
        return np.bincount(self.labels, terms, self.crowd.n_classes)

    def cells(self) -> tuple[Array, Array, Array]:
        """The distinct pairs of example and class, as two arrays, and each response's pair."""
        n_classes = max(self.crowd.n_classes, 1)
        cells, rows = np.unique(self.examples * n_classes + self.labels, return_inverse=True)
        return cells // n_classes, cells % n_classes, rows


def coded_numbers(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Code a column of numbers: each row's position, and the sorted distinct values."""
    values = column.cast(pl.Float64).to_numpy()
    distinct, codes = np.unique(values, return_inverse=True)
    coded = pl.Series(column.name, codes).scatter(np.flatnonzero(np.isnan(values)), None)
    return coded, pl.Series(column.name, distinct[~np.isnan(distinct)])
