import krippendorff
import numpy as np
import polars as pl
import pytest

import crowdframe as cf


def test_evaluate_matches_by_id_and_counts_what_is_missing():
    result = pl.DataFrame({"item": [4, 3, 2, 1, 9], "score": [None, 3.0, 1.0, 2.0, 0.0]})
    gold = pl.DataFrame({"item": list("12345"), "score": [1, 2, 3, 4, 5]})
    assert cf.preferences.evaluate(result, gold).row(0) == pytest.approx((0.5, 1 / 3, 3, 2))
    assert cf.preferences.evaluate(result, gold.with_columns(score=1)).row(0) == (None, None, 3, 2)
    with pytest.raises(cf.InputError, match="item '1' two scores"):
        cf.preferences.evaluate(result, gold.with_columns(item=pl.lit("1")))
    with pytest.raises(cf.InputError, match="must hold numbers"):
        cf.preferences.evaluate(result, gold.with_columns(score="item"))


def test_alpha_is_krippendorffs_on_both_orders_of_each_pair():
    labels = cf.simulate.preferences(1500, 20, 8, ties=0.2).labels
    labels = labels.unique(["worker", "left", "right"], keep="first").filter(
        pl.col("left") < pl.col("right")
    )
    verdicts = np.full((8, 400), np.nan)
    for worker, left, right, label in labels.rows():
        code = ["left", "tie", "right"].index(label)
        verdicts[worker, [20 * left + right, 20 * right + left]] = code, 2 - code
    turned = labels.tail(-300).select(
        "worker",
        left="right",
        right="left",
        label=pl.col("label").replace({"left": "right", "right": "left"}),
    )
    found = cf.preferences.agreement(pl.concat([labels.head(300), turned]))
    expected = krippendorff.alpha(verdicts, level_of_measurement="nominal")
    assert found["alpha"].item() == pytest.approx(expected, abs=1e-3)


def test_agreement_is_between_workers_and_may_be_within_a_prompt():
    sides = {"left": "a", "right": "b", "label": ["left", "left", "right", "right"]}
    labels = pl.DataFrame({"worker": [1, 2, 1, 2], "prompt": [1, 1, 2, 2], **sides})
    assert cf.preferences.agreement(labels)["observed"].item() == 0.5
    assert cf.preferences.agreement(labels, within="prompt").row(0) == (1, 1, 2)
    assert cf.preferences.agreement(labels.drop("worker"))["observed"].item() == pytest.approx(
        1 / 3
    )
    assert cf.preferences.agreement(labels.with_columns(worker=1)).row(0) == (None, None, 0)
