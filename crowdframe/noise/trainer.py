"""Training classifiers on folds or parts of the examples, and predicting with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.learn.fitting import Estimator, Learner, checked_classifier, default_classifier
from crowdframe.learn.parallel import Runner
from crowdframe.tables.randomness import generator

_MIN_CLASS_SIZE = 5


def checked_classifiers(classifiers: Sequence[Estimator] | None) -> list[Estimator]:
    """Check the caller's classifiers, or return three of different kinds that scale linearly."""
    if classifiers is None:
        return [
            default_classifier(),
            LogisticRegression(C=0.1, max_iter=200),
            make_pipeline(Nystroem(n_components=200), LogisticRegression(C=10, max_iter=200)),
        ]
    if not isinstance(classifiers, list | tuple) or not classifiers:
        raise InputError(f"classifiers must be a list of at least one, not {classifiers!r}.")
    return [checked_classifier(classifier) for classifier in classifiers]


@dataclass(frozen=True)
class Trainer:
    """Trains models on the first rows of ``learner``, those that have ``codes``."""

    learner: Learner
    codes: Array
    runner: Runner

    def parts(self, k: int, draw: int = 0, rows: Array | None = None) -> list[Array]:
        """Split rows at random into at most ``k`` non-empty parts, stratified by class."""
        rows = np.arange(len(self.codes)) if rows is None else rows
        rows = generator(self.learner.seed, "parts", draw).permutation(rows)
        rows = rows[np.argsort(self.codes[rows], kind="stable")]
        return [np.sort(rows[part::k]) for part in range(min(k, len(rows)))]

    def predictions(
        self, training_sets: Sequence[tuple[Estimator, Array]], scored: Array, draw: int = 0
    ) -> Iterator[Array]:
        """Train each classifier on its rows; yield its probabilities for the ``scored`` rows."""
        return self._run([(classifier, rows, scored) for classifier, rows in training_sets], draw)

    def out_of_fold(self, classifier: Estimator, folds: int, draw: int = 0) -> Array:
        """Give each row probabilities from a model that has not seen it.

        Rows without a code are split among the folds too, so that their predictions are comparable.
        """
        n_coded, n_rows = len(self.codes), self.learner.features.height
        parts = self.parts(folds, draw)
        tests = [
            np.append(part, np.arange(n_coded + fold, n_rows, len(parts)))
            for fold, part in enumerate(parts)
        ]
        tasks = [
            (classifier, np.delete(np.arange(n_coded), part), test)
            for part, test in zip(parts, tests, strict=True)
        ]
        found = np.empty((n_rows, len(self.learner.classes)))
        for test, probabilities in zip(tests, self._run(tasks, draw), strict=True):
            found[test] = probabilities
        return found

    def _run(self, tasks: Sequence[tuple[Estimator, Array, Array]], draw: int) -> Iterator[Array]:
        def fit_and_predict(index: int) -> Array:
            classifier, rows, scored = tasks[index]
            own_draw = draw * len(tasks) + index
            try:
                model = self.learner.fit(classifier, rows, self.codes[rows], draw=own_draw)
            except InputError:
                # Some classifiers, such as those that cross-validate, refuse a rare class.
                common = rows[np.bincount(self.codes[rows])[self.codes[rows]] >= _MIN_CLASS_SIZE]
                if len(np.unique(self.codes[common])) < 2 or len(common) == len(rows):
                    raise
                model = self.learner.fit(classifier, common, self.codes[common], draw=own_draw)
            return self.learner.probabilities(model, scored)

        return self.runner.map(fit_and_predict, range(len(tasks)))
