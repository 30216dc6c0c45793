import shutil

import pytest

import crowdframe as cf
from crowdframe.cli import main


@pytest.fixture
def convert(capsys, tmp_path, monkeypatch, cases):
    """Run the command in a folder of samples; give its status, output and messages."""
    for samples in (cases, cases.parent / "exports"):
        shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(["convert", *line.split()]), *capsys.readouterr())


def test_an_export_goes_to_standard_output_with_one_warning(convert):
    status, output, messages = convert("zooniverse.csv --question T0 --workflow 1")
    assert (status, output.splitlines()[:2]) == (0, ["worker,example,label", "vol_a,11,keep"])
    assert messages.count("\n") == messages.count("warning") == 1


def test_reading_options_reach_the_reader(convert):
    line = "wide.csv --format wide --workers rater_a,llm_c --fold-case --null None --null toss"
    assert convert(line)[1].split() == [
        "worker,example,label",
        "rater_a,001,keep",
        "rater_a,003,keep",
    ]


def test_a_chain_of_formats_loses_nothing(convert):
    for line in (
        "tie.csv a.response.txt",
        "a.response.txt -o b.xlsx --to-wide",
        "b.xlsx c.jsonl.gz --format wide",
    ):
        assert convert(line) == (0, "", "")
    assert sorted(cf.read_labels("c.jsonl.gz").rows()) == sorted(cf.read_labels("tie.csv").rows())


def test_gold_is_known_by_either_name_or_the_flag(convert):
    assert convert("toloka.tsv t.gold.txt")[0] == 0
    assert convert("t.gold.txt")[1] == convert("toloka.tsv --gold")[1] == "example,label\nt1,keep\n"


def test_gold_may_share_the_column_names_given_for_the_labels(convert, capsys, tmp_path):
    (tmp_path / "a.csv").write_text("worker,photo,verdict\nann,1,cat\n")
    (tmp_path / "b.csv").write_text("photo,truth\n1,dog\n")
    line = "aggregate a.csv --example photo --label verdict --gold b.csv --method majority_vote"
    assert main(line.split()) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("1,dog,")


def test_arff_becomes_arffx_a_table_or_gold(convert):
    assert convert("quoted_sparse.arff a.arffx")[0] == 0
    lines = convert("a.arffx")[1].splitlines()
    assert lines[:2] == ["example,note,size,label", '0,"dry, cracked",2.0,throw away']
    assert convert("a.arffx --gold --label note")[1].splitlines()[2] == "1,wet"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("none.csv", "No such file"),
        ("tie.csv tie.csv", "would be lost"),
        ("tie.csv a.pdf", "which format"),
        ("tie.csv none/a.csv", "folder does not exist"),
        ("tie.csv .", "folder"),
        ("tie.csv a.csv -o b.csv", "one output"),
        ("tie.csv a.arff", "holds features"),
        ("tie.csv --format xml", "format must be one of"),
        ("wide.csv", "--format wide"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(convert, line, message):
    status, output, messages = convert(line)
    assert (status, output, messages.count("\n")) == (2, "", 1)
    assert message in messages
