import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")


def row(worker, unit=81, time="1/2/2031 10:00:00", golden=False, **fields):
    own = {"_unit_id": unit, "_created_at": time, "_golden": golden, "_tainted": False}
    return {**own, "_worker_id": worker, **fields}


def test_inputs_are_not_questions(sheet, each_question):
    path = sheet(
        row(1, sky="sun", wind="no", text="note"), row(2, sky="fog", wind="yes", text="note")
    )
    assert list(each_question(path)) == ["sky", "wind"]


def test_where_nothing_tells_inputs_from_questions_it_asks(sheet):
    with pytest.raises(cf.InputError, match="'sky', 'label'"):
        cf.read_labels(sheet(row(1, sky="sun", label="old")))


def test_times_are_month_first(sheet):
    path = sheet(
        row(1, time="10/1/2031 9:00:00", q="new"), row(1, time="9/2/2031 9:00:00", q="old")
    )
    assert cf.read_labels(path).rows() == [(1, 81, "new")]


def test_test_questions_are_gold(sheet):
    path = sheet(
        row(1, golden=True, sky="fog", sky_gold="sun", sky_gold_reason="Look up."),
        row(1, unit=82, golden=True, sky="fog", sky_gold="sun\r\nfog"),
        row(1, unit=83, sky_gold="rain"),
    )
    with pytest.warns(cf.CrowdWarning, match="1 example with several gold choices: '82'"):
        assert cf.read_gold(path).rows() == [(81, "sun")]
    assert [sorted(tags) for tags in cf.read_gold(path, kind="tags")["label"]] == [
        ["sun"],
        ["fog", "sun"],
    ]
    assert cf.read_labels(path, kind="tags")["label"].to_list() == [["fog"], ["fog"], []]


def test_naming_the_columns_still_leaves_out_tainted_work(misread):
    columns = {"worker": "_worker_id", "example": "_unit_id", "label": "weather"}
    labels = cf.read_labels(misread / "appen_tainted.csv", **columns)
    assert labels.select("worker", "example", "label", "_trust").rows() == [(501, 81, "sun", "0.9")]


def test_a_long_table_with_similar_names_is_not_appen(saved):
    labels = cf.read_labels(saved("unit_id,worker_id,label,text\n1,a,x,note\n"), example="unit_id")
    assert labels.rows() == [("a", 1, "x", "note")]


def test_boxes(sheet, suggested):
    box = {"class": {"car": 1}, "type": "box", "coordinates": {"x": 1, "y": 2, "w": 3, "h": 4}}
    path = sheet(row(1, marks=[box], url="u"), row(2, marks=[], url="u"))
    labels = cf.read_labels(path, **suggested(path))
    assert labels.rows() == [(1, 81, 1, 2, 4, 6, "car"), (2, 81, *[None] * 5)]


def test_the_json_report(records):
    judgments = [
        {"worker_id": 1, "tainted": False, "golden": True, "data": {"sky": ["sun", "fog"]}},
        {"worker_id": 2, "tainted": True, "data": {"sky": ["fog"]}},
        {"worker_id": 3, "rejected": True, "data": {"sky": ["fog"]}},
        {"worker_id": 4, "data": {}},
    ]
    unit = {
        "id": 81,
        "data": {"text": "t", "sky_gold": ["sun"]},
        "results": {"judgments": judgments},
    }
    path = records(unit, name="job.json")
    with pytest.warns(cf.CrowdWarning, match="1 tainted, 1 rejected, 1 empty"):
        assert cf.read_labels(path).rows() == [(1, 81, "sun"), (1, 81, "fog")]
    assert [len(tags) for tags in cf.read_labels(path, kind="tags")["label"]] == [2, 0]
    assert cf.read_gold(path).rows() == [(81, "sun")]


def test_several_items_per_unit_are_stacked_with_their_gold(sheet):
    fields = {"q_1": "a", "q_2": "b", "q_1_gold": "b", "q_2_gold": "b", "url_1": "x", "url_2": "y"}
    path = sheet(row(1, golden=True, **fields))
    assert cf.read_labels(path, question="q").rows() == [(1, "x", "a"), (1, "y", "b")]
    assert cf.read_gold(path, question="q").rows() == [("x", "b"), ("y", "b")]


def test_a_report_named_as_a_plain_table_keeps_its_empty_cells(sheet):
    path = sheet(row(1, label="a", text="t"), row(1, unit=82, label=None, text="u"))
    labels = cf.read_labels(path, example="_unit_id")
    assert labels.select("label", "text").rows() == [("a", "t"), (None, "u")]
