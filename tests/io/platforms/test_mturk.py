import json

import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")

BOX = {"label": "kite", "left": 4, "top": 3, "width": 20, "height": 10}
ENTITY = {"startOffset": 0, "endOffset": 3, "label": "PER"}


def row(worker, answers, inputs=None, hit="H", status="Approved"):
    return {
        "HITId": hit,
        "WorkerId": worker,
        "AssignmentStatus": status,
        **{f"Input.{name}": value for name, value in (inputs or {}).items()},
        **{f"Answer.{name}": value for name, value in answers.items()},
    }


@pytest.mark.parametrize(
    "form",
    [
        lambda boxes: {"r.boundingBoxes": boxes, "r.inputImageProperties.width": 640},
        lambda boxes: {"annotation_data": boxes, "comments": "thanks"},
        lambda boxes: {
            "taskAnswers": [{"r": {"boundingBoxes": boxes, "inputImageProperties": {}}}]
        },
    ],
)
def test_boxes_in_each_template(sheet, suggested, form):
    path = sheet(row("a", form([BOX])), row("b", form([])), row("c", form([]), status="Rejected"))
    labels = cf.read_labels(path, **suggested(path))
    assert labels.rows() == [("a", "H", 4, 3, 24, 13, "kite"), ("b", "H", *[None] * 5)]


@pytest.mark.parametrize(
    "answers", [{"ner.entities": [ENTITY]}, {"taskAnswers": [{"ner": {"entities": [ENTITY]}}]}]
)
def test_entities_are_spans(sheet, suggested, answers):
    path = sheet(row("a", answers))
    assert cf.read_labels(path, **suggested(path)).rows() == [("a", "H", 0, 3, "PER")]


@pytest.mark.parametrize("cell", ['{"a": 1}', "[{'a': 1}]", '[{"a": 1', "[[1, 2], [3, 4]]"])
def test_unknown_json_is_never_a_class(sheet, cell):
    with pytest.raises(cf.InputError, match="not choices among classes"):
        cf.read_labels(sheet(row("a", {"q": cell})))


@pytest.mark.parametrize("name", ["stars.{}", "stars_{}.on", "stars{}", "stars{0}.{0}"])
def test_one_column_per_option_is_one_rating(sheet, name):
    rows = [
        row(w, {name.format(n): str(n == s) for n in (1, 2, 3)}) for w, s in [("a", 3), ("b", 1)]
    ]
    assert cf.read_labels(sheet(*rows), kind="ratings").rows() == [("a", "H", 3), ("b", "H", 1)]


@pytest.mark.parametrize(
    ("ticked", "nothing"),
    [
        ({"q": "sun|rain"}, {"q": "{}"}),
        ({"q.labels": ["sun", "rain"]}, {"q.labels": []}),
        ({"q.sun": True, "q.rain": True}, {"q.sun": False, "q.rain": False}),
        ({"sun.on": True, "rain.on": True}, {"sun.on": False, "rain.on": False}),
        ({"sun": "on", "rain": "on"}, {}),
    ],
)
def test_checkboxes_are_tags(sheet, ticked, nothing):
    labels = cf.read_labels(sheet(row("a", ticked), row("b", nothing)), kind="tags")
    assert [sorted(tags) for tags in labels["label"]] == [["rain", "sun"], []]


def test_a_transcription_keeps_its_bars_and_brackets(sheet):
    path = sheet(row("a", {"heard": "[noise] a|b"}), row("b", {"heard": "[1]"}))
    assert cf.read_labels(path, kind="texts")["label"].to_list() == ["[noise] a|b", "[1]"]


@pytest.mark.parametrize(
    ("choice", "side"),
    [("optionA", "left"), ("B is better", "right"), ("y.png", "right"), ("Equal", "tie")],
)
def test_a_choice_between_two_inputs_is_a_preference(sheet, choice, side):
    path = sheet(row("w", {"best": choice}, {"image_a": "x.png", "image_b": "y.png"}))
    assert cf.read_labels(path, kind="preferences").rows() == [("w", "x.png", "y.png", side, "H")]


