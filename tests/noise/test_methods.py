"""Each filter's and corrector's own rule."""

import numpy as np
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import DBSCAN
from sklearn.dummy import DummyClassifier
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import crowdframe as cf
from crowdframe import noise
from crowdframe.noise.adaptive import noise_bounds
from crowdframe.noise.clusters import class_weights


@pytest.fixture(scope="module")
def data():
    return cf.simulate.crowd(300, 5, per_example=3, quality=0.7, n_features=2, separation=5)


@pytest.fixture(scope="module")
def vote(data):
    return cf.aggregate(data.labels, "majority_vote")


def always(label):
    return DummyClassifier(strategy="constant", constant=label)


def test_the_classification_filter_never_judges_by_a_model_that_saw_the_example(data, vote):
    found = noise.classification_filter(data.features, vote, classifier=KNeighborsClassifier(1))
    assert found["noisy"].mean() > 0.2  # Its nearest neighbour would be itself.


def test_a_classifier_that_refuses_a_rare_class_still_judges(data):
    consensus = data.gold.with_columns(pl.when(pl.col("example") > 1).then("label").otherwise(9))
    found = noise.classification_filter(
        data.features, consensus, classifier=CalibratedClassifierCV(GaussianNB()), folds=3
    )
    assert found["noisy"][:2].all() and found["noisy"].sum() < 10


@pytest.mark.parametrize(("answers", "flagged"), [([0, 0, 1], {1}), ([0, 1], set())])
def test_the_majority_filter_needs_more_than_half(data, vote, answers, flagged):
    found = noise.majority_filter(data.features, vote, classifiers=list(map(always, answers)))
    assert set(found.filter("noisy")["label"]) == flagged


@pytest.mark.parametrize(("level", "flagged"), [(2, {0, 1}), (3, {1}), (None, {1}), (5, set())])
def test_the_multiple_partition_filter_counts_to_its_level(data, vote, level, flagged):
    classifiers = [always(0), always(0), always(1)]
    found = noise.multiple_partition_filter(
        data.features, vote, classifiers=classifiers, parts=2, level=level
    )
    assert set(found.filter("noisy")["label"]) == flagged


def test_consensus_voting_spares_what_one_model_knows_by_heart(data, vote):
    def share(voting):
        return noise.iterative_partition_filter(
            data.features, vote, classifier=KNeighborsClassifier(1), voting=voting
        )["noisy"].mean()

    assert share("consensus") == 0 and share("majority") > 0.15


@pytest.mark.parametrize(
    ("options", "n_changed"),
    [({}, 32), ({"proportion": 0.5}, 20), ({"proportion": 0}, 0), ({"threshold": 1}, 0)],
)
def test_self_training_relabels_its_share_of_the_flagged(data, options, n_changed):
    flags = data.gold.select(pl.col("example").cast(pl.String), noisy=pl.col("example") < 40)
    flipped = data.gold.with_columns(pl.col("label") ^ (pl.col("example") < 50).cast(int))
    found = noise.self_training(
        data.features, flipped, noisy=flags.reverse(), classifier=GaussianNB(), **options
    )
    assert found["changed"][:40].sum() == found["changed"].sum() == n_changed


def test_self_training_by_threshold_moves_only_the_sure():
    x = [-1.0, 1.0] * 20 + [-1.0, 0.0]
    features = pl.DataFrame({"example": range(42), "x": x})
    consensus = pl.DataFrame({"example": range(42), "label": [0, 1] * 20 + [1, 1]})
    flags = consensus.with_columns(noisy=pl.col("example") >= 40)
    found = noise.self_training(
        features, consensus, noisy=flags, threshold=0.9, classifier=GaussianNB()
    )
    assert found.filter("changed")["example"].to_list() == [40]


def test_polishing_keeps_a_label_that_is_tied():
    features = pl.DataFrame({"example": [1, 2], "x": [0, 1]})
    consensus = pl.DataFrame({"example": [1, 2], "label": ["a", "b"]})
    assert not noise.polish(features, consensus)["changed"].any()


def test_cluster_weights_follow_the_formula():
    clusters = np.array([0] * 10 + [1] * 1000 + [-1] * 2)
    codes = np.array([0] * 8 + [1] * 1004)
    weights = class_weights(clusters, codes)
    overall = np.array([8, 1004]) / 1012
    assert weights[0] == pytest.approx(1 * np.array([0.3, -0.3]) / overall)
    assert weights[10] == pytest.approx(2 * np.array([-0.5, 0.5]) / overall)
    assert not weights[-1].any()


@pytest.mark.parametrize("clusterers", [None, GaussianMixture(2), [DBSCAN(0.06)]])
def test_any_clusterer_corrects(data, vote, clusterers, monkeypatch):
    monkeypatch.setattr(noise.clusters, "_MAX_FITTED_ROWS", 200)
    found = noise.cluster_correction(data.features, vote, clusterers=clusterers)
    assert (found["label"] == data.gold["label"]).mean() > (
        (vote["label"] == data.gold["label"]).mean() + 0.1
    )


def test_noise_bounds():
    rows = [(w, e, int(w == 0 and e < 6)) for w in range(3) for e in range(10)]
    labels = pl.DataFrame(rows, ["worker", "example", "label"], orient="row")
    p = (0.4 + 1 + 1) / 3
    assert noise_bounds(labels, cf.aggregate(labels, "majority_vote")) == pytest.approx(
        (1 - p**3 - 3 * p**2 * (1 - p), 1 - p)
    )
    with pytest.warns(cf.CrowdWarning, match="one response per example"):
        assert noise_bounds(labels[:10], labels[:10].drop("worker")) == (0, 0)


def test_the_adaptive_filter_stays_within_its_bounds(data, vote):
    def share(features, classifier):
        return noise.adaptive_filter(
            features, vote, labels=data.labels, classifier=classifier, runs=1, folds=2
        )["noisy"].mean()

    lowest, highest = noise_bounds(data.labels, vote)
    assert share(data.features, always(0)) == pytest.approx(highest, abs=0.002)
    giveaway = vote.select("example", x="label")
    assert share(giveaway, GaussianNB()) == pytest.approx(lowest, abs=0.002)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("avnc", {}, "Pass them as labels="),
        ("classification_filter", {"folds": 1}, "folds must be"),
        ("majority_filter", {"classifiers": GaussianNB()}, "must be a list"),
        ("multiple_partition_filter", {"level": 16}, "at most 15"),
        ("iterative_partition_filter", {"voting": "all"}, "voting must be"),
        ("self_training", {"proportion": 0.5, "threshold": 0.5}, "not both"),
        ("self_training", {"noisy": pl.DataFrame({"example": [1], "noisy": 1})}, "booleans"),
        ("cluster_correction", {"clusterers": [GaussianNB()]}, "fit_predict"),
    ],
)
def test_bad_options(data, vote, name, options, message):
    with pytest.raises(cf.InputError, match=message):
        getattr(noise, name)(data.features, vote, **options)
