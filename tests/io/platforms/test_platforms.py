import json
import zipfile

import polars as pl
import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")

SAMPLES = {
    "mturk.csv": ({}, "4 rejected, 1 empty. No label is left for 1 example: 'HIT4'"),
    "mturk_taskanswers.csv": ({}, "4 rejected, 1 empty"),
    "label_studio.json": ({"question": "verdict"}, "1 cancelled, 1 empty, 1 answered again"),
    "toloka.tsv": ({}, "2 rejected, 1 empty"),
    "prodigy.jsonl": ({}, "2 skipped, 1 rejected"),
    "doccano.zip": ({}, "No label is left for 1 example"),
    "argilla_flat.json": ({}, "1 draft, 1 discarded"),
    "argilla_nested.json": ({}, "4 suggested"),
    "zooniverse.csv": ({"question": "T0", "workflow": 1}, "2 empty, 1 answered again"),
    "peerannot.json": ({"format": "peerannot"}, "No label is left for 1 example"),
    "wide.csv": ({"format": "wide"}, "'text', 'notes'.*'004'.*'Keep', 'keep'"),
}


def as_text(labels):
    assert labels.columns == ["worker", "example", "label"]
    return sorted(labels.cast(pl.String).rows())


def expected(exports, name):
    return as_text(pl.read_csv(exports / f"{name.split('.')[0]}.expected.csv", infer_schema=False))


def json_lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gives_its_rows_and_one_account_of_the_rest(exports, name):
    options, account = SAMPLES[name]
    with pytest.warns(cf.CrowdWarning, match=account) as caught:
        labels = cf.read_labels(exports / name, **options)
    assert as_text(labels) == expected(exports, name)
    assert len(caught) == 1


