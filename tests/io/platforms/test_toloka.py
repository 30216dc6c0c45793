import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")


@pytest.fixture
def export(saved):
    def save(*answers, inputs="INPUT:text", cells="t"):
        rows = [f"{cells}\t{answer}\tw{n}" for n, answer in enumerate(answers)]
        return saved("\n".join([f"{inputs}\tOUTPUT:q\tASSIGNMENT:worker_id", *rows]), "pool.tsv")

    return save


def test_the_requesters_verdict_rejects(saved):
    header = "INPUT:a\tOUTPUT:q\tASSIGNMENT:worker_id\tASSIGNMENT:status\tACCEPT:verdict\n"
    path = saved(header + "t\tx\ta\tSUBMITTED\t-\nt\ty\tb\tSUBMITTED\t+\n", "pool.tsv")
    assert cf.read_labels(path).rows() == [("b", "t", "y")]


@pytest.mark.parametrize(
    "cell",
    [
        r'{"shape":"rectangle"\,"left":0.1\,"top":0.2\,"width":0.2\,"height":0.5\,"label":"car"}',
        '"[{""type"":""rectangle"",""annotation"":""car"",'
        '""data"":{""p1"":{""x"":0.3,""y"":0.7},""p2"":{""x"":0.1,""y"":0.2}}}]"',
    ],
)
def test_boxes_are_fractions_of_the_image(export, suggested, cell):
    path = export(cell, "")
    labels = cf.read_labels(path, **suggested(path))
    assert labels.rows() == [("w0", "t", 0.1, 0.2, 0.3, 0.7, "car"), ("w1", "t", *[None] * 5)]


def test_an_array_of_spans_has_no_brackets(export):
    path = export(r'{"offset":0\,"length":3\,"label":"A"},{"offset":4\,"length":2\,"label":"B"}')
    assert cf.read_labels(path, kind="spans").rows() == [
        ("w0", "t", 0, 3, "A"),
        ("w0", "t", 4, 6, "B"),
    ]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["a,b", "a"], ["a", "b", "a"]),
        (["yes, clearly", "yes"], ["yes, clearly", "yes"]),
        ([r'{"a":true\,"b":false}'], ["a"]),
    ],
)
def test_joined_choices_are_split_and_commas_in_a_class_are_not(export, cells, labels):
    assert cf.read_labels(export(*cells))["label"].to_list() == labels


def test_boolean_outputs_are_tags_with_gold(saved):
    header = "INPUT:a\tOUTPUT:sun\tOUTPUT:fog\tGOLDEN:sun\tGOLDEN:fog\tASSIGNMENT:worker_id\n"
    path = saved(header + "t\ttrue\tfalse\tfalse\ttrue\tw\nu\tfalse\tfalse\t\t\tw\n", "pool.tsv")
    assert cf.read_labels(path, kind="tags").rows() == [("w", "t", ["sun"]), ("w", "u", [])]
    assert cf.read_gold(path, kind="tags").rows() == [("t", ["fog"])]


def test_side_by_side(export):
    path = export("LEFT", "R", inputs="INPUT:image_left\tINPUT:image_right", cells="x\ty")
    labels = cf.read_labels(path, kind="preferences")
    assert labels.drop("example").rows() == [("w0", "x", "y", "left"), ("w1", "x", "y", "right")]


def test_several_items_per_task_are_stacked_with_their_gold(saved):
    header = (
        "INPUT:a1\tINPUT:a2\tOUTPUT:q1\tOUTPUT:q2\tGOLDEN:q1\tGOLDEN:q2\tASSIGNMENT:worker_id\n"
    )
    path = saved(header + "p\tq\tcat\tdog\tdog\tdog\tw\n", "pool.tsv")
    assert cf.read_labels(path, question="q").rows() == [("w", "p", "cat"), ("w", "q", "dog")]
    assert cf.read_gold(path, question="q").rows() == [("p", "dog"), ("q", "dog")]
