import polars as pl
import pytest

import crowdframe as cf


def test_workers_tick_as_their_table_says():
    labels, gold, workers = cf.simulate.tags(3000, 5, 200, over_tickers=0.2, spammers=0.2)
    assert workers["kind"].to_list() == ["honest"] * 3 + ["over_ticker", "spammer"]
    assert gold["label"].list.len().mean() == pytest.approx(2, abs=0.1)
    label, true = pl.col("label"), pl.col("label_right")
    seen = (
        labels.join(gold, "example")
        .group_by("worker")
        .agg(
            recall=label.list.set_intersection(true).list.len().sum() / true.list.len().sum(),
            false_tags=label.list.set_difference(true).list.len().mean(),
        )
        .sort("worker")
    )
    assert seen["recall"].to_list() == pytest.approx(workers["recall"].to_list(), abs=0.02)
    assert seen["false_tags"].to_list() == pytest.approx(workers["false_tags"].to_list(), rel=0.1)


def test_the_seed_decides_the_crowd():
    first, same, other = (cf.simulate.tags(20, seed=seed).labels for seed in (1, 1, 2))
    assert first.equals(same)
    assert not first.equals(other)
    assert cf.simulate.tags(0).labels.schema == first.schema


@pytest.mark.parametrize(
    "options",
    [{"n_tags": ["a", "a"]}, {"n_tags": 0}, {"recall": 2}, {"spammers": 0.6, "over_tickers": 0.6}],
)
def test_bad_options_are_named(options):
    with pytest.raises(cf.InputError, match=next(iter(options))):
        cf.simulate.tags(**options)
