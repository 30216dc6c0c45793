"""The rules for tables, through the public functions."""

import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crowdframe as cf
from tests.strategies import labels_tables

LABELS = pl.DataFrame({"worker": ["a", "b", "a"], "example": [7, 7, 10], "label": [1, 1, 0]})


def vote(labels, **options):
    return cf.aggregate(labels, "majority_vote", **options)


@given(labels_tables(), st.sampled_from(["lazy", "to_arrow", "to_pandas"]))
def test_every_kind_of_table_gives_the_same_labels(labels, convert):
    def text(frame):
        return sorted(frame.cast(pl.String).rows(), key=repr)

    assert text(vote(getattr(labels, convert)())) == text(vote(labels))


@pytest.mark.parametrize(
    ("column", "dtype", "values"),
    [
        (pd.Series([1, np.nan, 0]), pl.Int64, [1, None, 0]),
        (pd.Series([1, None, 0], dtype="Int8"), pl.Int8, [1, None, 0]),
        (pd.Series([True, None, False], dtype="boolean"), pl.Boolean, [True, None, False]),
        (pd.Series([True, np.nan, False], dtype=object), pl.Boolean, [True, None, False]),
        (pd.Series(["x", np.nan, "y"], dtype=object), pl.String, ["x", None, "y"]),
        (pd.Series(["x", None, "y"], dtype="string[python]"), pl.String, ["x", None, "y"]),
        (pd.Series([7, "x", 7.0], dtype=object), pl.String, ["7", "x", "7"]),
        (pd.Series([np.int64(2**60 + 1), None, 0], dtype=object), pl.Int64, [2**60 + 1, None, 0]),
        (pd.Series([5, None, 3], dtype="category"), pl.Int64, [5, None, 3]),
        (pd.Categorical(["y", None, "x"], ["y", "x"], True), pl.Enum(["y", "x"]), ["y", None, "x"]),
    ],
)
def test_pandas_columns_keep_their_values(column, dtype, values):
    label = cf.as_labels(pd.DataFrame({"worker": 1, "example": [1, 2, 3], "label": column}))[
        "label"
    ]
    assert (label.dtype, label.to_list()) == (dtype, values)


def test_pandas_text_needs_no_pyarrow():
    code = (
        "import sys; sys.modules['pyarrow'] = None; import pandas as pd, crowdframe as cf;"
        "table = pd.DataFrame({'task': ['x'], 'worker': ['a'], 'label': ['cat'], 'other': [{1}]});"
        "print(cf.aggregate(table, 'majority_vote').row(0))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True)
        == "('x', 'cat', 1.0, False)\n"
    )


def test_one_synonym_stands_in_and_other_columns_follow():
    table = LABELS.rename({"worker": "rater", "example": "item", "label": "answer"})
    assert cf.as_labels(table.select(pl.lit(1).alias("note"), pl.all())).equals(
        LABELS.with_columns(note=1)
    )
    with pytest.raises(cf.InputError, match=r"'item', 'task'.*as_labels\(labels, example=\.\.\.\)"):
        vote(table.with_columns(task=1))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LABELS.drop("label"), "no column 'label'; it has 'worker', 'example'"),
        (LABELS.with_columns(worker=pl.Series(["a", None, None])), "null worker in row 1"),
        (
            LABELS.with_columns(example=pl.Series([1, 2, np.nan], strict=False)),
            "null example in row 2",
        ),
        (LABELS.with_columns(label=pl.Series([1, 2.5, 1], strict=False)), "2.5 in row 1"),
        (LABELS.with_columns(label=np.inf), "inf in row 0"),
        (LABELS.with_columns(example=2.0**60), "too large"),
        (LABELS.with_columns(label=pl.lit([1, 2])), r"use cf\.tags"),
        (LABELS.with_columns(label=pl.lit([1, 2])).rename({"label": "answer"}), r"use cf\.tags"),
        (LABELS.with_columns(label=0.5), r"use cf\.ratings"),
        (LABELS.with_columns(example=0.5), r"as integers or as text\.$"),
        (LABELS.with_columns(example=pl.lit([1, 2])), "explode"),
        (LABELS.with_columns(label=pl.struct("label")), "one of its fields"),
        (LABELS.with_columns(example=datetime.date(2020, 1, 1)), "type Date"),
        (
            LABELS.to_pandas().set_axis(["worker", "label", "label"], axis=1),
            "several columns called",
        ),
        ("answers.csv", "read_labels"),
        (LABELS.to_dict(as_series=False), "not dict"),
    ],
)
def test_bad_tables_are_refused_by_cause(table, message):
    with pytest.raises(cf.InputError, match=message):
        vote(table)


