"""Correction by many clusterings (Nicholson et al.), which need no labels to be made."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

from crowdframe._checks import checks_options
from crowdframe._typing import Array, Table
from crowdframe.errors import InputError
from crowdframe.learn.fitting import Estimator, blamed, check_estimator, fresh
from crowdframe.learn.matrix import FeatureMatrix
from crowdframe.learn.running import Runner
from crowdframe.noise.labelled import Labelled
from crowdframe.tables.randomness import generator

_CLUSTERINGS = 20
_MOST_CLUSTERS = 200
_MOST_FITTED = 20_000


@checks_options
def cluster_correction(
    features: Table,
    consensus: Table,
    *,
    clusterers: Sequence[Estimator] | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> pl.DataFrame:
    """Give each example the class that its clusters favour, summed over many clusterings.

    ``clusterers`` are any with ``fit_predict``. The default is twenty runs of k-means, with k from
    2 to half the examples but at most 200, each fitted to at most 20,000 of them.
    Returns ``example, label, original, changed``.

    Examples
    --------
    >>> features = pl.DataFrame({"example": range(20), "purrs": [True, False] * 10})
    >>> consensus = pl.DataFrame({"example": range(20), "label": ["cat", "dog"] * 9 + ["cat"] * 2})
    >>> cluster_correction(features, consensus).filter("changed").rows()
    [(19, 'dog', 'cat', True)]
    """
    data = Labelled.of(features, consensus, seed)
    n = len(data.rows)
    models = _k_means(n) if clusterers is None else _checked(clusterers)
    if not n:
        return data.corrected(data.codes)
    values = FeatureMatrix(unit_range=True).fit_transform(data.learner.features)

    def weigh(draw: int) -> Array:
        model = fresh(models[draw], n, seed, draw)
        with blamed(model, n):
            if clusterers is None and n > _MOST_FITTED:
                sample = generator(seed, "clusters", draw).choice(n, _MOST_FITTED, replace=False)
                return class_weights(model.fit(values[sample]).predict(values), data.codes)
            return class_weights(model.fit_predict(values), data.codes)

    weights = np.zeros((n, len(data.learner.classes)))
    with Runner("cluster_correction", len(models), progress) as runner:
        for gained in runner.map(weigh, range(len(models))):
            weights += gained
    favoured = weights.max(axis=1) > 0
    return data.corrected(np.where(favoured, data.winners(weights, data.rows), data.codes))


def class_weights(clusters: Array, codes: Array) -> Array:
    """What each example gains for each class from one clustering; nothing in cluster -1."""
    names, members = np.unique(clusters, return_inverse=True)
    overall = np.bincount(codes) / len(codes)
    counts = np.zeros((len(names), len(overall)))
    np.add.at(counts, (members, codes), 1)
    sizes = counts.sum(axis=1, keepdims=True)
    weights = np.minimum(np.log10(sizes), 2) * (counts / sizes - 1 / len(overall)) / overall
    weights[names < 0] = 0
    return weights[members]


def _k_means(n_examples: int) -> list[Estimator]:
    ks = np.linspace(2, np.clip(n_examples // 2, 2, _MOST_CLUSTERS), _CLUSTERINGS)
    return [KMeans(round(k), n_init=1, max_iter=30) for k in ks]


def _checked(clusterers: Sequence[Estimator]) -> Sequence[Estimator]:
    models = clusterers if isinstance(clusterers, list | tuple) else [clusterers]
    if not models:
        raise InputError("clusterers must be a list of one or more.")
    for model in models:
        check_estimator(model, "Each of clusterers", "fit_predict")
    return models
