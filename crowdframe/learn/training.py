"""Training a model on inferred labels, and predicting with it."""

import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline

from crowdframe._checks import check_number, checks_options
from crowdframe._messages import warn
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.learn.decisions import choose, consensus_of
from crowdframe.learn.features import feature_rows, training_features
from crowdframe.learn.fitting import Estimator, Learner, checked_classifier, weight_parameter
from crowdframe.learn.running import Runner
from crowdframe.tables.ids import dense_codes
from crowdframe.tables.schemas import features_table, take_rows, truth_table

# Classes this much less likely than an example's best would multiply the rows for nothing.
_NEGLIGIBLE = 0.01


@checks_options
def train(
    features: Table, truth: Table, classifier: Estimator = None, *, seed: int = 0
) -> Pipeline:
    """Fit a classifier to gold, a consensus or probabilities; return a scikit-learn pipeline.

    With probabilities, an example counts for each class with that weight. The default classifier is
    a forest of extra trees. The pipeline takes features tables, and can be pickled.

    Examples
    --------
    >>> import crowdframe as cf
    >>> data = cf.simulate.crowd(200, n_features=3, separation=5)
    >>> model = train(data.features, cf.infer(data.labels).probabilities)
    >>> cf.evaluate(predict(model, data.features), data.gold)["accuracy"].item() > 0.95
    True
    """
    classifier = checked_classifier(classifier)
    known, columns = training_features(features)
    examples, classes, probabilities = probability_matrix(truth)
    rows = feature_rows(examples, "truth", known, columns, "They are left out.")
    if not (rows >= 0).any():
        raise InputError("No example has both features and a label, so there is nothing to learn.")
    if (probabilities.max(axis=1) < 1).any() and not weight_parameter(classifier):
        warn(
            f"{type(classifier).__name__} cannot weigh examples, so it learns each example's most "
            "probable label instead of the probabilities."
        )
        probabilities = np.eye(len(classes))[choose(probabilities, examples, classes, seed)[0]]
    probabilities[rows < 0] = 0
    counted, codes = np.nonzero(probabilities > _NEGLIGIBLE * probabilities.max(axis=1)[:, None])
    weights = probabilities[counted, codes]
    learner = Learner(columns, classes, seed)
    with Runner(chosen=classifier) as runner:
        model = runner.one(
            lambda: learner.fit(
                classifier, rows[counted], codes, None if weights.min() == 1 else weights
            )
        )
    model.labels_ = classes  # NumPy's classes_ cannot tell an Enum from text.
    return model


@checks_options
def predict(model: Pipeline, features: Table, *, seed: int = 0) -> pl.DataFrame:
    """Label examples with a model from ``train``; return a consensus.

    ``confidence`` is the classifier's own probability, which need not be calibrated.

    Examples
    --------
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> model = train(features, pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 10}))
    >>> predict(model, pl.DataFrame({"example": [99], "purrs": [True]})).rows()
    [(99, 'cat', 1.0, False)]
    """
    check_number("seed", seed, whole=True)
    return consensus_of(*predicted(model, features), seed)


def predicted(model: Pipeline, features: Table) -> tuple[Array, pl.Series, pl.Series]:
    """Return the probabilities, and the sorted examples and classes of their rows and columns."""
    if not hasattr(model, "labels_"):
        raise InputError(f"model must come from cf.learn.train; this is a {type(model).__name__}.")
    frame = features_table(features)
    codes, examples = dense_codes(frame["example"])
    learner = Learner(take_rows(frame, np.argsort(codes)), model.labels_, 0)
    with Runner() as runner:
        found = runner.one(lambda: learner.probabilities(model, np.arange(frame.height)))
    return found, examples, model.labels_


def probability_matrix(truth: Table) -> tuple[pl.Series, pl.Series, Array]:
    """Spread labels or probabilities over their sorted examples and classes."""
    frame = truth_table(truth)
    (rows, examples), (codes, classes) = dense_codes(frame["example"]), dense_codes(frame["label"])
    matrix = np.zeros((len(examples), len(classes)))
    np.add.at(matrix, (rows, codes), frame["probability"].to_numpy())
    return examples, classes, matrix