@pytest.mark.parametrize("choice", ["3", "0", "1 is worse"])
def test_a_choice_that_names_no_side_is_not_guessed_at(sheet, choice):
    path = sheet(row("w", {"best": choice}, {"image1": "x.png", "image2": "y.png"}))
    with pytest.raises(cf.InputError, match="names neither 'image1' nor 'image2'"):
        cf.read_labels(path, kind="preferences")


@pytest.mark.parametrize(
    ("inputs", "examples"),
    [
        ({"ids": ["p", "q"]}, ["p", "q"]),
        ({"ids": "['p', 'q']"}, ["p", "q"]),
        ({"ids": "p,q", "title": "Hello, world"}, ["p", "q"]),
        ({"url1": "x", "url2": "y", "id1": "p", "id2": "q"}, ["p", "q"]),
        ({"set_1": "s", "set_2": "s", "url_1": "p", "url_2": "q"}, ["p", "q"]),
        ({"title": "Hello, world"}, ["H/1", "H/2"]),
    ],
)
def test_the_items_of_a_hit_are_stacked(sheet, inputs, examples):
    path = sheet(row("w", {"q_1.label": "cat", "q_2.label": "dog"}, inputs))
    labels = cf.read_labels(path, question="q")
    assert labels.rows() == [("w", examples[0], "cat"), ("w", examples[1], "dog")]


def test_slots_follow_their_numbers_and_the_last_hit_may_be_short(sheet):
    slots = sorted(range(1, 12), key=str)
    full = row("w", {f"q_{n}": f"c{n}" for n in slots}, {"ids": [f"c{n}" for n in range(1, 12)]})
    labels = cf.read_labels(sheet(full, row("w", {"q_1": "z"}, {"ids": ["z"]}, hit="G")))
    assert labels.height == 12
    assert labels["example"].equals(labels["label"])


def test_numbered_questions_about_one_item_can_still_be_read_alone(sheet, each_question):
    found = each_question(sheet(row("w", {"Q1": "cat", "Q2": "big"}, {"photo": "p"})))
    assert (found["Q1"], found["Q2"]) == ([("w", "H", "cat")], [("w", "H", "big")])


@pytest.mark.parametrize("name", ["photo", "Input.photo"])
def test_example_names_the_numbered_input(misread, name):
    labels = cf.read_labels(misread / "mturk_several_items.csv", example=name)
    assert labels["example"].to_list() == ["p1", "p2"] * 2


def test_the_same_items_under_two_prompts_are_kept_apart(sheet):
    models = {"model_1": "big", "model_2": "small"}
    rows = [row("w", {"q_1": "a", "q_2": "b"}, {"prompt": p, **models}, hit=p) for p in "xy"]
    assert cf.read_labels(sheet(*rows), question="q")["example"].n_unique() == 4


def test_two_questions_about_a_pair_of_inputs_are_not_stacked_unasked(sheet, each_question):
    path = sheet(row("w", {"Q1": "same", "Q2": "easy"}, {"text1": "x", "text2": "y"}))
    assert each_question(path)["Q2"] == [("w", "H", "easy")]


def test_two_numbered_questions_about_three_items(sheet, each_question):
    answers = {f"q{q}_{n}": f"{q}{name}" for q in (1, 2) for n, name in enumerate("abc", 1)}
    found = each_question(sheet(row("w", answers, {"ids": list("abc")})))
    assert found == {f"q{q}": [("w", name, f"{q}{name}") for name in "abc"] for q in (1, 2)}


def test_two_boxes_ticked_in_either_order_are_not_a_ranking(sheet, suggested):
    assert cf.read_labels(sheet(row("a", {"q": "x|y"}), row("b", {"q": "y|x"}))).height == 4
    path = sheet(row("a", {"q": ["x", "y", "z"]}), row("b", {"q": ["z", "x", "y"]}))
    assert suggested(path) == {"kind": "preferences"}


