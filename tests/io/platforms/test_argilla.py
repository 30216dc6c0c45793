import json

import polars as pl
import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")

SPAN = {"label": "PER", "start": 0, "end": 3}


def flat(*values, id="r", **fields):
    users = [f"u{n}" for n in range(len(values))]
    return {"id": id, **fields, "q.responses": list(values), "q.responses.users": users}


def first_version(*values, **fields):
    responses = [
        {"user_id": f"u{n}", "value": v, "status": "submitted"} for n, v in enumerate(values)
    ]
    return {"text": "note", "q": responses, "q-suggestion": None, "external_id": None, **fields}


@pytest.fixture(params=["json", "parquet"])
def export(request, records, tmp_path):
    def save(*values):
        if request.param == "json":
            return records(*values)
        pl.DataFrame(values).write_parquet(tmp_path / "train.parquet")
        return tmp_path / "train.parquet"

    return save


@pytest.mark.parametrize("record", [flat, first_version])
@pytest.mark.parametrize(
    ("kind", "values", "labels"),
    [
        ("classes", ["cat", "dog"], ["cat", "dog"]),
        ("ratings", [0, 5], [0, 5]),
        ("tags", [["a", "b"], []], [["a", "b"], []]),
        ("spans", [[SPAN], []], ["PER", None]),
        ("texts", ["a cat", "[a] hat"], ["a cat", "[a] hat"]),
    ],
)
def test_each_kind_in_each_version(export, record, kind, values, labels):
    assert cf.read_labels(export(record(*values)), kind=kind)["label"].to_list() == labels


def test_records_without_ids_are_numbered(export):
    path = export(first_version("a"), first_version("b"))
    assert cf.read_labels(path).rows() == [("u0", 0, "a"), ("u0", 1, "b")]


@pytest.mark.parametrize(
    "value",
    [
        {"rank": [2, 1, 2], "value": ["a", "b", "c"]},
        [{"rank": 2, "value": "a"}, {"rank": 1, "value": "b"}, {"rank": 2, "value": "c"}],
    ],
)
def test_equal_ranks_are_ties(export, suggested, value):
    path = export(first_version(value))
    rows = cf.read_labels(path, **suggested(path)).rows(named=True)
    winners = {frozenset((r["left"], r["right"])): r.get(r["label"]) for r in rows}
    assert winners == {frozenset("ab"): "b", frozenset("bc"): "b", frozenset("ac"): None}


def test_several_labels_are_not_taken_for_a_ranking(records):
    path = records(flat(["a", "b"], ["b", "a"]), flat(["a"], ["c", "a"], id="s"))
    assert cf.read_labels(path).height == 7


@pytest.mark.parametrize(
    ("question_type", "values", "kind"),
    [("ranking", [["a", "b"]], "preferences"), ("text", ["cat"], "texts")],
)
def test_the_settings_give_the_type(
    records, saved, tmp_path, suggested, question_type, values, kind
):
    records(flat(*values), name="records.json")
    settings = {"questions": [{"name": "q", "settings": {"type": question_type}}]}
    saved(json.dumps(settings), ".argilla/settings.json")
    assert suggested(tmp_path) == suggested(tmp_path / "records.json") == {"kind": kind}


def test_a_label_that_names_a_field_is_a_preference(export):
    path = export(flat("response_2", "tie", prompt="hi", response_1="x", response_2="y"))
    assert cf.read_labels(path, kind="preferences").rows() == [
        ("u0", "x", "y", "right", "r"),
        ("u1", "x", "y", "tie", "r"),
    ]