@pytest.mark.parametrize("name", ["mturk.csv", "toloka.tsv", "zooniverse.csv"])
def test_an_export_survives_being_sorted_in_a_spreadsheet(exports, tmp_path, name):
    separator = "\t" if name.endswith("tsv") else ","
    table = pl.read_csv(exports / name, separator=separator, infer_schema=False)
    cf.write_table(table.reverse(), tmp_path / "book.xlsx")
    labels = cf.read_labels(tmp_path / "book.xlsx", **SAMPLES[name][0])
    assert as_text(labels) == expected(exports, name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("doccano_shared.all.jsonl", {}, "names no workers"),
        ("label_studio.json", {}, "several questions: 'quality', 'verdict'"),
        ("label_studio.json", {"question": "size"}, "no question 'size'; it has 'quality'"),
        ("zooniverse.csv", {"question": "T0"}, "several workflows: '1', '2'"),
        ("zooniverse.csv", {"workflow": "flow 1"}, "several questions: 'T0', 'T1'"),
        ("peerannot.json", {}, 'format="peerannot"'),
        ("wide.csv", {}, 'format="wide"'),
        ("prodigy.jsonl", {"format": "label_studio"}, "line 1, does not fit"),
        ("mturk.csv", {"example": "photo"}, "no column 'photo'"),
    ],
)
def test_what_needs_a_choice_lists_the_choices(exports, name, options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.read_labels(exports / name, **options)


@pytest.mark.parametrize(
    ("name", "field", "first"),
    [
        ("mturk.csv", "Input.item_id", "001"),
        ("mturk.csv", "item_id", "001"),
        ("zooniverse.csv", "file", "11.png"),
        *(
            (name, "text", 'A "tall", thin jug')
            for name in SAMPLES
            if name.startswith(("label", "toloka", "prodigy", "doccano", "argilla"))
        ),
    ],
)
def test_the_example_can_be_a_field_of_the_input(exports, name, field, first):
    labels = cf.read_labels(exports / name, example=field, **SAMPLES[name][0])
    assert (labels["example"][0], labels.height) == (first, len(expected(exports, name)))


def test_only_toloka_has_gold(exports):
    assert cf.read_gold(exports / "toloka.tsv").equals(pl.read_csv(exports / "toloka.gold.csv"))
    with pytest.raises(cf.InputError, match="no gold"):
        cf.read_gold(exports / "mturk.csv")


def test_toloka_without_task_ids_joins_its_inputs(saved):
    text = "INPUT:a\tINPUT:b\tOUTPUT:q\tASSIGNMENT:worker_id\nx | y\tz\t1\tw\nx\ty | z\t0\tw\n"
    assert cf.read_labels(saved(text, "a.tsv"))["example"].n_unique() == 2


def test_the_last_answer_counts_across_batches_unless_it_was_rejected(saved, tmp_path):
    header = "HITId,WorkerId,AssignmentStatus,Answer.q\n"
    saved(header + "h,w,Approved,old\n", "batch1.csv")
    saved(header + "h,w,Submitted,new\nh,w,Rejected,bad\n", "batch2.csv")
    assert cf.read_labels(tmp_path).rows() == [("w", "h", "new")]


def test_mturk_boxes_in_columns_are_one_question(saved):
    text = "HITId,WorkerId,Answer.kind.cat,Answer.kind.dog\nh,a,true,false\nh,b,TRUE,TRUE\n"
    assert cf.read_labels(saved(text))["label"].to_list() == ["cat", "cat", "dog"]


def test_an_unknown_status_is_not_guessed_at(saved):
    with pytest.raises(cf.InputError, match=r"line 2.*'Refused'"):
        cf.read_labels(saved("HITId,WorkerId,AssignmentStatus,Answer.q\nh,w,Refused,a\n"))


def test_a_binary_prodigy_answer_is_the_label(saved):
    tasks = [
        {"_input_hash": 1, "label": "SPAM", "answer": answer, "_session_id": answer[0]}
        for answer in ("accept", "reject", "ignore")
    ]
    labels = cf.read_labels(saved(json_lines(*tasks), "a.jsonl"))
    assert labels.rows() == [("a", 1, "accept"), ("r", 1, "reject")]


def test_two_labels_put_forward_for_one_example_are_two_questions(saved):
    def path(*asked):
        tasks = [
            {"_input_hash": e, "label": c, "answer": "accept", "_session_id": "w"} for e, c in asked
        ]
        return saved(json_lines(*tasks), "a.jsonl")

    assert cf.read_labels(path((1, "CAT"), (2, "DOG"))).height == 2
    with pytest.raises(cf.InputError, match="several questions: 'CAT', 'DOG'"):
        cf.read_labels(path((1, "CAT"), (1, "DOG")))


def test_spans_are_refused_and_comments_are_no_question(saved):
    def task(*results):
        return {"id": 1, "data": {}, "annotations": [{"completed_by": 1, "result": results}]}

    span = {"from_name": "names", "value": {"start": 0, "end": 3, "labels": ["PER"]}}
    comment = {"from_name": "why", "value": {"text": ["unsure"]}}
    stars = {"from_name": "stars", "value": {"rating": 4}}
    assert cf.read_labels(saved(json_lines(task(comment, stars)), "a.json")).rows() == [(1, 1, 4)]
    with pytest.raises(cf.InputError, match="'names' are not choices"):
        cf.read_labels(saved(json_lines(task(span)), "a.json"))


def test_doccano_can_be_unpacked_first(exports, tmp_path):
    with zipfile.ZipFile(exports / "doccano.zip") as archive:
        archive.extractall(tmp_path)
    assert as_text(cf.read_labels(tmp_path)) == expected(exports, "doccano")


def test_a_wide_sheet_takes_its_workers_by_name(exports):
    labels = cf.read_labels(exports / "wide.csv", format="wide", example="ID", workers=["llm_c"])
    assert labels.rows() == [("llm_c", "001", "toss"), ("llm_c", "002", "toss")]


@pytest.mark.parametrize("corner", ["", "photo", "Item"])
def test_a_wide_sheet_may_have_a_title_and_any_corner(saved, corner):
    path = saved(f"Round 2;;\n{corner};1;2\np1;1;1.0\np2;;0\n")
    assert cf.read_labels(path, format="wide").rows() == [(1, "p1", 1), (2, "p1", 1), (2, "p2", 0)]


def test_a_remark_beside_a_wide_sheet_does_not_make_its_row_the_header(saved):
    labels = cf.read_labels(saved("photo,ann,bob,\np1,a,b,check\np2,c,d,\n"), format="wide")
    assert labels["worker"].to_list() == ["ann", "bob"] * 2


def test_a_wide_sheet_does_not_lose_its_first_row_to_a_missing_header(saved):
    path = saved("1,a,b\n2,a,b\n")
    with pytest.raises(cf.InputError, match="seems to have no header"):
        cf.read_labels(path, format="wide")
    assert cf.read_labels(path, format="wide", header=False).height == 4


@pytest.mark.parametrize("header", ["id,ann,bob,seconds", "id,ann,ann,seconds"])
def test_a_column_unlike_the_others_is_not_taken_for_a_worker(saved, header):
    path = saved(f"{header}\n1,a,a,12\n2,b,a,31\n3,b,b,9\n")
    with pytest.raises(cf.InputError, match=r"'seconds'.* may not be a worker's"):
        cf.read_labels(path, format="wide")
