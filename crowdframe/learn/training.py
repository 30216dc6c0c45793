"""Training a model on inferred labels, and predicting with it."""

import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline

from crowdframe._checks import check_number, checks_options
from crowdframe._messages import warn
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.learn.decoding import best_classes, consensus_of
from crowdframe.learn.features import feature_rows, training_features
from crowdframe.learn.fitting import Estimator, Learner, checked_classifier, weight_parameter
from crowdframe.learn.parallel import Runner
from crowdframe.tables.ids import dense_codes
from crowdframe.tables.schemas import features_table, take_rows, truth_table

# A class under this fraction of the example's top probability is not worth a training row.
_NEGLIGIBLE = 0.01


@checks_options
def train(
    features: Table, truth: Table, classifier: Estimator = None, *, seed: int = 0
) -> Pipeline:
    """Train a classifier on gold, a consensus or probabilities.

    Parameters
    ----------
    features : Table
        One row per example: the column ``example``, and feature columns that hold numbers,
        booleans, times, text or embeddings.
    truth : Table
        Gold, a consensus, or a probabilities table (``example``, ``label``, ``probability``).
        Probabilities become sample weights: an example counts for each class with that weight.
        Examples without features are left out, with a warning.
    classifier : scikit-learn classifier, optional
        It is cloned, so yours is not changed. The default is
        ``ExtraTreesClassifier(min_samples_leaf=3)``.
    seed : int, default 0
        Seed for ties, and for the classifier if its ``random_state`` is None.

    Returns
    -------
    sklearn.pipeline.Pipeline
        A fitted pipeline that takes features tables. It can be pickled.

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
            f"{type(classifier).__name__} does not take sample weights, so it learns each "
            "example's most probable label instead of the probabilities."
        )
        probabilities = np.eye(len(classes))[
            best_classes(probabilities, examples, classes, seed)[0]
        ]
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
    """Label examples with a model from ``train``.

    Parameters
    ----------
    model : sklearn.pipeline.Pipeline
        The result of ``train``.
    features : Table
        One row per example: the column ``example``, and the columns that the model was trained on.
        Other columns are ignored.
    seed : int, default 0
        Seed for breaking ties.

    Returns
    -------
    polars.DataFrame
        A consensus: ``example``, ``label``, ``confidence`` and ``tied``. The confidence is the
        classifier's own probability, which may not be calibrated.

    Examples
    --------
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> model = train(features, pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 10}))
    >>> predict(model, pl.DataFrame({"example": [99], "purrs": [True]})).rows()
    [(99, 'cat', 1.0, False)]
    """
    check_number("seed", seed, whole=True)
    return consensus_of(*predict_probabilities(model, features), seed)


def predict_probabilities(model: Pipeline, features: Table) -> tuple[Array, pl.Series, pl.Series]:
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
    """Return the sorted examples, the sorted classes, and their matrix of probabilities."""
    frame = truth_table(truth)
    (rows, examples), (codes, classes) = dense_codes(frame["example"]), dense_codes(frame["label"])
    matrix = np.zeros((len(examples), len(classes)))
    np.add.at(matrix, (rows, codes), frame["probability"].to_numpy())
    return examples, classes, matrix