def test_ids_match_across_types_but_007_is_not_7():
    gold = pl.DataFrame({"example": ["007", "10"], "label": ["0", "1"]})
    assert vote(LABELS, gold=gold)["label"].to_list() == [1, 1]
    truths = pl.DataFrame({"example": [7.0], "label": ["False"]})
    assert vote(LABELS.cast({"label": pl.Boolean}), gold=truths)["label"].to_list() == [
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ({"example": ["x"], "label": [1]}, "share no example"),
        ({"example": [7, 7], "label": [1, 0]}, "example 7 two labels"),
        ({"example": [7], "label": ["cat"]}, "'cat'.*cannot hold"),
    ],
)
def test_bad_gold_is_refused_by_cause(gold, message):
    with pytest.raises(cf.InputError, match=message):
        vote(LABELS, gold=pl.DataFrame(gold))


@pytest.mark.parametrize("count", [-1.0, np.nan, None, "3"])
def test_a_history_needs_counts(count):
    history = pl.DataFrame({"worker": ["a"], "true_label": [1], "label": [1], "count": [count]})
    with pytest.raises(cf.InputError, match="'count' of history"):
        cf.aggregate(LABELS, history=history)


def test_a_by_column_that_polars_would_read_as_a_pattern_is_refused():
    with pytest.raises(cf.InputError, match="as a pattern"):
        vote(LABELS.hstack([pl.Series("^x$", [1, 1, 2])]), by="^x$")


def test_a_warning_points_at_the_caller():
    with pytest.warns(cf.CrowdWarning) as caught:
        cf.calibrate(cf.majority_vote(LABELS), vote(LABELS))
    assert [warning.filename for warning in caught] == [__file__]


@given(labels_tables(), st.sampled_from(["first", "last"]))
def test_drop_repeats_keeps_the_chosen_response_of_each_pair(labels, keep):
    rows = labels.rows() if keep == "last" else labels.rows()[::-1]
    expected = {(worker, example): None for worker, example, _ in rows}
    expected |= {(w, e): label for w, e, label in rows if label is not None}

    kept = cf.drop_repeats(labels, keep=keep)

    assert kept.schema == labels.schema
    assert kept.height == len(expected)
    assert {(w, e): label for w, e, label in kept.rows()} == expected


def test_rows_of_different_questions_are_not_duplicates():
    labels = pl.DataFrame(
        {"worker": 1, "example": 1, "label": [1, 2, 3], "question": ["x", "y", "x"]}
    )
    assert cf.drop_repeats(labels, by="question")["label"].to_list() == [2, 3]


@given(labels_tables())
def test_summarize_counts_as_plain_python_does(labels):
    responses = [row for row in labels.rows() if row[2] is not None]
    summary = cf.summarize(labels).row(0, named=True)
    answered = {example for _, example, _ in responses}
    assert summary["n_labels"] == len(responses) == labels.height - summary["n_blank"]
    assert summary["n_repeats"] == len(responses) - len({row[:2] for row in responses})
    assert summary["n_unlabelled"] == summary["n_examples"] - len(answered)
    assert summary["labels_per_example"] == (len(responses) / len(answered) if responses else None)
