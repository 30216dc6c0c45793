import pickle
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import crowdframe as cf
from crowdframe.learn import cross_validate, predict, train
from crowdframe.learn.parallel import Runner

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def data():
    shares = {"ash": 1, "elm": 1, "oak": 1}
    return cf.simulate.crowd(150, 6, shares=shares, quality=0.8, n_features=4, separation=6)


@pytest.mark.parametrize(
    "classifier",
    [
        None,
        RidgeClassifier(class_weight={"ash": 1.1}),
        SVC(decision_function_shape="ovo"),
        MultinomialNB(),
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_any_classifier_learns_and_is_left_unfitted(data, classifier):
    seen, unseen = cf.split(data)
    model = train(seen.features, cf.aggregate(seen.labels), classifier)
    found = predict(model, unseen.features)
    assert found.columns == ["example", "label", "confidence", "tied"]
    assert cf.evaluate(found, unseen.gold)["accuracy"].item() > 0.7
    assert not hasattr(classifier, "classes_")


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["oak", "fir", "elm", "ash"])])
def test_labels_keep_their_type_through_a_pickle_and_tables_match_by_id(data, dtype):
    gold = data.gold.cast({"label": dtype, "example": pl.String}).reverse()
    model = pickle.loads(pickle.dumps(train(data.features.to_pandas(), gold, GaussianNB())))
    found = predict(model, data.features.reverse().select(data.features.columns[::-1]))
    assert_frame_equal(found.select("example", "label"), data.gold.cast({"label": dtype}))
    assert model.predict(data.features).tolist() == data.gold["label"].to_list()


def test_probabilities_weigh_the_classes():
    features = pl.DataFrame({"example": [1, 2], "x": [0, 1]})
    soft = pl.DataFrame({"example": [1, 1, 2], "label": [0, 1, 1], "probability": [0.6, 0.4, 1]})
    found = predict(train(features, soft, make_pipeline(DummyClassifier())), features)
    assert found["confidence"].to_list() == pytest.approx([0.7, 0.7])
    with pytest.warns(cf.CrowdWarning, match="sample weights"):
        model = train(features, soft, KNeighborsClassifier(1))
    assert predict(model, features)["label"].to_list() == [0, 1]


def test_one_class_no_rows_and_missing_features(data):
    with pytest.warns(cf.CrowdWarning, match="no features for 50 of the 150"):
        model = train(data.features[:100], data.gold.with_columns(label=True), SVC())
    assert predict(model, data.features[:1]).rows() == [(0, True, 1.0, False)]
    assert predict(model, data.features[:0]).shape == (0, 4)


def test_a_classifier_that_did_not_converge_is_reported_once(data):
    with pytest.warns(cf.CrowdWarning, match="max_iter") as caught:
        cross_validate(data, classifier=LogisticRegression(max_iter=1), folds=3)
    assert [warning.filename for warning in caught] == [__file__]


def test_calls_from_several_threads_leave_the_warning_filters_alone(data):
    before = list(warnings.filters)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: train(data.features, data.gold, GaussianNB()), range(9)))
    assert warnings.filters == before


@pytest.mark.parametrize("n_threads", ["1", "2"])
def test_other_threads_keep_their_warnings_and_filters_during_a_fit(data, monkeypatch, n_threads):
    monkeypatch.setenv("CROWDFRAME_THREADS", n_threads)
    started, resume = threading.Event(), threading.Event()

    class Waits(GaussianNB):
        def fit(self, values, y):
            warnings.warn("from the fit", FutureWarning, stacklevel=1)
            started.set()
            resume.wait(30)
            return super().fit(values, y)

    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(1) as pool:
        warnings.simplefilter("always")
        warnings.simplefilter("error", FutureWarning)
        warnings.filterwarnings("ignore", "unwanted")
        call = pool.submit(
            cf.noise.classification_filter, data.features, data.gold, classifier=Waits(), folds=2
        )
        try:
            assert started.wait(30)
            warnings.warn("wanted", stacklevel=1)
            warnings.warn("unwanted", stacklevel=1)
            assert [str(warning.message) for warning in caught] == ["wanted"]
            with pytest.raises(FutureWarning):
                warnings.warn("an error", FutureWarning, stacklevel=1)
        finally:
            resume.set()
        assert call.result().height == 150
    assert len(caught) == 1


def test_a_failed_run_leaves_no_fit_behind(monkeypatch):
    monkeypatch.setenv("CROWDFRAME_THREADS", "2")
    started, finished = threading.Event(), []

    def fit(fails):
        if fails:
            started.wait(5)
            raise ValueError("refused")
        started.set()
        time.sleep(0.05)
        finished.append(True)

    with pytest.raises(ValueError, match="refused"), Runner() as runner:
        list(runner.map(fit, [True, False]))
    assert finished


