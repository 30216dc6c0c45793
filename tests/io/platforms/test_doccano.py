import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")

ENTITY = {"id": 4, "label": "PER", "start_offset": 0, "end_offset": 3}
BOX = {"uuid": "u", "x": 1, "y": 2, "width": 3, "height": 4, "label": "car"}


def record(id=1, text="Ann ran", **fields):
    return {"id": id, "text": text, **fields, "Comments": []}


@pytest.mark.parametrize(
    ("key", "value", "row"),
    [
        ("label", [[0, 3, "PER"]], (0, 3, "PER")),
        ("entities", [ENTITY], (0, 3, "PER")),
        ("bbox", [BOX], (1, 2, 4, 6, "car")),
    ],
)
def test_an_empty_answer_counts_unless_the_member_did_nothing(
    records, tmp_path, suggested, key, value, row
):
    records(record(**{key: value}), record(2, "No", **{key: []}), name="ann.jsonl")
    records(record(**{key: []}), record(2, "No", **{key: []}), name="admin.jsonl")
    with pytest.warns(cf.CrowdWarning, match="does not record who saw"):
        labels = cf.read_labels(tmp_path, **suggested(tmp_path))
    assert labels.rows() == [("ann", 1, *row), ("ann", 2, *[None] * len(row))]


def test_an_intent_project_also_holds_spans(misread):
    labels = cf.read_labels(misread / "doccano_intent.zip", kind="spans")
    assert labels.rows() == [("w1", 1, 0, 2, "DAY"), ("w2", 1, 0, 2, "DAY")]


def test_joined_labels_are_tags(misread):
    labels = cf.read_labels(misread / "doccano_csv.zip", kind="tags")
    assert labels["label"].to_list() == [["rain", "sun"], [], ["sun"], ["rain"]]


def test_one_file_suggests_its_name_and_may_be_gold(records, suggested):
    path = records(record(label=[[0, 3, "PER"]]), name="ann.jsonl")
    labels = cf.read_labels(path, kind="spans", **suggested(path, kind="spans"))
    assert labels.rows() == [("ann", 1, 0, 3, "PER")]
    assert cf.read_gold(path, kind="spans").rows() == [(1, 0, 3, "PER")]


def test_one_project_per_person_suggests_the_folders(records, tmp_path, suggested):
    for person in ("ann", "bob"):
        records(record(label=[person]), name=f"{person}/admin.jsonl")
    labels = cf.read_labels(tmp_path, **suggested(tmp_path))
    assert labels.rows() == [("ann", 1, "ann"), ("bob", 1, "bob")]


def test_a_translation_keeps_its_hash_sign(saved, tmp_path):
    saved("id,text,label,Comments\n1,Nr. 1,We are #1,\n", "ann.csv")
    assert cf.read_labels(tmp_path, kind="texts").rows() == [("ann", 1, "We are #1")]


def test_classes_as_gold_keep_the_examples_with_no_label(records):
    path = records(record(label=["a"]), record(2, label=[]))
    assert cf.read_gold(path).rows() == [(1, "a"), (2, None)]


def test_files_merged_by_hand_are_a_plain_table(records):
    path = records(record(label=["a"], annotator="ann"))
    assert cf.read_labels(path, example="id").row(0)[:3] == ("ann", 1, "a")


def test_an_uploaded_field_called_entities_is_not_the_question(records, tmp_path):
    records(record(label=["a"], entities=[ENTITY]), name="ann.jsonl")
    assert cf.read_labels(tmp_path).rows() == [("ann", 1, "a")]