def test_left_and_right_name_the_compared_inputs(sheet):
    path = sheet(row("w", {"best": "right"}, {"prompt": "hi", "old": "x", "new": "y"}))
    labels = cf.read_labels(path, kind="preferences", left="Input.old", right="new")
    assert labels.rows() == [("w", "x", "y", "right", "H")]


@pytest.mark.parametrize("kind", ["classes", "ratings"])
def test_a_list_that_repeats_entries_has_one_answer_per_item(kind, sheet):
    inputs = {"ids": ["x", "y", "z"]}
    path = sheet(row("a", {"stars": "1|1|2"}, inputs), row("b", {"stars": "3|1|2"}, inputs))
    labels = cf.read_labels(path, kind=kind)
    assert labels.rows() == list(zip("aaabbb", "xyzxyz", [1, 1, 2, 3, 1, 2], strict=True))


def test_lists_of_uneven_length_are_not_taken_for_items(sheet):
    path = sheet(row("a", {"q": "1|1|2"}), row("b", {"q": "3|1"}))
    assert set(cf.read_labels(path)["example"]) == {"H"}


@pytest.mark.parametrize("cell", [json.dumps(json.dumps([BOX])), "|".join([json.dumps(BOX)] * 2)])
def test_json_that_is_encoded_twice_or_joined_is_no_class(cell, sheet, suggested):
    path = sheet(row("a", {"marks": cell}))
    assert cf.read_labels(path, **suggested(path)).rows() == [("a", "H", 4, 3, 24, 13, "kite")]


def test_objects_as_javascript_writes_them_are_no_class(sheet):
    with pytest.raises(cf.InputError, match="cannot be parsed"):
        cf.read_labels(sheet(row("a", {"marks": "[{left:1,top:2}]"})))


def test_a_checkbox_beside_boxes_is_read_only_on_request(sheet, suggested):
    path = sheet(row("a", {"marks": [BOX], "nothing": "false"}))
    assert suggested(path) == {"kind": "boxes"}
    assert cf.read_labels(path, question="nothing").rows() == [("a", "H", "false")]


def test_ticks_that_a_script_has_joined_are_split(sheet, suggested):
    path = sheet(row("a", {"q": "big,red"}), row("b", {"q": "red,big"}))
    labels = cf.read_labels(path, **suggested(path))
    assert labels["label"].to_list() == [["big", "red"], ["red", "big"]]
    path = sheet(row("a", {"q": "Crime, Law"}), row("b", {"q": "Art"}))
    assert cf.read_labels(path, kind="tags")["label"].to_list() == [["Crime, Law"], ["Art"]]


def test_a_ranking_typed_as_text_gives_its_pairs(sheet, suggested):
    path = sheet(row("a", {"q": "x > y = z"}), row("b", {"q": "z > y > x"}))
    pairs = cf.read_labels(path, **suggested(path)).filter(worker="a").rows(named=True)
    winners = {"".join(sorted(p["left"] + p["right"])): p.get(p["label"]) for p in pairs}
    assert winners == {"xy": "x", "xz": "x", "yz": None}


def test_an_article_is_not_the_side_a(sheet):
    path = sheet(row("w", {"q": "B is a bit better"}, {"text_a": "x", "text_b": "y"}))
    assert cf.read_labels(path, kind="preferences").row(0)[:4] == ("w", "x", "y", "right")


def test_inputs_that_were_posted_again_can_be_joined(sheet, suggested):
    for worker in "ab":
        rows = [row(worker, {"q": "yes"}, {"photo": n}, hit=worker + n) for n in "xy"]
        folder = sheet(*rows, name=f"batches/{worker}.csv").parent
    assert cf.read_labels(folder, **suggested(folder))["example"].to_list() == list("xyxy")
