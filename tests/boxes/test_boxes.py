import numpy as np
import polars as pl
import pytest
from hypothesis import given
from polars.testing import assert_frame_equal

import crowdframe as cf
from tests.boxes import cases
from tests.boxes.cases import CORNERS, table

every_method = pytest.mark.parametrize("method", cf.boxes.METHODS)


def f1(labels, truth, method="auto", iou=0.5, **options):
    return cf.boxes.evaluate(cf.boxes.aggregate(labels, method, **options), truth, iou=iou)["f1"][0]


def test_the_vote_takes_the_mean_box_and_the_most_common_class():
    rows = [(0, 0, 0, 10, 10, "a"), (1, 1, 0, 11, 13, "a"), (2, 2, 0, 12, 10, "b")]
    labels = table([(w, 1, *box) for w, *box in [*rows, (3, 50, 50, 60, 60, "a")]])
    assert cf.boxes.aggregate(labels, "majority_vote").rows() == [(1, 1, 0, 11, 11, "a", 0.5)]
    assert cf.boxes.aggregate(labels, "majority_vote", min_share=0.25).height == 2
    assert cf.boxes.aggregate(labels, "majority_vote", iou=0.9)["label"].to_list() == [None]


@every_method
def test_one_workers_boxes_are_different_objects(method):
    boxes = [(0, 0, 10, 10, "person"), (1, 0, 11, 10, "bicycle")]
    labels = table([(w, 1, *box) for w in range(3) for box in boxes])
    assert cf.boxes.aggregate(labels, method).select(*CORNERS, "label").rows() == boxes


def test_one_wild_edge_does_not_move_the_box():
    labels = table([(w, 1, 0, 0, x, 100, "a") for w, x in enumerate([99, 100, 101, 100, 190])])
    assert cf.boxes.aggregate(labels, "majority_vote")["x_max"].item() == 118
    assert cf.boxes.aggregate(labels)["x_max"].item() == pytest.approx(100, abs=4)


def widened(labels, by):
    margin = (pl.col("x_max") - pl.col("x_min")) * by
    return labels.with_columns(pl.col("x_min") - margin, pl.col("x_max") + margin)


def test_precise_workers_count_more():
    labels, gold, _ = cf.simulate.boxes(200, 6, jitter=0.05, careless=0.5, recall=1)
    assert f1(labels, gold, iou=0.85) > f1(labels, gold, "majority_vote", iou=0.85) + 0.15


def test_a_workers_bias_is_removed():
    labels, gold, _ = cf.simulate.boxes(300, 6, per_example=2, jitter=0.02, false_rate=0)
    labels = widened(labels, (pl.col("worker") % 2 - 0.5) * 0.24)
    assert f1(labels, gold, iou=0.85) > f1(labels, gold, "majority_vote", iou=0.85) + 0.05


def test_gold_reveals_a_bias_that_all_workers_share():
    labels, gold, _ = cf.simulate.boxes(150, jitter=0.03)
    known, others = gold.filter(pl.col("example") < 20), gold.filter(pl.col("example") >= 20)
    loose = widened(labels, 0.15)
    assert f1(loose, others, iou=0.85) < 0.1
    assert f1(loose, others, iou=0.85, gold=known) > 0.8
    assert f1(labels, others, iou=0.85, gold=known) > f1(labels, others, iou=0.85) - 0.01


def test_objects_that_are_hard_for_everyone_are_kept():
    easy = cf.simulate.boxes(300, 6, per_example=6, recall=0.9, false_rate=0.01)
    hard = cf.simulate.boxes(300, 6, per_example=6, recall=0.4, false_rate=0.01, seed=1)
    labels, gold = (pl.concat([easy[i], hard[i]]) for i in (0, 1))
    assert cf.boxes.evaluate(cf.boxes.aggregate(labels), gold)["recall"].item() > 0.87


@every_method
@pytest.mark.parametrize("unit", [2.0**-10, 2.0**20])
def test_the_unit_does_not_matter(method, unit):
    labels, _ = cases.sample(0)
    found = cf.boxes.aggregate(labels.with_columns(pl.col(CORNERS) * unit), method)
    wanted = cf.boxes.aggregate(labels, method)
    assert_frame_equal(found.with_columns(pl.col(CORNERS) / unit), wanted)


def test_boxes_stay_inside_the_image():
    labels = cf.simulate.boxes(300, jitter=0.15, careless=0.3).labels
    corners = cf.boxes.aggregate(labels).drop_nulls().select(CORNERS).to_numpy()
    assert np.all((corners >= 0) & (corners <= [640, 480, 640, 480]))


@given(cases.labels())
def test_merged_boxes_have_an_area(labels):
    corners = cf.boxes.aggregate(labels).drop_nulls().select(CORNERS).to_numpy()
    assert np.all(corners[:, 2:] > corners[:, :2])


def test_evaluate_takes_the_iou_and_finds_the_most_matches():
    gold = table([(0, 1, 0, 0, 10, 1, "a"), (0, 1, 4, 0, 14, 1, "a")])
    result = table([(0, 1, 1, 0, 11, 1, "a"), (0, 1, -3, 0, 7, 1, "a")])
    found = [cf.boxes.evaluate(result, gold, iou=iou)["n_right"].item() for iou in (0.5, 0.75, 0.9)]
    assert found == [2, 1, 0]
    for call in (cf.boxes.agreement, cf.boxes.aggregate):
        with pytest.raises(cf.InputError, match="iou must be a number above 0"):
            call(result, iou=50)


def test_a_box_with_no_area_counts_as_not_marked():
    labels = table([(0, 1, 5, 5, 5, 9, "a"), (0, 2, 0, 0, 4, 4, "a")])
    with pytest.warns(cf.CrowdWarning, match="box with no area in row 0"):
        assert cf.boxes.aggregate(labels)["label"].to_list() == [None, "a"]
    assert labels["label"].to_list() == ["a", "a"]
