import html
import re

import pytest

import crowdframe as cf
from crowdframe.report.charts import Charts


def text_of(path):
    body = path.read_text(encoding="utf-8").split("<body>")[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Write a report and give its text. Charts are built but not drawn, which takes long."""
    monkeypatch.setattr(Charts, "svg", lambda *_: "")

    def write(labels, **options):
        cf.write_report(labels, tmp_path / "report.html", **options)
        text = text_of(tmp_path / "report.html")
        assert not re.search(r"\b(nan|NaN|inf|None(?! were| of))\b", text)
        return text

    return write
