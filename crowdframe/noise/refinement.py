"""The recommended way to use features: as more evidence, beside the responses."""

import numpy as np
import polars as pl

from crowdframe._checks import check_choice, check_number, checks_options
from crowdframe._typing import Array, Table
from crowdframe.inference import METHODS, infer_encoded, takes
from crowdframe.learn.decisions import choose, consensus_of
from crowdframe.learn.features import described, feature_rows, training_features
from crowdframe.learn.fitting import Estimator, Learner
from crowdframe.learn.running import Runner
from crowdframe.noise.filters import FOLDS
from crowdframe.noise.joining import joined
from crowdframe.noise.panel import Panel, checked_classifiers
from crowdframe.noise.workers import Responses
from crowdframe.tables.datasets.combining import stacked_ids
from crowdframe.tables.encoding import Crowd, class_codes, encode
from crowdframe.tables.ids import dense_codes, positions, take
from crowdframe.tables.schemas import take_rows


@checks_options
def refine(
    features: Table,
    labels: Table,
    *,
    method: str = "auto",
    classifier: Estimator = None,
    folds: int = FOLDS,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Infer the labels from the responses and the features together; return a consensus.

    Classifiers learn from the labels of ``method`` and predict each example out of fold. They count
    as far as they predict the responses, and for less where they merely echo the crowd's mistakes.
    If they earn nothing, the result is ``method``'s. An example with features and no response gets
    a label too. By default the three classifiers of ``majority_filter`` are weighed together.

    Examples
    --------
    >>> import crowdframe as cf
    >>> data = cf.simulate.crowd(400, per_example=3, quality=0.7, n_features=3, separation=5)
    >>> for consensus in cf.aggregate(data.labels), refine(data.features, data.labels, folds=3):
    ...     print(cf.evaluate(consensus, data.gold)["accuracy"].item() > 0.9)
    False
    True
    """
    check_number("folds", folds, 2, whole=True)
    models = checked_classifiers(None if classifier is None else [classifier])
    known, columns = training_features(features)
    crowd = encode(labels)
    answered = crowd.example_ids.coded
    rows = feature_rows(answered, "labels", known, columns, "They keep the crowd's labels.")
    inferred = _crowd_probabilities(crowd, method, seed, progress)

    unanswered = np.flatnonzero(described(columns) & (positions(known, answered) < 0))
    heard = np.flatnonzero(rows >= 0)
    if len(heard) < 2 or crowd.n_classes < 2:
        shares = inferred.sum(axis=0) / max(len(inferred), 1)
        found = np.vstack([inferred, np.tile(shares, (len(unanswered), 1))])
    else:
        learner = Learner(
            take_rows(columns, np.append(rows[heard], unanswered)), crowd.classes, seed
        )
        codes, _ = choose(inferred[heard], take(answered, heard), crowd.classes, seed)
        with Runner("refine", folds * len(models) + 1, progress, classifier) as runner:
            opinions = [Panel(learner, codes, runner).out_of_fold(model, folds) for model in models]
            judged = np.append(heard, len(answered) + np.arange(len(unanswered)))
            found = runner.one(lambda: joined(inferred, Responses.of(crowd), opinions, judged))

    examples = dense_codes(stacked_ids([crowd.example_ids.all, known]))[1]
    probabilities = np.zeros((len(examples), crowd.n_classes))
    probabilities[positions(answered, examples)] = found[: len(answered)]
    probabilities[positions(take(known, unanswered), examples)] = found[len(answered) :]
    return consensus_of(probabilities, examples, crowd.classes, seed)


def _crowd_probabilities(crowd: Crowd, method: str, seed: int, progress: bool | None) -> Array:
    check_choice("method", method, METHODS)
    options = {"progress": progress} if takes(method, "progress") else {}
    table = infer_encoded(crowd, method, seed=seed, **options).probabilities
    matrix = np.zeros((crowd.n_examples, crowd.n_classes))
    rows = positions(table["example"], crowd.example_ids.coded)
    matrix[rows, class_codes(table["label"], crowd.classes)] = table["probability"].to_numpy()
    return matrix