def test_a_pandas_column_of_arrays_with_a_gap(data):
    features = data.features.select("example", "x0").to_pandas()
    features["embedding"] = [None, *data.features.drop("example").to_numpy()[1:]]
    found = predict(train(features, data.gold, RidgeClassifier()), features)
    assert cf.evaluate(found, data.gold)["accuracy"].item() > 0.98


class Spy(ClassifierMixin, BaseEstimator):
    """Records who it trains on and who it is asked about, by their one-hot names."""

    calls: ClassVar[list] = []

    def fit(self, values, y):
        self.classes_ = np.unique(y)
        self.calls.append(("fit", values.shape))
        return self

    def predict(self, values):
        self.calls.append(("predict", values.sum()))
        return np.repeat(self.classes_[0], len(values))


def test_no_test_example_reaches_the_training_side():
    data = cf.simulate.crowd(30, 5)
    features = data.gold.select("example", name=pl.col("example").cast(pl.String))
    hidden = []

    def correct(features, consensus, labels):
        assert set(features["example"]) == set(consensus["example"]) == set(labels["example"])
        hidden.extend(set(range(30)) - set(features["example"]))
        return consensus

    dataset = cf.Dataset(data.labels, data.gold[:24], features)
    scores = cross_validate(dataset, correct=correct, classifier=Spy(), folds=3)
    assert sorted(hidden) == list(range(24))
    assert scores.select("n_train", "n_scored").rows() == [(22, 8)] * 3
    # The matrix has a column for each training example alone, and knows no test example's name.
    assert set(Spy.calls) == {("fit", (22, 22)), ("predict", 0)}


def test_gold_only_scores(data):
    seen = {"real": [], "scrambled": []}

    def run(name, gold):
        def correct(features, consensus):
            seen[name].append(consensus.rows())
            return consensus

        dataset = cf.Dataset(data.labels, gold, data.features)
        return cross_validate(dataset, correct=correct, classifier=GaussianNB(), folds=3)

    real = run("real", data.gold)
    scrambled = run("scrambled", data.gold.with_columns(pl.col("label").shuffle(0)))
    assert sorted(seen["real"]) == sorted(seen["scrambled"])
    assert real["accuracy"].min() > 0.9 > 0.6 > scrambled["accuracy"].max()


@pytest.mark.parametrize("name", ["refine", "avnc", "classification_filter"])
def test_any_noise_function_improves_the_training_labels(data, name):
    noisy = cf.sample_labels(data, 2)
    correct = partial(getattr(cf.noise, name), classifier=GaussianNB(), folds=3)
    run = partial(cross_validate, noisy, method="majority_vote", classifier=GaussianNB(), folds=2)
    plain, corrected = run(), run(correct=correct)
    assert corrected["label_accuracy"].min() > plain["label_accuracy"].max() + 0.05
    assert (corrected["n_train"].sum() < 150) == name.endswith("filter")


def test_a_fold_may_lack_the_positive_class():
    data = cf.simulate.crowd(12, 3, quality=1, n_features=1)
    gold = data.gold.with_columns(label=pl.Series(["rare"] + ["usual"] * 11))
    labels = gold.with_columns(worker=0)
    scores = cross_validate(cf.Dataset(labels, gold, data.features), classifier=DummyClassifier())
    assert scores["n_scored"].sum() == 12 and scores["recall"].drop_nulls().min() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: train(d.features, d.gold, LogisticRegression), "not its class"),
        (lambda d: train(d.features, d.gold, "forest"), "scikit-learn estimator"),
        (lambda d: train(d.features, d.gold, LinearRegression()), "must be a classifier"),
        (lambda d: train(d.features, d.gold, SVC(C=-1)), "SVC failed on 150 examples"),
        (lambda d: train(d.features.select("example"), d.gold), "no column but"),
        (lambda d: train(d.features, d.gold[:0]), "nothing to learn"),
        (lambda d: train(d.features[:5], d.gold[5:]), "share no example"),
        (lambda d: predict(GaussianNB(), d.features), "from cf.learn.train"),
        (lambda d: predict(train(d.features, d.gold, SVC()), d.features.drop("x1")), "'x1'"),
        (lambda d: cross_validate(cf.Dataset(d.labels, d.gold)), "both gold and features"),
        (lambda d: cross_validate(d, folds=151), "too few for 151 folds"),
        (lambda d: cross_validate(d, correct="refine"), "such as cf.noise.refine"),
        (lambda d: cross_validate(d, method="vote"), "method must be"),
    ],
)
def test_bad_input(data, call, message):
    with pytest.raises(cf.InputError, match=message):
        call(data)


def test_cross_validate_takes_a_function_and_shows_it_no_gold_or_test_fold(data):
    sizes = []

    def always_ash(labels, gold=None):
        assert gold is None
        sizes.append(labels["example"].n_unique())
        return labels.select("example").unique().with_columns(label=pl.lit("ash"))

    scores = cross_validate(data, method=always_ash, classifier=GaussianNB(), folds=3)
    assert sizes == [100] * 3
    assert scores["accuracy"].mean() == pytest.approx((data.gold["label"] == "ash").mean())
