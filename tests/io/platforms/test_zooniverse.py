import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")


def row(worker, *tasks, subject=31):
    return {"user_name": worker, "workflow_id": 7, "annotations": tasks, "subject_ids": subject}


def task(value, key="T0", wording=None):
    return {"task": key, "task_label": wording, "value": value}


def survey(**counts):
    return task([{"choice": name, "answers": {"HOWMANY": n}} for name, n in counts.items()])


def test_counts_of_different_species_are_different_examples(sheet):
    path = sheet(
        row("a", survey(OTTER="2", MINK="1")),
        row("b", survey(OTTER="3")),
        row("a", survey(OTTER="4"), subject=32),
        row("b", survey(MINK="5"), subject=32),
    )
    assert sorted(cf.read_labels(path, kind="ratings").rows()) == [
        ("a", "31/MINK", 1),
        ("a", "31/OTTER", 2),
        ("a", "32", 4),
        ("b", "31/OTTER", 3),
        ("b", "32", 5),
    ]
    assert [len(tags) for tags in cf.read_labels(path, kind="tags")["label"]] == [2, 1, 1, 1]


def test_a_shortcut_is_a_vote_even_where_unticked_ones_are_listed(sheet):
    path = sheet(
        row("a", task(["cat"], wording="Which?"), task([], "T1")),
        row("b", task([], wording="Which?"), task(["Nothing here"], "T1")),
    )
    assert cf.read_labels(path)["label"].to_list() == ["cat", "Nothing here"]
    assert cf.read_labels(path, question="T1")["label"].to_list() == ["Nothing here"]


def test_a_second_question_is_not_taken_for_a_shortcut(sheet, each_question):
    path = sheet(
        row("a", task(["cat"], wording="Which?"), task(["blurry"], "T1", "Faults?")),
        row("b", task([], wording="Which?"), task(["blurry"], "T1", "Faults?")),
    )
    assert each_question(path)["T0"] == [("a", 31, "cat")]


@pytest.mark.parametrize(
    ("wording", "is_same"),
    [
        ("Are there any **birds** in this imgae?", True),
        ("Are there any birds in this image? Look closely.", True),
        ("Are there any fish in this image?", False),
        ("Are there any dead birds in this image?", False),
    ],
)
def test_a_key_is_one_question_only_if_its_wording_says_the_same(sheet, wording, is_same):
    first = "Are there any birds in this image?"
    path = sheet(
        row("a", task("Yes", wording=first)), row("a", task("No", wording=wording), subject=2)
    )
    if is_same:
        assert cf.read_labels(path, question="T0").height == 2
    else:
        with pytest.raises(cf.InputError, match="several questions"):
            cf.read_labels(path, question="T0")
        assert cf.read_labels(path, question=first).rows() == [("a", 31, "Yes")]


def test_an_unanswered_select_does_not_spoil_the_dropdown(sheet):
    answered = {"select_label": "Day", "option": True, "value": "k3", "label": "3"}
    path = sheet(row("a", task([answered])), row("b", task([{"select_label": "Day"}])))
    assert cf.read_labels(path, question="T0").rows() == [("a", 31, 3)]


def test_rectangles_are_boxes_and_each_frame_is_an_image(sheet, suggested):
    box = {"tool": 0, "tool_label": "seal", "frame": 0, "x": 1, "y": 2, "width": 3, "height": 4}
    nothing = task(["Nothing here"], "T1")
    path = sheet(row("a", task([box])), row("b", task([]), nothing))
    labels = cf.read_labels(path, **suggested(path))
    assert labels.rows() == [("a", 31, 1, 2, 4, 6, "seal"), ("b", 31, *[None] * 5)]
    path = sheet(row("a", task([box])), row("b", task([{**box, "frame": 1}])))
    assert cf.read_labels(path, kind="boxes").select("worker", "example", "label").rows() == [
        ("a", "31/0", "seal"),
        ("a", "31/1", None),
        ("b", "31/0", None),
        ("b", "31/1", "seal"),
    ]


def test_points_are_refused_by_name(sheet):
    with pytest.raises(cf.InputError, match="but points"):
        cf.read_labels(sheet(row("a", task([{"tool": 0, "frame": 0, "x": 1, "y": 2}]))))


def test_a_task_that_was_not_shown_is_not_an_empty_set(sheet):
    path = sheet(row("a", task(["cat"])), row("b", task([])), row("c", task("No", "T5", "Any?")))
    assert cf.read_labels(path, kind="tags", question="T0").rows() == [
        ("a", 31, ["cat"]),
        ("b", 31, []),
    ]


def test_a_survey_with_one_species_is_not_the_shortcut(sheet):
    otter = task([{"choice": "OTTER", "answers": {}}])
    path = sheet(row("a", otter, task([], "T1")), row("b", task([]), task(["Nothing here"], "T1")))
    assert cf.read_labels(path, question="T0")["label"].to_list() == ["OTTER", "Nothing here"]


def test_a_range_of_counts_that_has_lost_its_dash_is_told(sheet):
    path = sheet(row("a", survey(OTTER="1150")), row("b", survey(OTTER="10")))
    with pytest.warns(cf.CrowdWarning, match='1150 may stand for the option 11-50.*"1150"'):
        cf.read_labels(path, kind="ratings")
    assert cf.read_labels(path, kind="ratings", null_values="1150").rows() == [("b", 31, 10)]


def test_counts_are_the_ratings_even_if_one_is_no_number(sheet):
    path = sheet(row("a", survey(OTTER="MANY")), row("b", survey(OTTER="10")))
    with pytest.raises(cf.InputError, match='null_values="MANY"'):
        cf.read_labels(path, kind="ratings")


def test_answers_about_marks_are_not_the_labels_of_the_subject(sheet, suggested):
    box = task([{"x": 1, "y": 1, "width": 2, "height": 2, "tool": 0}])
    path = sheet(row("a", box, task(1, "T0.0.0") | {"markIndex": 0}))
    assert suggested(path) == {"kind": "boxes"}


def test_gold_can_be_read_from_one_of_several_workflows(sheet):
    rows = [row("a", task(f"c{n}")) | {"workflow_id": n, "gold_standard": "true"} for n in (1, 2)]
    assert cf.read_gold(sheet(*rows), workflow=2).rows() == [(31, "c2")]
