import itertools
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdframe as cf
from crowdframe import simulate
from crowdframe.kernels.simulation import assign_workers


def gold_of(n, classes):
    return pl.DataFrame({"example": range(n), "label": np.resize(classes, n)})


def with_truth(labels, gold):
    return labels.join(gold.rename({"label": "true_label"}), on="example")


def accuracies(labels, gold):
    right = (pl.col("label") == pl.col("true_label")).mean()
    return with_truth(labels, gold).group_by("worker").agg(right).sort("worker")["label"].to_numpy()


def matrices(labels, gold):
    cells = with_truth(labels, gold).select("worker", "true_label", "label").to_numpy()
    counts = np.zeros(cells.max(axis=0) + 1)
    np.add.at(counts, tuple(cells.T), 1)
    return counts / counts.sum(axis=2, keepdims=True)


def confusion_table(planted):
    rows = [(*cell, planted[cell]) for cell in np.ndindex(planted.shape)]
    return pl.DataFrame(rows, ["worker", "true_label", "label", "probability"], orient="row")


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("spread", [0, 0.2])
def test_measured_accuracy_is_the_quality_asked(n_classes, spread):
    gold = gold_of(20_000, range(n_classes))
    workers = simulate.workers(6, quality=0.6, spread=spread)
    labels = simulate.labels(gold, workers, per_example=6)
    assert accuracies(labels, gold) == pytest.approx(workers["quality"].to_numpy(), abs=0.012)


def test_gaussian_qualities_stay_within_a_deviation_and_within_0_to_1():
    quality = simulate.workers(20_000, quality=0.7, spread=0.1)["quality"]
    assert 0.6 <= quality.min() < 0.601 and 0.799 < quality.max() <= 0.8
    assert quality.mean() == pytest.approx(0.7, abs=0.002)
    assert quality.std() == pytest.approx(0.1 * 0.5396, abs=0.001)  # A normal cut at ±1.
    assert simulate.workers(1000, quality=0.95, spread=0.3)["quality"].max() <= 1


def test_each_kind_of_worker_has_its_confusion_matrix():
    gold = gold_of(30_000, range(3))
    workers = simulate.workers(4, quality=0.8, biased=0.25, inverters=0.25, spammers=0.25)
    honest = 0.1 + 0.7 * np.eye(3)
    expected = [honest, honest / 2 + [0.5, 0, 0], np.roll(honest, 1, axis=1), np.ones((3, 3)) / 3]
    assert workers["kind"].to_list() == ["honest", "biased", "inverter", "spammer"]
    assert matrices(simulate.labels(gold, workers), gold) == pytest.approx(
        np.array(expected), abs=0.02
    )


def test_dawid_skene_recovers_planted_confusion_matrices():
    planted = np.array(
        [
            [[0.9, 0.1, 0.0], [0.1, 0.8, 0.1], [0.0, 0.1, 0.9]],
            [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]],
            [[0.7, 0.2, 0.1], [0.0, 0.9, 0.1], [0.1, 0.2, 0.7]],
            [[1.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.4, 0.0, 0.6]],
            [[0.1, 0.8, 0.1], [0.1, 0.1, 0.8], [0.8, 0.1, 0.1]],
            [[0.0, 1.0, 0.0], [0.0, 1.0, 0.0], [0.0, 1.0, 0.0]],
        ]
    )
    gold = gold_of(15_000, range(3))
    labels = simulate.labels(gold, confusion_table(planted), per_example=5)
    measured = matrices(labels, gold)
    assert measured == pytest.approx(planted, abs=0.025)
    assert not measured[planted == 0].any()

    found = cf.confusion(labels, cf.dawid_skene(labels).probabilities)
    cells = found.select("worker", "true_label", "label").to_numpy()
    assert found["probability"].to_numpy() == pytest.approx(planted[tuple(cells.T)], abs=0.04)


def test_counts_serve_as_a_confusion_table_and_may_bring_a_new_class():
    gold = pl.DataFrame({"example": range(4000), "label": "cat"})
    counts = {"worker": "ann", "true_label": "cat", "label": ["cat", "fox"], "count": [30, 10]}
    labels = simulate.labels(gold, pl.DataFrame(counts))
    assert (labels["label"] == "fox").mean() == pytest.approx(0.25, abs=0.02)


def test_workers_are_drawn_without_replacement_by_their_tickets():
    tickets, n = np.array([1, 6, 2, 3]), 60_000
    drawn = np.empty(2 * n, np.uint32)
    uniforms = np.random.default_rng(0).random(2 * n)
    assign_workers(np.full(n, 2), np.append(0, tickets.cumsum()), uniforms, drawn)
    for a, b in itertools.product(range(4), repeat=2):
        expected = (a != b) * tickets[a] / 12 * tickets[b] / (12 - tickets[a])
        share = np.mean((drawn[::2] == a) & (drawn[1::2] == b))
        assert share == pytest.approx(expected, abs=0.006 if expected else 0)


