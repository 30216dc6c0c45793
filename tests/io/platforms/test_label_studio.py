import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")

SIZE = {"original_width": 200, "original_height": 100}
BOX = {"x": 10, "y": 20, "width": 30, "height": 40}
SPAN = {"start": 0, "end": 3, "text": "Ann", "labels": ["PER"]}


def result(name, value, **beside):
    return {"from_name": name, "value": value, **beside}


def by(worker, *results, **flags):
    return {"completed_by": worker, "result": results, **flags}


def task(*annotations, id=1, **data):
    return {"id": id, "data": data or {"text": f"note {id}"}, "annotations": annotations}


def flat(worker, **fields):
    return {"id": 1, "annotator": worker, "annotation_id": worker, "lead_time": 1.5, **fields}


def choice(*names, name="kind"):
    return result(name, {"choices": names})


def test_ratings_take_the_only_question_with_numbers(records):
    path = records(task(by(1, choice("cat"), result("age", {"number": 2.5}))))
    assert cf.read_labels(path, kind="ratings").rows() == [(1, 1, 2.5)]
    with pytest.warns(cf.CrowdWarning, match="Read the question 'kind', and not 'age'"):
        assert cf.read_labels(path).rows() == [(1, 1, "cat")]


def test_a_numbered_option_is_its_number(records):
    path = records(task(by(1, choice("4 - Good")), by(2, choice("1 star"))))
    assert cf.read_labels(path, kind="ratings")["label"].to_list() == [4, 1]


def test_nothing_ticked_is_an_answer_unless_it_was_cancelled(records):
    note = result("why", {"text": ["none fits"]})
    path = records(task(by(1, choice("a", "b")), by(2), by(3, note), by(4, was_cancelled=True)))
    assert cf.read_labels(path, kind="tags").rows() == [(1, 1, ["a", "b"]), (2, 1, []), (3, 1, [])]


def test_spans_keep_who_marked_nothing_and_give_their_gold(records):
    marked = by(1, result("ner", SPAN), {"type": "relation"}, ground_truth=True)
    path = records(task(marked, by(2)), task(by(1, ground_truth=True), id=2))
    nothing = (None, None, None)
    assert cf.read_labels(path, kind="spans").rows() == [
        (1, 1, 0, 3, "PER"),
        (2, 1, *nothing),
        (1, 2, *nothing),
    ]
    assert cf.read_gold(path, kind="spans").rows() == [(1, 0, 3, "PER"), (2, *nothing)]


@pytest.mark.parametrize(("turn", "corners"), [(0, (20, 20, 80, 60)), (90, (-20, 20, 20, 80))])
def test_boxes_go_from_percent_to_pixels(records, turn, corners):
    box = result("cars", {**BOX, "rotation": turn, "rectanglelabels": ["car"]}, **SIZE)
    assert cf.read_labels(records(task(by(1, box))), kind="boxes").rows() == [
        (1, 1, *corners, "car")
    ]


def test_a_choice_about_a_region_is_not_a_second_box(records):
    box = result(
        "cars", {**BOX, "rectanglelabels": ["car"]}, id="r", type="rectanglelabels", **SIZE
    )
    colour = result("colour", {**BOX, "choices": ["red"]}, id="r", type="choices", **SIZE)
    path = records(task(by(1, box, colour)))
    assert cf.read_labels(path, kind="boxes")["label"].to_list() == ["car"]
    assert cf.read_labels(path, kind="boxes", question="colour")["label"].to_list() == ["red"]
    with pytest.raises(cf.InputError, match="but boxes"):
        cf.read_labels(path, question="colour")


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ({"points": [[1, 2], [3, 4], [5, 9]], "polygonlabels": ["a"]}, "polygons"),
        ({"x": 1, "y": 2, "width": 0.3, "keypointlabels": ["a"]}, "points"),
        ({"rle": [1, 2], "format": "rle", "brushlabels": ["a"]}, "masks"),
        ({"start": 0.5, "end": 1.25, "labels": ["a"]}, "time ranges"),
        ({**BOX, "rectanglelabels": ["a"]}, "boxes in percent of an image of unknown size"),
    ],
)
@pytest.mark.parametrize("kind", ["classes", "boxes", "spans"])
def test_other_regions_are_refused_by_name(records, value, name, kind):
    with pytest.raises(cf.InputError, match=f"but {name}. No kind="):
        cf.read_labels(records(task(by(1, result("marks", value)))), kind=kind)


