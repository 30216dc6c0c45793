import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import crowdframe as cf
from tests.strategies import labels_tables, table


@given(labels_tables(), st.integers(0, 9), st.sampled_from(["auto", "majority_vote"]))
def test_the_queue_is_the_consensus_by_priority_cut_to_the_budget(labels, budget, method):
    whole = cf.review_queue(labels, method=method)
    fit = cf.infer(labels, method)

    assert_frame_equal(whole[:, :3], fit.consensus[:, :3], check_row_order=False)
    assert whole["priority"].is_sorted(descending=True)
    assert whole["priority"].is_between(0, 1).all()
    assert whole["runner_up"].dtype == labels["label"].dtype
    assert whole["n_labels"].sum() == labels["label"].count()
    cut = cf.review_queue(labels.reverse(), budget=budget, method=method)
    assert_frame_equal(cut, whole.head(budget))
    for row in whole.drop_nulls("runner_up").rows(named=True):
        own = fit.probabilities.filter(example=row["example"])
        rivals = {label: p for _, label, p in own.rows() if label != row["label"]}
        assert row["runner_up_probability"] == pytest.approx(max(rivals.values(), default=0))
        assert row["runner_up_probability"] == pytest.approx(rivals.get(row["runner_up"], 0))


def test_each_example_says_why():
    said = {1: [0, 0, 0], 2: [0, 0, 1], 3: [0, 1], 4: [1], 5: [None]}
    labels = table([(w, e, x) for e, answers in said.items() for w, x in enumerate(answers)])
    got = cf.review_queue(labels, method="majority_vote")
    assert got.select("example", "reason").rows() == [
        (5, "no response"),
        (3, "tie"),
        (2, "workers disagree"),
        (4, "one response"),
        (1, "settled"),
    ]
    assert got.filter(example=2)["runner_up"].item() == 1


def test_gold_informs_the_method_and_is_not_queued(cases):
    labels, gold = (pl.read_csv(cases / f"inverters{x}.csv") for x in ("", ".gold"))
    got = cf.review_queue(labels, gold=gold, method="dawid_skene").sort("example")
    assert got.select("example", "label", "reason").rows() == [
        ("e5", "a", "overrules the vote"),
        ("e6", "b", "overrules the vote"),
    ]


def test_the_queue_holds_twice_its_share_of_the_mistakes():
    crowd = cf.simulate.crowd(2000, 20, per_example=3, quality=0.8, spread=0.15)
    wrong = cf.aggregate(crowd.labels).join(crowd.gold, on=["example", "label"], how="anti")
    queue = cf.review_queue(crowd.labels, budget=400)
    assert wrong["example"].is_in(queue["example"].implode()).mean() > 0.4


def test_groups_share_one_budget():
    labels = table([(1, 1, 0), (2, 1, 0), (1, 2, 0), (2, 2, 1), (1, 3, 0)])
    labels = labels.with_columns(question=pl.Series(list("aabbb")))
    gold = pl.DataFrame({"example": [3], "label": [0]})
    got = cf.review_queue(labels, budget=1, by="question", gold=gold)
    assert got.select("question", "example").rows() == [("b", 2)]


@pytest.mark.parametrize("options", [{"budget": -1}, {"budget": 0.2}, {"method": "best"}, {"n": 3}])
def test_bad_options_are_named(options):
    with pytest.raises(cf.InputError, match=next(iter(options))):
        cf.review_queue(table([]), **options)
