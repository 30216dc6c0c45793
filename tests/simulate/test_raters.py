import polars as pl
import pytest
from numpy.testing import assert_allclose

import crowdframe as cf


def test_each_workers_errors_have_the_stated_bias_and_spread():
    labels, gold, workers = cf.simulate.ratings(4000, 5, scale=(0, 100), shared_bias=0.1)
    errors = labels.with_columns(error=labels["label"] - gold["label"].gather(labels["example"]))
    found = errors.group_by("worker").agg(mean=pl.mean("error"), std=pl.std("error")).sort("worker")
    assert_allclose(found["mean"], workers["bias"], atol=1)
    assert_allclose(found["std"], workers["spread"], rtol=0.05)


def test_steps_spammers_and_typing_errors():
    options = {"scale": (0.1, 0.5), "step": 0.1, "spammers": 1}
    labels, _, workers = cf.simulate.ratings(2000, **options)
    shares = labels["label"].value_counts(normalize=True).sort("label")
    assert shares["label"].to_list() == [0.1, 0.2, 0.3, 0.4, 0.5]
    assert_allclose(shares["proportion"], 0.2, atol=0.02)
    assert workers.drop("worker").unique().rows() == [("spammer", None, None)]
    mistyped = cf.simulate.ratings(2000, **options, typos=0.1).labels["label"] > 0.5
    assert mistyped.mean() == pytest.approx(0.1, abs=0.02)


def test_the_seed_decides_everything():
    first, again, other = (cf.simulate.ratings(20, seed=seed).labels for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    "option", [{"scale": 5}, {"scale": (5, 1)}, {"step": 0}, {"typos": 2}, {"per_example": 21}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(cf.InputError, match=next(iter(option))):
        cf.simulate.ratings(**option)
