"""Classifiers that judge examples: out of fold, or after learning from a part of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.learn.fitting import Estimator, Learner, checked_classifier, default_classifier
from crowdframe.learn.running import Runner
from crowdframe.tables.randomness import generator

_RARE = 5


def checked_classifiers(classifiers: Sequence[Estimator] | None) -> list[Estimator]:
    """Check the caller's classifiers, or give three that err differently and scale linearly."""
    if classifiers is None:
        return [
            default_classifier(),
            LogisticRegression(C=0.1, max_iter=200),
            make_pipeline(Nystroem(n_components=200), LogisticRegression(C=10, max_iter=200)),
        ]
    if not isinstance(classifiers, list | tuple) or not classifiers:
        raise InputError(f"classifiers must be a list of one or more, not {classifiers!r}.")
    return [checked_classifier(classifier) for classifier in classifiers]


@dataclass(frozen=True)
class Panel:
    """Trains models on the first rows of ``learner``, those that have ``codes``."""

    learner: Learner
    codes: Array
    runner: Runner

    def parts(self, k: int, draw: int = 0, rows: Array | None = None) -> list[Array]:
        """Deal rows at random into ``k`` parts, or as many as they fill, each class evenly."""
        rows = np.arange(len(self.codes)) if rows is None else rows
        rows = generator(self.learner.seed, "parts", draw).permutation(rows)
        rows = rows[np.argsort(self.codes[rows], kind="stable")]
        return [np.sort(rows[part::k]) for part in range(min(k, len(rows)))]

    def opinions(
        self, lessons: Sequence[tuple[Estimator, Array]], judged: Array, draw: int = 0
    ) -> Iterator[Array]:
        """Train each classifier on its rows; yield its probabilities for the ``judged`` rows."""
        return self._run([(classifier, rows, judged) for classifier, rows in lessons], draw)

    def out_of_fold(self, classifier: Estimator, folds: int, draw: int = 0) -> Array:
        """Give each row probabilities from a model that has not seen it.

        Rows without a code are dealt among the folds too, so that theirs are of the same kind.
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
        def judge(index: int) -> Array:
            classifier, rows, judged = tasks[index]
            own_draw = draw * len(tasks) + index
            try:
                model = self.learner.fit(classifier, rows, self.codes[rows], draw=own_draw)
            except InputError:
                # Some classifiers, such as those that cut folds of their own, refuse a rare class.
                usual = rows[np.bincount(self.codes[rows])[self.codes[rows]] >= _RARE]
                if len(np.unique(self.codes[usual])) < 2 or len(usual) == len(rows):
                    raise
                model = self.learner.fit(classifier, usual, self.codes[usual], draw=own_draw)
            return self.learner.probabilities(model, judged)

        return self.runner.map(judge, range(len(tasks)))
