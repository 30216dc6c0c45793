import warnings

import krippendorff
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import crowdframe as cf
from tests.strategies import integer_labels, retyped, table

LEVELS = ["nominal", "ordinal", "interval"]


def grids(values):
    """Draw workers × examples matrices."""
    return st.integers(1, 8).flatmap(
        lambda n: st.lists(st.lists(values, min_size=n, max_size=n), min_size=2, max_size=5)
    )


def long(grid):
    return table([(w, e, x) for w, row in enumerate(grid) for e, x in enumerate(row)])


def defined(compute):
    """The peers raise, or give NaN, where we give null."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = compute()
    except ValueError:
        return None
    return pytest.approx(value, abs=1e-9) if np.isfinite(value) else None


@given(grids(st.sampled_from([None, -3, 0, 1, 10])), st.sampled_from(LEVELS))
def test_alpha_equals_the_krippendorff_packages(grid, level):
    matrix = np.array(grid, float)
    got = cf.agreement(long(grid), level=level).row(0, named=True)
    assert got["alpha"] == defined(lambda: krippendorff.alpha(matrix, level_of_measurement=level))
    if got["alpha_low"] is not None:
        assert got["alpha_low"] <= got["alpha"] <= got["alpha_high"] <= 1


@given(grids(st.integers(0, 3)))
def test_kappa_equals_statsmodels(grid):
    tallies = aggregate_raters(np.array(grid).T)[0]
    got = cf.agreement(long(grid)).row(0, named=True)
    assert got["fleiss_kappa"] == defined(lambda: fleiss_kappa(tallies))
    n = len(grid)
    assert got["observed"] == pytest.approx((tallies * (tallies - 1)).sum(1).mean() / n / (n - 1))


@given(grids(st.sampled_from([None, 0, 1, 2])))
def test_a_class_is_measured_against_the_rest(grid):
    labels = long(grid)
    got = cf.agreement(labels, per_class=True)
    assert got["label"].to_list() == labels["label"].drop_nulls().unique().sort().to_list()
    for row in got.iter_slices(1):
        alone = cf.agreement(labels.with_columns(pl.col("label") == row["label"].item()))
        names = ["alpha", "fleiss_kappa"]
        assert_frame_equal(row.select(names), alone.select(names))


def test_a_classes_observed_agreement_is_the_chance_that_a_second_worker_agrees():
    got = cf.agreement(long([[0, 0, 0], [0, 0, 1]]), per_class=True)
    assert got.select("observed", "n_examples").rows() == [(pytest.approx(0.8), 3), (0, 1)]


@given(st.data(), integer_labels())
def test_row_order_id_types_and_duplicates_change_nothing(data, labels):
    other = data.draw(retyped(pl.concat([labels.reverse(), labels.head(5)])))
    got = cf.agreement(labels)
    assert_frame_equal(cf.agreement(other), got)
    assert not any(column.is_nan().any() for column in got.select(pl.selectors.float()))


@pytest.mark.parametrize("level", LEVELS)
def test_a_worker_with_two_labels_gives_half_the_weight_to_each(level):
    labels = table([(1, 1, 0), (1, 1, 1), (2, 1, 0), (1, 2, 1), (2, 2, 1), (3, 3, 0), (3, 3, 1)])
    got = cf.agreement(labels, level=level).row(0, named=True)
    assert (got["observed"], got["n_examples"]) == (0.75, 2)
    assert got["alpha"] == pytest.approx(1 - 3 * 1 / (2 * 1.5 * 2.5))


@pytest.mark.parametrize(
    ("level", "alpha"), [("nominal", 0.523364), ("ordinal", 0.734719), ("interval", 0.741117)]
)
def test_the_ordinal_case(cases, level, alpha):
    labels, order = pl.read_csv(cases / "ordinal.csv"), ["low", "mid", "high"]
    got = cf.agreement(labels.cast({"label": pl.Enum(order)}), level=level)
    assert got["alpha"].item() == pytest.approx(alpha, abs=1e-6)
    if level != "nominal":
        assert_frame_equal(cf.agreement(labels, level=level, order=order), got)


def test_numbers_written_as_text_are_placed_by_value():
    labels = long([[2, 10, 1, 2], [1, 10, 2, 10]])
    for level in LEVELS:
        text = labels.cast({"label": pl.String})
        assert_frame_equal(cf.agreement(text, level=level), cf.agreement(labels, level=level))


def test_blank_labels_are_no_disagreement(cases):
    assert cf.agreement(pl.read_csv(cases / "blank_labels.csv"))["alpha"].item() == 1


@pytest.mark.parametrize("level", LEVELS)
def test_what_is_undefined_is_null(level):
    for labels in (table([]), long([[0, 1]])):
        assert cf.agreement(labels, level=level).rows() == [(*[None] * 5, 0)]
    assert cf.agreement(long([[1, 1], [1, 1]]), level=level).rows() == [(1, *[None] * 4, 2)]
    assert cf.agreement(table([]), per_class=True).shape == (0, 7)


@pytest.mark.parametrize("n_examples", [150, 3000])
def test_the_interval_is_as_wide_as_alpha_varies(n_examples):
    rows = pl.concat(
        cf.agreement(cf.simulate.crowd(n_examples, 3, quality=0.8, seed=seed).labels)
        for seed in range(20)
    )
    assert rows.filter(pl.col("alpha_low") <= 0.36, pl.col("alpha_high") >= 0.36).height >= 17
    width = (rows["alpha_high"] - rows["alpha_low"]).mean()
    assert width == pytest.approx(3.92 * rows["alpha"].std(), rel=0.4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": "ratio"}, "level must be"),
        ({"level": "ordinal"}, "needs the order"),
        ({"level": "ordinal", "order": ["low", "high"]}, "lacks the class 'mid'"),
        ({"level": "ordinal", "order": ["low", "low"]}, "each class once"),
        ({"level": "ordinal", "order": "low"}, "must list"),
        ({"order": ["low", "mid", "high"]}, "no effect"),
        ({"level": "ordinal", "per_class": True}, "needs level='nominal'"),
    ],
)
def test_bad_options_are_named(cases, options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.agreement(pl.read_csv(cases / "ordinal.csv"), **options)
