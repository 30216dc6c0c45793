import html
import re
import shutil
import sys

import polars as pl
import pytest

import crowdframe as cf
from crowdframe.cli import main
from tests.strategies import table

HOSTILE = "</script><b>x"
IMAGE = '"><img src=x onerror=alert(1)>'
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A report on six honest workers, a copy of one, a spammer, an inverter and a loner."""
    crowd = cf.simulate.crowd(300, 6, shares={"cat": 1, IMAGE: 1}, quality=0.85, per_example=6)
    labels = crowd.labels.with_columns(pl.format("w{}", "worker").alias("worker"))
    other = pl.col("label").replace({"cat": IMAGE, IMAGE: "cat"})
    extras = [
        labels.filter(worker="w0").with_columns(worker=pl.lit(HOSTILE)),
        crowd.gold.select(worker=pl.lit("lazy"), example="example", label=pl.lit("cat")),
        crowd.gold.select(worker=pl.lit("contrary"), example="example", label=other),
        pl.DataFrame({"worker": "loner", "example": [900, 901], "label": ["cat", None]}),
        labels.tail(2),
    ]
    labels = pl.concat([labels, *extras], how="vertical_relaxed")
    path = tmp_path_factory.mktemp("report") / "report.html"
    cf.write_report(labels, path, gold=crowd.gold.head(100), title=IMAGE)
    return path, labels, crowd.gold.head(100)


@pytest.fixture
def report(tmp_path):
    def write(labels, **options):
        cf.write_report(labels, tmp_path / "report.html", **options)
        return text_of(tmp_path / "report.html")

    return write


def text_of(path):
    body = path.read_text(encoding="utf-8").split("<body>")[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_the_findings_name_what_was_planted(project):
    path, labels, gold = project
    findings, rest = text_of(path).split("Problems in the data")
    accuracy = cf.evaluate(cf.aggregate(labels), gold)["accuracy"].item()
    for sentence in (
        f"The consensus is right on {accuracy:.0%} of the 100 examples",
        "1 worker seems to answer without looking. Worker “lazy”",
        "1 worker is wrong more often than chance allows. Worker “contrary”",
        f"2 workers make the same mistakes as each other. Workers “{HOSTILE}” and “w0” may",
        "The data has 5 problems.",
    ):
        assert sentence in findings
    for problem in ("1 row has a blank", "2 responses come from", "1 worker shares no example"):
        assert problem in rest
    assert "loner Cannot be judged" in rest
    assert "901 – – No response" in rest


def test_the_page_draws_offline_wide_and_narrow_and_ids_stay_text(project):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    address, events, requests = project[0].as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)

        assert page.locator("h2").all_inner_texts() == [
            "Findings",
            "Problems in the data",
            "Consensus",
            "Agreement",
            "Workers",
            "Suspect pairs",
            "Review queue",
        ]
        assert page.title() == IMAGE
        assert HOSTILE in page.locator("#workers tbody th").all_inner_texts()
        assert HOSTILE in page.locator("#workers svg text").all_text_contents()
        assert page.locator("b, img, script").count() == 0
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            charts = page.locator("figure svg").all()
            assert len(charts) == 4
            for chart in charts:
                assert chart.bounding_box()["width"] > 300
                assert chart.locator(".role-mark > *").count() >= 3
        browser.close()
    assert events == []
    assert requests == [address]


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        ([], "There are no responses."),
        ([(1, 1, None)], "1 row has a blank label."),
        ([(1, 1, 0), (1, 2, 1)], "No example has two workers."),
        ([(1, 1, 0), (2, 1, 0)], "Every response is the same class."),
        ([(w, e, e % 2) for w in range(3) for e in range(20)], "The workers agree well."),
    ],
)
def test_degenerate_data_gets_a_true_sentence(report, rows, sentence):
    for gold in (None, pl.DataFrame({"example": [1, 77], "label": [5, 0]})):
        text = report(table(rows), gold=gold)
        assert sentence in text
        assert not re.search(r"\b(nan|NaN|None(?! were| of))\b", text)


def test_a_few_identical_answers_are_mentioned_but_not_flagged(report, cases):
    text = report(pl.read_csv(cases / "clones.csv"), gold=pl.read_csv(cases / "clones.gold.csv"))
    assert "3 workers gave identical answers. Workers “llm1”, “llm2” and “llm3”" in text
    assert "Shares mistakes" not in text


def test_classes_spelled_two_ways_are_pointed_out(report):
    labels = pl.DataFrame({"worker": [1, 2, 3], "example": 1, "label": ["Cat", "cat", "dog"]})
    assert "“Cat” and “cat” differ only in case" in report(labels.to_pandas())


def test_the_command_writes_the_same_page_in_any_row_order(project, tmp_path):
    path, labels, gold = project
    labels.reverse().write_parquet(tmp_path / "labels.parquet")
    gold.write_parquet(tmp_path / "gold.parquet")
    files = [str(tmp_path / name) for name in ("labels.parquet", "gold.parquet", "out.html")]
    assert main(["report", files[0], "--gold", files[1], "-o", files[2], "--title", IMAGE]) == 0
    assert text_of(tmp_path / "out.html") == text_of(path)
    assert main(["report", files[0], "-o", files[0]]) == 2


def test_a_failure_leaves_the_earlier_report(tmp_path, monkeypatch):
    (path := tmp_path / "report.html").write_text("earlier")
    labels = table([(1, 1, 0), (2, 1, 1), (3, 1, 2)])
    with pytest.raises(cf.InputError, match="share no example"):
        cf.write_report(labels, path, gold=pl.DataFrame({"example": [9], "label": [0]}))
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    with pytest.raises(cf.InputError, match="extra 'plot'"):
        cf.write_report(labels, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_the_method_may_be_a_function(report):
    crowd = cf.simulate.crowd(100, 6, shares={"cat": 1, "dog": 1})

    def all_cats(labels):
        return labels.select("example").unique().with_columns(label=pl.lit("cat"))

    text = report(crowd.labels, gold=crowd.gold, method=all_cats)
    assert f"right on {(crowd.gold['label'] == 'cat').mean():.0%} of the 100 examples" in text
    assert "the method “all_cats”" in text
    with pytest.raises(cf.InputError, match="must not skip examples"):
        report(crowd.labels, method=lambda labels: all_cats(labels)[1:])
    with pytest.raises(cf.InputError, match="classes, not 'fox'"):
        report(
            crowd.labels, method=lambda labels: all_cats(labels).with_columns(label=pl.lit("fox"))
        )
