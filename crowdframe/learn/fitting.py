"""Fitting any scikit-learn classifier to rows of a features table, and predicting with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.learn.matrix import FeatureMatrix
from crowdframe.tables.encoding import class_codes
from crowdframe.tables.ids import take
from crowdframe.tables.randomness import generator

Estimator: TypeAlias = Any
"""A scikit-learn estimator; it is cloned, never fitted or changed."""

_BATCH_ROWS = 1 << 16


def default_classifier(n_trees: int = 100) -> Estimator:
    """Make extra trees whose leaves are too large to memorise a single wrong label."""
    return ExtraTreesClassifier(n_trees, min_samples_leaf=3)


def checked_classifier(classifier: Estimator, n_trees: int = 100) -> Estimator:
    """Check the caller's classifier, or give the default."""
    if classifier is None:
        return default_classifier(n_trees)
    check_estimator(classifier, "classifier", "predict")
    if (tags := _tags(classifier)) and tags.estimator_type not in ("classifier", None):
        raise InputError(f"classifier must be a classifier, and {classifier!r} is not.")
    return classifier


def check_estimator(estimator: Estimator, name: str, method: str) -> None:
    """Raise unless the argument ``name`` is an estimator that has ``method``."""
    if isinstance(estimator, type):
        raise InputError(f"{name} must be an estimator, not its class: {estimator.__name__}().")
    if not all(hasattr(estimator, needed) for needed in ("get_params", "fit", method)):
        raise InputError(
            f"{name} must be a scikit-learn estimator with fit and {method}, not {estimator!r}."
        )


def seeded_clone(estimator: Estimator, n_rows: int, seed: int, draw: int) -> Estimator:
    """Clone an estimator, set each unset ``random_state``, and cap ``n_neighbors`` at the rows."""
    copy = clone(estimator)
    state = int(generator(seed, "estimator", draw).integers(2**31 - 1))
    changes = {}
    for name, value in copy.get_params().items():
        own_name = name.rpartition("__")[2]
        if own_name == "random_state" and value is None:
            changes[name] = state
        elif own_name == "n_neighbors" and isinstance(value, int) and value > n_rows:
            changes[name] = n_rows
    return copy.set_params(**changes)


@contextmanager
def as_input_error(estimator: Estimator, n_rows: int) -> Iterator[None]:
    """Turn an estimator's ``ValueError`` into an ``InputError`` that names the estimator."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        name = type(estimator).__name__
        raise InputError(f"{name} failed on {n_rows:,} examples: {error}") from error


def weight_parameter(classifier: Estimator) -> str | None:
    """Name the argument of ``fit`` that takes sample weights, if there is one."""
    if isinstance(classifier, Pipeline):
        name, last = classifier.steps[-1]
        return (inner := weight_parameter(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(classifier, "sample_weight") else None


@dataclass(frozen=True)
class Learner:
    """Feature columns with one row per example, and the sorted classes that the codes index."""

    features: pl.DataFrame
    classes: pl.Series
    seed: int

    def fit(
        self,
        classifier: Estimator,
        rows: Array,
        codes: Array,
        weights: Array | None = None,
        draw: int = 0,
    ) -> Pipeline:
        """Fit the matrix and a clone of the classifier to ``rows``, whose classes are ``codes``.

        Models with a different ``draw`` get a different seed.
        """
        if codes.min() == codes.max():  # Many classifiers refuse a single class.
            classifier, weights = DummyClassifier(), None
        first = classifier.steps[0][1] if isinstance(classifier, Pipeline) else classifier
        matrix = FeatureMatrix(bool(_tags(first) and _tags(first).input_tags.positive_only))
        model = seeded_clone(classifier, len(rows), self.seed, draw)
        extra = {} if weights is None else {str(weight_parameter(model)): weights}
        values = matrix.fit_transform(self.features[rows])
        with as_input_error(model, len(rows)):
            model.fit(values, take(self.classes, codes).to_numpy(), **extra)
        return Pipeline([("features", matrix), ("classifier", model)])

    def probabilities(self, model: Pipeline, rows: Array) -> Array:
        """Predict class probabilities for ``rows``. A class that was not in training gets 0."""
        found = np.zeros((len(rows), len(self.classes)))
        for start in range(0, len(rows), _BATCH_ROWS):
            part = slice(start, start + _BATCH_ROWS)
            values = model[0].transform(self.features[rows[part]])
            with as_input_error(model[-1], len(values)):
                self._fill(found[part], model[-1], values)
        # Naive Bayes, for example, returns NaN if a feature is constant.
        found[~(found.sum(axis=1) > 0)] = 1
        return found / found.sum(axis=1, keepdims=True)

    def _fill(self, found: Array, classifier: Estimator, values: Array) -> None:
        if hasattr(classifier, "classes_") and hasattr(classifier, "predict_proba"):
            found[:, self._codes(classifier.classes_)] = classifier.predict_proba(values)
            return
        chosen = self._codes(classifier.predict(values))
        if hasattr(classifier, "classes_") and hasattr(classifier, "decision_function"):
            present, margins = (
                self._codes(classifier.classes_),
                classifier.decision_function(values),
            )
            if margins.ndim == 1:
                margins = np.column_stack([-margins, margins])
            if (
                margins.shape[1] == len(present)
                and np.mean(present[margins.argmax(axis=1)] == chosen) > 0.9
            ):
                found[:, present] = softmax(margins, axis=1)
                return
        found[np.arange(len(values)), chosen] = 1

    def _codes(self, labels: Array) -> Array:
        return class_codes(pl.Series(np.ravel(labels).tolist()), self.classes)


def _tags(estimator: Estimator) -> Any:
    try:
        return get_tags(estimator)
    except AttributeError:  # It need not inherit from scikit-learn's base classes.
        return None