def test_workloads_ranges_and_class_shares():
    dataset = simulate.crowd(
        20_000, 500, per_example=(2, 6), workload=1, shares={"spam": 1, "ham": 9}
    )
    labels = dataset.labels
    assert labels.n_unique(["worker", "example"]) == labels.height
    assert set(labels.group_by("example").len()["len"]) == {2, 3, 4, 5, 6}
    busiest = labels.group_by("worker").len()["len"].top_k(50).sum()
    assert busiest / labels.height == pytest.approx(0.39, abs=0.06)
    assert (dataset.gold["label"] == "spam").mean() == pytest.approx(0.1, abs=0.01)


def test_difficulty_is_the_chance_of_a_guess():
    dataset = simulate.crowd(20_000, 5, 4, quality=1.0, difficulty=0.4)
    assert accuracies(dataset.labels, dataset.gold) == pytest.approx(0.6 + 0.4 / 4, abs=0.015)

    gold = gold_of(8000, [0, 0, 1, 1]).with_columns(hard=pl.col("example") % 2)
    labels = simulate.labels(gold, simulate.workers(1, quality=1.0), difficulty="hard")
    assert accuracies(labels, gold.filter(hard=0)) == 1
    assert accuracies(labels, gold.filter(hard=1)) == pytest.approx(0.5, abs=0.03)


def test_class_centres_lie_the_separation_apart():
    dataset = simulate.crowd(30_000, 1, 3, n_features=4, separation=2.5)
    joined = dataset.features.join(dataset.gold, on="example").drop("example")
    centres = joined.group_by("label").mean().drop("label").to_numpy()
    distances = [np.linalg.norm(a - b) for a, b in itertools.combinations(centres, 2)]
    assert distances == pytest.approx([2.5] * 3, abs=0.06)


def test_the_seed_fixes_the_result_whatever_the_row_order_and_threads(monkeypatch):
    monkeypatch.setattr(simulate.responses, "_BLOCK_RESPONSES", 64)
    gold = gold_of(200, ["a", "b", "c"]).cast({"example": pl.String, "label": pl.Categorical})
    workers = simulate.workers(9, spread=0.2, workload=1, spammers=0.2)
    monkeypatch.setenv("CROWDFRAME_THREADS", "3")
    first = simulate.labels(gold, workers, difficulty=0.1)
    monkeypatch.setenv("CROWDFRAME_THREADS", "1")
    assert_frame_equal(first, simulate.labels(gold.reverse(), workers.reverse(), difficulty=0.1))
    assert not first.equals(simulate.labels(gold, workers, difficulty=0.1, seed=1))
    assert first.dtypes[1:] == gold.dtypes


def test_empty_unknown_and_one_class_gold():
    workers = simulate.workers(2, quality=0.0)
    assert simulate.crowd(0).labels.columns == ["worker", "example", "label"]
    gold = pl.DataFrame({"example": [1, 2], "label": ["cat", None]})
    with pytest.warns(cf.CrowdWarning, match="no label for 1 "):
        assert simulate.labels(gold, workers)["label"].to_list() == ["cat", "cat"]
    assert simulate.labels(gold[:1], workers, classes=["dog"])["label"].to_list() == ["dog", "dog"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quality": 1.2}, "quality must be"),
        ({"n_workers": 3, "per_example": 4}, "4 different workers, but there are 3"),
        ({"per_example": (3, 2)}, "per_example must be"),
        ({"spammers": 0.6, "biased": 0.6}, "sum to 1.2"),
        ({"spammers": 3}, "a share of the workers"),
        ({"n_classes": 3, "shares": [1, 2]}, "shares has 2 classes"),
        ({"shares": [0, 0]}, "above 0"),
        ({"n_examples": 10**10}, "at most"),
        ({"seed": "x"}, "seed must be"),
        ({"qualty": 0.5}, "no option 'qualty'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cf.InputError, match=message):
        simulate.crowd(**options)


@pytest.mark.parametrize(
    ("workers", "message"),
    [
        ({"worker": [1]}, "needs the columns"),
        ({"worker": [1, 1], "quality": 0.5}, "several rows for the worker 1"),
        ({"worker": [1], "quality": [None]}, "'quality' of workers holds None"),
        ({"worker": [1], "quality": ["good"]}, "must hold numbers"),
        ({"worker": [1], "quality": 0.5, "kind": "lazy"}, "kind 'lazy'"),
        ({"worker": [1], "quality": 0.5, "workload": 0}, "above 0"),
        ({"worker": 1, "true_label": 0, "label": [0], "probability": 1}, "true label 1 sums to 0"),
        ({"worker": 1, "true_label": [0, 1], "label": 0, "probability": 0.5}, "sums to 0.5"),
    ],
)
def test_bad_workers(workers, message):
    with pytest.raises(cf.InputError, match=message):
        simulate.labels(gold_of(4, [0, 1]), pl.DataFrame(workers))


def test_importing_it_loads_no_heavy_library():
    code = "import sys, crowdframe.simulate; print({'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