def test_a_pairwise_choice_is_about_the_two_named_fields(records):
    data = {"prompt": "hi", "text_a": "x", "text_b": "y", "model_a": "big", "model_b": "small"}
    path = records(task(by(1, result("p", {"selected": "right"})), **data))
    assert cf.read_labels(path, kind="preferences").rows() == [(1, "big", "small", "right", 1)]


def test_a_pairwise_choice_without_its_two_fields_asks_for_them(records):
    path = records(task(by(1, result("p", {"selected": "left"})), q="hi", old="x", new="y"))
    with pytest.raises(cf.InputError, match=r"which two fields.*left="):
        cf.read_labels(path, kind="preferences")


def test_a_ranking_gives_its_pairs_with_winners_on_both_sides(records):
    ranker = result("order", {"ranker": {"order": list("edcba"), "_": ["z", "y"]}})
    rows = cf.read_labels(records(task(by(1, ranker), by(2, ranker))), kind="preferences").rows()
    assert len(rows) == 20
    assert all((left > right) == (label == "left") for _, left, right, label, _ in rows)
    assert {row[3] for row in rows} == {"left", "right"}


def test_typed_text_is_read_as_texts(records, suggested):
    path = records(task(by(1, result("heard", {"text": ["a cat", "sat"]})), by(2)))
    assert cf.read_labels(path, **suggested(path)).rows() == [(1, 1, "a cat sat")]


@pytest.mark.parametrize(
    ("flags", "counts"),
    [
        ({"reviews": [{"accepted": False}]}, False),
        ({"reviews": [{"accepted": False}, {"accepted": True}]}, True),
        ({"reviews": [{"accepted": False}], "last_action": "updated"}, True),
        ({"last_action": "prediction"}, False),
        ({"skipped": True}, False),
    ],
)
def test_the_last_review_decides(records, flags, counts):
    path = records(task(by(1, choice("a"), **flags), by(2, choice("b"))))
    assert cf.read_labels(path).height == 1 + counts


def test_gold_that_disagrees_is_left_out_with_a_warning(records):
    gold = [by(n, choice(name), ground_truth=True) for n, name in enumerate("ab", 1)]
    with pytest.warns(cf.CrowdWarning, match="1 example whose gold answers disagree: '1'"):
        assert cf.read_gold(records(task(*gold), task(gold[0], id=2))).rows() == [(2, "a")]


@pytest.mark.parametrize("ids", [(2, 1), (8, 9)])
def test_projects_that_number_their_tasks_differently_suggest_a_field(
    records, tmp_path, suggested, ids
):
    for worker, numbers in ((1, (1, 2)), (2, ids)):
        tasks = [
            task(by(worker, choice(text)), id=n, text=text, source="web")
            for n, text in zip(numbers, ("cat", "dog"), strict=True)
        ]
        records(*tasks, name=f"{worker}.json")
    labels = cf.read_labels(tmp_path, **suggested(tmp_path))
    assert labels.rows() == [(w, text, text) for w in (1, 2) for text in ("cat", "dog")]


def test_one_upload_in_two_installs_is_one_example(records, tmp_path):
    for person, prefix in (("ann", "1/0a1b2c3d"), ("bob", "4/ffee0011")):
        records(
            task(by(1, choice("a")), image=f"/data/upload/{prefix}-cat.jpg"), name=f"{person}.json"
        )
    assert cf.read_labels(tmp_path, worker_from="file")["example"].to_list() == [1, 1]
    by_name = cf.read_labels(tmp_path, worker_from="file", example="image")
    assert by_name["example"].to_list() == ["cat.jpg"] * 2


def test_worker_from_does_not_merge_the_people_in_one_file(records):
    with pytest.raises(cf.InputError, match="not the work of one person"):
        cf.read_labels(records(task(by(1, choice("a")), by(2, choice("b")))), worker_from="file")


