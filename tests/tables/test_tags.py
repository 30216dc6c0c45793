import numpy as np
import pandas as pd
import polars as pl
import pytest

import crowdframe as cf
from crowdframe.tables.tags import tags_table

IDS = {"worker": [1, 2, 3], "example": 7}
LISTS = [[], ["a", "b"], ["b"]]
TICKS = {"worker": [1, 2, 3, 2], "example": 7}


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({**IDS, "tags": LISTS}).lazy(),
        pl.DataFrame({**IDS, "label": LISTS}).to_arrow(),
        pl.DataFrame({**IDS, "label": [[""], ["a", None, "b"], ["b"]]}),
        pl.DataFrame({**TICKS, "tag": [None, "a", "b", "b"]}),
        pl.DataFrame({**TICKS, "label": ["", "a", "b", "b"]}),
        *(pd.DataFrame({**IDS, "label": list(map(kind, LISTS))}) for kind in (list, set, np.array)),
    ],
)
def test_every_form_gives_the_same_lists(table):
    checked = tags_table(table).with_columns(pl.col("label").list.sort())
    assert checked.equals(pl.DataFrame({**IDS, "label": LISTS}))


@pytest.mark.parametrize("dtype", [pl.Int8, pl.String, pl.Categorical, pl.Enum(["2", "9", "1"])])
def test_tags_keep_their_type(dtype):
    labels = pl.DataFrame({**IDS, "label": [["1"], ["1", "2"], ["1"]]})
    fit = cf.tags.infer(labels.cast({"label": pl.List(dtype)}))
    assert fit.consensus["label"].dtype == pl.List(dtype)
    assert fit.probabilities["label"].dtype == dtype


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([[0.5], [], []], "as text or as integers"),
        ([[[1]], [], []], "as text or as integers"),
        ([True, False, True], "booleans, not tags"),
        ([[0, 1, 0], [0, 0, 1], [0, 0, 0]], "lists of 0 and 1"),
        ([["a"], "abc", []], "'abc' in row 1"),
    ],
)
def test_what_is_not_tags_is_refused(labels, message):
    with pytest.raises(cf.InputError, match=message):
        tags_table(pd.DataFrame({**IDS, "label": labels}))


@pytest.mark.parametrize("joined", ["a|b", "b, a", "['a', 'b']"])
def test_joined_tags_give_a_warning(joined):
    with pytest.warns(cf.CrowdWarning, match="looks like several"):
        tags_table(pl.DataFrame({**IDS, "label": ["a", joined, "c"]}))


def test_a_workers_different_lists_are_joined_with_a_warning():
    labels = pl.DataFrame({"worker": 1, "example": 7, "label": [["a"], ["b"]]})
    with pytest.warns(cf.CrowdWarning, match="In 1 case, .* joined into one"):
        assert cf.tags.aggregate(labels)["label"].to_list() == [["a", "b"]]


def test_a_function_gets_lists_under_the_standard_name():
    labels = pl.DataFrame({**IDS, "tags": LISTS})
    found = cf.tags.aggregate(labels, lambda labels: labels.select("example", "label").tail(1))
    assert found.rows() == [(7, ["b"])]
