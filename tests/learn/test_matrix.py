from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import crowdframe as cf
from crowdframe.learn.matrix import FeatureMatrix


def fitted(unit_range=False, **columns):
    return FeatureMatrix(unit_range).fit(pl.DataFrame(columns))


def matrix(encoder, **columns):
    return encoder.transform(pl.DataFrame(columns))


def test_numbers_are_standardised_by_the_fitted_rows_and_nulls_are_marked():
    encoder = fitted(example=[1, 2, 3], x=[1, 3, None], constant=[0.1] * 3)
    found = matrix(encoder, constant=[5.0] * 3, x=[6.0, None, np.nan], other=["a"] * 3)
    assert found.tolist() == [[4, 0, 0], [0, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["z", "b", "a"])])
def test_unseen_categories_are_zeros(dtype):
    encoder = fitted(c=pl.Series(["b", "a", None], dtype=dtype))
    found = matrix(encoder, c=pl.Series(["a", "b", None, "z"], dtype=dtype))
    assert found.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_a_column_of_names_does_not_widen_the_matrix():
    names = [f"name {i}" for i in range(3000)] + ["usual"] * 2
    found = matrix(fitted(name=names), name=["usual"])
    assert found.shape == (1, 100) and found.sum() == 1


@pytest.mark.parametrize(
    "dtype", [pl.Array(pl.Float32, 2), pl.Array(pl.Int8, 2), pl.List(pl.Int64)]
)
def test_an_embedding_keeps_its_shape(dtype):
    column = pl.Series([[0, 0], [2, 14], None], dtype=dtype)
    assert matrix(fitted(e=column), e=column) == pytest.approx(
        np.array([[-0.2, -1.4, 0], [0.2, 1.4, 0], [0, 0, 1]])
    )


def test_booleans_times_and_huge_numbers():
    encoder = fitted(b=[False, True], d=[date(2020, 1, 1), date(2020, 1, 3)], x=[-1e200, 1e200])
    found = matrix(encoder, b=[True], d=[datetime(2020, 1, 2, 12)], x=[1e300])
    assert found.tolist() == [[1, 0.5, 1e6]]


def test_a_column_that_was_all_null_is_ignored_later():
    encoder = fitted(x=[0, 2], empty=[None, None])
    assert matrix(encoder, x=[2], empty=["text"]).tolist() == [[1, 0, 1]]


def test_unit_range():
    assert matrix(fitted(True, x=[-2, 6]), x=[-9, 0, 9]).ravel().tolist() == [0, 0.25, 1]


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ([1.0, np.inf], None, "'x' of features holds inf"),
        ([[1], [1, 2]], None, "lengths 1, 2"),
        ([{"a": 1}], None, "Convert or drop it"),
        ([1, 2], ["a"], "trained with a number"),
        ([[1, 2]], [[1, 2, 3]], "trained with 2 numbers"),
    ],
)
def test_bad_columns(before, after, message):
    with pytest.raises(cf.InputError, match=message):
        matrix(fitted(x=before), x=after)
