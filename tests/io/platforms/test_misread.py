"""Small copies of the ways in which real exports have been misread."""

import polars as pl
import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")

PERSONAL = [
    "prodigy_unnamed_sessions.zip",
    "prodigy_no_session.zip",
    "ls_install_per_person.zip",
]
CASES = {
    **{name: {"worker_from": "file"} for name in [*PERSONAL, "doccano_csv.zip"]},
    "prodigy_review.jsonl": {},
    "prodigy_text_input.jsonl": {},
    "ls_number.json": {},
    "ls_pairwise.json": {},
    "ls_completions.json": {},
    "ls_rejected_review.json": {},
    "ls_per_item.json": {},
    "ls_csv_choices.csv": {"question": "tags"},
    "ls_csv_unlabelled_task.csv": {"question": "tags"},
    "ls_json_min_rating.json": {"question": "stars"},
    "ls_csv_input_label.csv": {"question": "mood"},
    "mturk_several_items.csv": {"question": "kind"},
    "doccano_user_metadata.zip": {},
    "doccano_intent.zip": {},
    "argilla_hub.parquet": {},
    "argilla_v1.jsonl": {},
    "zooniverse_shortcut.csv": {"question": "T0"},
    "zooniverse_survey_count.csv": {"question": "HOWMANY"},
    "appen_checkboxes.csv": {"question": "weather"},
    "appen_tainted.csv": {"question": "weather"},
}


def as_text(rows):
    return sorted(tuple(map(str, row)) for row in rows)


def expected(misread, name):
    return pl.read_csv(misread / f"{name.split('.')[0]}.expected.csv", infer_schema=False)


def assert_expected(table, misread, name):
    right = expected(misread, name)
    assert (table.columns, as_text(table.rows())) == (right.columns, as_text(right.rows()))


@pytest.mark.parametrize("name", CASES)
def test_each_case_gives_its_rows(misread, name):
    assert_expected(cf.read_labels(misread / name, **CASES[name]), misread, name)


@pytest.mark.parametrize(
    "name",
    ["doccano_csv.zip", "mturk_several_items.csv", "zooniverse_shortcut.csv", "appen_tainted.csv"],
)
def test_an_only_question_needs_no_option(misread, name):
    assert_expected(cf.read_labels(misread / name), misread, name)


@pytest.mark.parametrize("name", PERSONAL)
def test_the_option_suggested_for_one_file_per_person_gives_the_rows(misread, suggested, name):
    assert_expected(cf.read_labels(misread / name, **suggested(misread / name)), misread, name)


@pytest.mark.parametrize("name", ["ls_ground_truth.json", "zooniverse_gold.csv"])
def test_gold_comes_out_of_the_export(misread, name):
    assert_expected(cf.read_gold(misread / name), misread, name)


def test_a_reviewer_is_gold(misread):
    assert cf.read_gold(misread / "prodigy_review.jsonl").rows() == [(11, 0)]


@pytest.mark.parametrize(
    "name",
    [
        "prodigy_two_tasks_one_input.jsonl",
        "zooniverse_task_key_reused.csv",
        "zooniverse_dropdown_two_selects.csv",
    ],
)
def test_different_questions_stay_apart(misread, each_question, name):
    right = expected(misread, name).partition_by("question", include_key=False)
    found = each_question(misread / name).values()
    assert sorted(map(as_text, found)) == sorted(as_text(table.rows()) for table in right)


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith(("ls_csv", "ls_json"))])
def test_a_flat_label_studio_export_always_asks_for_the_question(misread, name):
    with pytest.raises(cf.InputError, match=f"'{CASES[name]['question']}'.*question="):
        cf.read_labels(misread / name)


@pytest.mark.parametrize(
    ("name", "answers", "kind", "n_rows"),
    [
        ("mturk_boxes.csv", "boxes", "boxes", 2),
        ("prodigy_spans_in_blocks.jsonl", "spans", "spans", 4),
        ("argilla_ranking.json", "rankings", "preferences", 6),
    ],
)
def test_structured_answers_name_the_kind_that_reads_them(
    misread, suggested, name, answers, kind, n_rows
):
    with pytest.raises(cf.InputError, match=f"not choices among classes, but {answers}"):
        cf.read_labels(misread / name)
    assert suggested(misread / name) == {"kind": kind}
    assert cf.read_labels(misread / name, kind=kind).height == n_rows
