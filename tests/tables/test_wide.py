import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given

import crowdframe as cf
from tests.strategies import labels_tables


@pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")
@given(labels_tables())
def test_wide_and_back_keeps_every_response_and_the_types(labels):
    assume(labels.height)
    labels = cf.drop_repeats(labels)
    wide = cf.to_wide(labels)
    back = cf.from_wide(wide)
    assert wide.shape == (labels["example"].n_unique(), labels["worker"].n_unique() + 1)
    assert back.dtypes == [pl.String, *labels.dtypes[1:]]
    assert sorted(back.rows()) == sorted((str(w), e, c) for w, e, c in labels.drop_nulls().rows())


def test_pandas_gaps_and_mixed_columns():
    sheet = pd.DataFrame({"id": ["a", "b"], 1: [1.0, None], 2: ["1", ""], 3: [0, 2], 4: None})
    assert cf.from_wide(sheet).rows() == [
        ("1", "a", "1"),
        ("2", "a", "1"),
        ("3", "a", "0"),
        ("3", "b", "2"),
    ]
    assert cf.from_wide(sheet, workers=[1, 3])["label"].to_list() == [1, 0, 2]


def test_one_warning_names_doubtful_columns_and_bare_examples():
    sheet = pl.DataFrame(
        {"notes": "x", "id": [1, 2, 3, 4], "ann": [0, 0, 1, None], "seconds": [7, 8, 9, None]}
    )
    with pytest.warns(cf.CrowdWarning, match="'notes'.*'seconds'.*no label: 4") as caught:
        assert cf.from_wide(sheet).height == 6
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        ({"ann": [1, 1], "bob": [1, 0]}, {}, "no column that could hold the examples' ids"),
        ({"id": [1], "item": [1], "ann": [1]}, {}, "several columns"),
        ({"id": [1, None], "ann": [1, 1]}, {}, "null id in row 1"),
        ({"id": [1]}, {}, "at least one worker"),
        ({"id": [1], "ann": [1]}, {"workers": ["bob"]}, "no column 'bob'"),
        ({"id": [1], "ann": [1]}, {"example": "photo"}, "no column 'photo'"),
    ],
)
def test_bad_sheets(sheet, options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.from_wide(pl.DataFrame(sheet), **options)


def test_a_duplicate_does_not_fit_a_cell():
    with pytest.raises(cf.InputError, match=r"'ann' answers the example 7.*drop_repeats"):
        cf.to_wide(pl.DataFrame({"worker": "ann", "example": 7, "label": ["a", "b"]}))


def test_true_and_one_are_the_same_answer():
    sheet = pl.DataFrame({"id": [1, 2], "a": [True, False], "b": [1, 0], "c": ["TRUE", "0"]})
    assert cf.from_wide(sheet.drop("c"))["label"].to_list() == [1, 1, 0, 0]
    assert cf.from_wide(sheet)["label"].to_list() == [True] * 3 + [False] * 3


@pytest.mark.parametrize("dtype", [int, float, object])
def test_a_matrix_is_numbered_and_may_have_null_values(dtype):
    matrix = np.array([[0, -1], [-1, 1]], dtype)
    assert cf.from_wide(matrix, null_values=-1).rows() == [(0, 0, 0), (1, 1, 1)]


def test_ratings_and_tags_keep_their_values():
    assert cf.from_wide(np.array([[0.5, np.nan, 2]]))["label"].to_list() == [0.5, 2]
    sheet = pl.DataFrame({"id": [1], "a": [["x", "y"]], "b": [[]]})
    assert cf.from_wide(sheet)["label"].to_list() == [["x", "y"], []]
