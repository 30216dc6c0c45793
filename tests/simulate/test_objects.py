import polars as pl
import pytest

import crowdframe as cf

every_kind = pytest.mark.parametrize("kind", ["spans", "boxes"])
EXACT = {"spans": {"exactness": 1}, "boxes": {"jitter": 0}}


@every_kind
def test_workers_have_the_rates_asked_for(kind):
    options = {"recall": 0.7, "false_rate": 0.2, "class_accuracy": 1, "careless": 0} | EXACT[kind]
    labels, gold, _ = getattr(cf.simulate, kind)(2000, 3, n_objects=3, **options)
    workers = getattr(cf, kind).infer(labels, "majority_vote", gold=gold).workers
    assert gold.drop_nulls().height == pytest.approx(6000, rel=0.05)
    assert workers["recall"].to_list() == pytest.approx([0.7] * 3, abs=0.03)
    assert workers["false_rate"].to_list() == pytest.approx([0.2] * 3, abs=0.03)


@every_kind
def test_every_view_has_a_row_and_the_seed_decides(kind):
    first, same, other = (getattr(cf.simulate, kind)(50, n_objects=0.5, seed=s) for s in (0, 0, 1))
    assert first.labels.select(pl.struct("worker", "example").n_unique()).item() == 250
    assert first.gold["example"].n_unique() == 50
    assert first.labels.equals(same.labels)
    assert not first.labels.equals(other.labels)
    assert getattr(cf.simulate, kind)(0).labels.schema == first.labels.schema


@every_kind
@pytest.mark.parametrize(
    ("name", "value"),
    [("recall", 2), ("classes", "ab"), ("classes", []), ("careless", -1), ("per_example", 99)],
)
def test_bad_options_are_named(kind, name, value):
    with pytest.raises(cf.InputError, match=name):
        getattr(cf.simulate, kind)(**{name: value})
