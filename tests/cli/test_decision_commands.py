import io
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdframe as cf
from crowdframe.cli import main
from tests.conftest import ROOT

MONDAY, TUESDAY, WEDNESDAY, GOLD = (
    ROOT / "data" / f"tickets.{name}.csv" for name in ("monday", "tuesday", "wednesday", "gold")
)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        """The printed table, or the error's message."""
        actual = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert actual == status, err
        return err if status else pl.read_csv(io.StringIO(out)) if out else None

    return run


def assert_same(printed, expected):
    assert_frame_equal(printed, expected, check_dtypes=False)


def test_prevalence_and_accept_print_what_the_library_gives(run):
    tables = cf.read_labels(MONDAY), cf.read_gold(GOLD)
    common = MONDAY, "--gold", GOLD, "--method", "bwa", "--level", 0.8
    assert_same(run("prevalence", *common), cf.prevalence(*tables, method="bwa", level=0.8))
    expected = cf.accept(*tables, method="bwa", level=0.8, accuracy=0.85)
    assert_same(run("accept", *common, "--accuracy", 0.85), expected)
    assert expected["accepted"].any()
    assert "needs --gold" in run("accept", MONDAY, status=2)


@pytest.mark.parametrize("scale", ["classes", "ratings"])
def test_replacement_test_takes_numbers_as_ids_and_ranks_the_candidates(run, scale):
    labels = cf.simulate.crowd(100, 6, 5, per_example=6, spread=0.2).labels
    labels = labels.with_columns(pl.col("label") / 2) if scale == "ratings" else labels
    labels.write_csv("in.csv")
    printed = run("replacement-test", "in.csv", "--reference", "0, 1,2", "--scale", scale)
    expected = cf.replacement_test(labels, [0, 1, 2], scale=scale)
    assert_same(printed, expected.sort("advantage", descending=True))


def test_agreement_takes_an_order_and_decimals(run, cases):
    ordinal = run("agreement", cases / "ordinal.csv", "--order", "low,mid,high")
    assert ordinal["alpha"].item() == pytest.approx(0.734719, abs=1e-6)
    interval = run("agreement", cases / "decimal_scores.csv", "--level", "interval")
    assert interval["alpha"].item() == pytest.approx(0.976095, abs=1e-6)
    assert run("agreement", MONDAY, "--per-class").height == 3
    assert "'--iou' cannot be used" in run("agreement", MONDAY, "--iou", 0.5, status=2)


def test_agreement_takes_other_kinds(run, cases):
    ratings = run("agreement", cases / "decimal_scores.csv", "--kind", "ratings")
    assert ratings["alpha"].item() == pytest.approx(0.976095, abs=1e-6)
    assert run("agreement", cases / "same_tag_sets.json", "--kind", "tags")["alpha"].item() == 1


@pytest.mark.parametrize("name", ["history.parquet", "history.csv"])
def test_the_nightly_job_does_what_the_library_does(run, name):
    history, gold = None, cf.read_gold(GOLD)
    for day in (MONDAY, TUESDAY, WEDNESDAY):
        labels, options = cf.read_labels(day), {"gold": None if day == WEDNESDAY else gold}
        flags = "--gold", GOLD, "--allow-unmatched", "--update-history", name, "--fade", 0.5
        assert_same(run("aggregate", day, *flags), cf.aggregate(labels, history=history, **options))
        history = cf.update_history(history, labels, fade=0.5, **options)
        assert_same(cf.read_table(name), history)


def test_a_history_in_csv_keeps_ids_and_classes_as_they_are(run):
    Path("1.csv").write_text("worker,example,label\n007,1,1\n=x,1,skip\n7,1,1\n")
    Path("2.csv").write_text("worker,example,label\n7,2,1\n8,2,2\n")
    for name in ("1.csv", "2.csv"):
        run("aggregate", name, "--update-history", "h.csv", "--escape-formulas")
    counts = cf.read_table("h.csv").group_by("worker").agg(pl.sum("count").round(6))
    assert dict(counts.rows()) == {"007": 1, "=x": 1, "7": 2, "8": 1}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--gold", GOLD], "share no example"),
        (["--history", "h.parquet"], "h.parquet"),
        (["--method", "bwa"], "cannot use history"),
        (["--fade", 2], "fade must be"),
        (["-o", "h.parquet"], "same file"),
        (["-o", "folder.csv"], "folder"),
        (["--scheduler", "local", "-o", "out"], "cannot be used with --scheduler"),
    ],
)
def test_a_run_that_fails_leaves_the_history_as_it_was(run, flags, message):
    run("aggregate", MONDAY, "--update-history", "h.parquet")
    before = Path("h.parquet").read_bytes()
    Path("folder.csv").mkdir()
    error = run("aggregate", WEDNESDAY, "--update-history", "h.parquet", *flags, status=2)
    assert message in error
    assert Path("h.parquet").read_bytes() == before


def test_a_file_that_is_no_history_is_not_replaced(run):
    Path("mine.csv").write_bytes(MONDAY.read_bytes())
    for labels in ("mine.csv", TUESDAY):
        run("aggregate", labels, "--update-history", "mine.csv", status=2)
    assert Path("mine.csv").read_bytes() == MONDAY.read_bytes()


def test_review_ranks_the_published_result(run):
    run("aggregate", TUESDAY, "--method", "dawid_skene", "--gold", GOLD, "-o", "out.csv")
    queue = run("review", TUESDAY, "--consensus", "out.csv", "--gold", GOLD, "--budget", 40)
    columns = ["example", "label", "confidence"]
    assert queue.join(pl.read_csv("out.csv"), on=columns).height == 40
    assert queue.join(cf.read_gold(GOLD), on="example").is_empty()
    assert not queue.equals(run("review", TUESDAY, "--gold", GOLD, "--budget", 40))
    assert "Leave out" in run(
        "review", TUESDAY, "--consensus", "out.csv", "--method", "x", status=2
    )


def test_workers_and_review_take_gold_and_history(run):
    labels, gold = cf.read_labels(TUESDAY), cf.read_gold(GOLD)
    history = cf.update_history(None, cf.read_labels(MONDAY))
    history.write_parquet("h.parquet")
    both = "--gold", GOLD, "--history", "h.parquet"
    assert_same(run("review", TUESDAY, *both), cf.review_queue(labels, gold=gold, history=history))
    for flags, options in [
        (both, {"gold": gold, "history": history}),
        (["--gold", GOLD, "--with-peers"], {"gold": gold}),
        (["--gold", GOLD], {"truth": gold}),
    ]:
        printed = run("workers", TUESDAY, *flags).sort("worker").select("worker", "accuracy")
        assert_same(printed, cf.worker_quality(labels, **options).select("worker", "accuracy"))


@pytest.mark.parametrize("command", ["aggregate", "prevalence", "accept", "review", "workers"])
def test_a_batch_without_gold_examples_runs_only_if_allowed(run, command):
    assert "share no example" in run(command, WEDNESDAY, "--gold", GOLD, status=2)
    assert run(command, WEDNESDAY, "--gold", GOLD, "--allow-unmatched").height > 0
