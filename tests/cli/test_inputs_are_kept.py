import os
from pathlib import Path

import pytest

from crowdframe.cli import main

LABELS = "worker,example,label\nann,1,cat\nbob,1,cat\nann,2,dog\nbob,2,dog\n"
ARFF = "@relation r\n@attribute x real\n@attribute y real\n@data\n1,2\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("d").mkdir()
    Path("d/a.csv").write_text(LABELS)
    Path("d/b.csv").write_text(LABELS.replace("ann", "cy").replace("bob", "di"))
    Path("s.gold.txt").write_text("1\tcat\n2\tdog\n")
    Path("h.arff").write_text(ARFF)
    Path("soft.csv").symlink_to("d/a.csv")
    os.link("d/a.csv", "hard.csv")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "aggregate d/*.csv -o d/b.csv",
        "aggregate d -o d/a.csv",
        "aggregate ~/d/a.csv -o ~/d/a.csv",
        "aggregate soft.csv -o d/a.csv",
        "aggregate d -o soft.csv",
        "aggregate d -o hard.csv",
        "aggregate d --save-probabilities new.csv -o d/b.csv",
        "aggregate d --save-history d/b.csv",
        "aggregate d --gold s.* --save-probabilities s.gold.txt",
        "workers d -o d/b.csv",
        "report d -o d/b.csv",
        "convert d d/b.csv",
        "convert h.arff -o h.arff",
        "simulate --from-gold s.gold.txt --dataset s",
    ],
)
def test_no_command_replaces_a_file_that_it_reads(line, capsys):
    before = contents()
    assert main(line.split()) == 2
    assert "also an input" in capsys.readouterr().err
    assert contents() == before


def test_a_file_on_standard_input_is_an_input(monkeypatch, capsys):
    with open("d/a.csv") as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert main(["convert", "-", "-o", "d/a.csv"]) == 2
    assert "also an input" in capsys.readouterr().err


def test_an_earlier_output_is_replaced():
    assert main(["convert", "d", "-o", "all.csv"]) == 0
    assert main(["convert", "d/a.csv", "-o", "all.csv"]) == 0
    assert Path("all.csv").read_text() == LABELS