@pytest.mark.parametrize("layout", ["sheet", "records"])
@pytest.mark.parametrize(
    ("kind", "value", "first", "n_rows"),
    [
        ("spans", [SPAN], (0, 3, "PER"), 2),
        ("boxes", [{**BOX, **SIZE, "rectanglelabels": ["car"]}], (20, 20, 80, 60, "car"), 2),
        ("tags", {"choices": ["a", "b"]}, (["a", "b"],), 2),
        ("ratings", [{"number": 2.5}], (2.5,), 1),
        ("texts", {"text": ["a cat", "sat"]}, ("a cat sat",), 1),
        ("classes", [{"taxonomy": [["pet", "cat"]]}], ("pet / cat",), 1),
        ("preferences", [{"selected": "left"}], ("y", "left", 1), 1),
    ],
)
def test_the_flat_exports_hold_each_kind(request, layout, kind, value, first, n_rows):
    inputs = {"text1": "x", "text2": "y"}
    path = request.getfixturevalue(layout)(flat(5, q=value, **inputs), flat(6, **inputs))
    labels = cf.read_labels(path, kind=kind, question="q")
    assert (labels.row(0)[2:], labels.height) == (first, n_rows)


def test_spans_in_a_flat_export_are_named_and_need_no_question(sheet, suggested):
    path = sheet(flat(5, text="Ann ran", label=[SPAN]))
    assert cf.read_labels(path, **suggested(path)).rows() == [(5, 1, 0, 3, "PER")]


def test_a_flat_export_named_as_a_plain_table_keeps_its_other_columns(sheet):
    path = sheet(flat(5, text="note", label="a"), flat(6, text="note", label="b"))
    labels = cf.read_labels(path, example="id")
    assert labels.columns == ["worker", "example", "label", "annotation_id", "lead_time", "text"]
    assert labels["label"].to_list() == ["a", "b"]


def test_an_uploaded_label_is_not_taken_for_the_answer(misread):
    with pytest.raises(cf.InputError, match="question="):
        cf.read_labels(misread / "ls_csv_input_label.csv", example="id")


@pytest.mark.parametrize("flaw", [{"x": None}, {"width": 0}])
def test_a_stray_click_does_not_stop_the_reading(records, flaw):
    boxes = [
        result("cars", {**BOX, **each, "rectanglelabels": ["car"]}, **SIZE) for each in ({}, flaw)
    ]
    path = records(task(by(1, choice("day"), *boxes)))
    with pytest.warns(cf.CrowdWarning, match="Left out 1 mark"):
        assert cf.read_labels(path, kind="boxes").height == 1
    assert cf.read_labels(path).rows() == [(1, 1, "day")]


def test_tasks_that_were_uploaded_once_per_worker_can_be_joined(records, suggested):
    vote = result("mood", {"choices": ["sad"]})
    path = records(*(task(by(n // 2 + 1, vote), id=n, text="xy"[n % 2]) for n in range(4)))
    assert cf.read_labels(path, **suggested(path))["example"].to_list() == list("xyxy")


def test_an_item_with_no_mark_was_seen(records):
    box = result("box", BOX | {"rectanglelabels": ["cat"]}, item_index=0, **SIZE)
    labels = cf.read_labels(records(task(by(1, box), by(2))), kind="boxes")
    assert labels["worker", "example", "label"].rows() == [(1, "1/0", "cat"), (2, "1/0", None)]


def test_text_typed_about_a_plain_rectangle_is_no_second_question(records):
    outline = result("box", BOX, id="r", type="rectangle", **SIZE)
    words = result("words", BOX | {"text": ["Stop"]}, id="r", type="textarea", **SIZE)
    labels = cf.read_labels(records(task(by(1, outline, words))), kind="boxes")
    assert labels.rows() == [(1, 1, 20, 20, 80, 60, "object")]


def test_answers_of_a_deleted_account_are_left_out_of_a_shared_file(records):
    vote = result("mood", {"choices": ["sad"]})
    with pytest.warns(cf.CrowdWarning, match="1 with no worker"):
        labels = cf.read_labels(records(task(by(1, vote), by(None, vote), by(2, vote))))
    assert labels["worker"].to_list() == [1, 2]


def test_a_flat_export_may_spell_out_its_annotator(records):
    own = {"id": 1, "annotation_id": 1, "lead_time": 2, "annotator": {"id": 5, "email": "a@b"}}
    assert cf.read_labels(records(own | {"mood": "sad"}), question="mood").rows() == [(5, 1, "sad")]
