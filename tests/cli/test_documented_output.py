"""The guides to the command line show what a terminal shows. `UPDATE_DOCS=1` rewrites them."""

import os
import shutil
import sys

import pytest

from tests.conftest import ROOT
from tests.test_docs import examples, run_commands, update_output, words


@pytest.mark.parametrize("name", ["command-line.md", "nightly.md"])
def test_commands_print_what_is_shown(name, tmp_path, monkeypatch, capsys):
    page = ROOT / "docs" / name
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    commands = [(code, shown) for language, code, shown in examples(page) if language == "sh"]
    last = max(index for index, (_, shown) in enumerate(commands) if shown)
    for code, shown in commands[: last + 1]:
        run_commands(code)
        out, err = capsys.readouterr()
        warnings = [line for line in err.splitlines() if line.startswith("crowdframe: warning")]
        printed = "\n".join([*warnings, out])
        if shown and os.environ.get("UPDATE_DOCS"):
            update_output(page, code, printed)
        elif shown:
            assert words(printed) == pytest.approx(words(shown), abs=5e-4), code
    if name == "command-line.md":
        start = (tmp_path / "consensus.csv").read_text().splitlines()[:4]
        text = page.read_text("utf-8")
        shown = text[text.index(start[0]) :].partition("\n```")[0]
        if os.environ.get("UPDATE_DOCS"):
            page.write_text(text.replace(shown, "\n".join(start)), "utf-8")
        else:
            cells = [words(rows.replace(",", " ")) for rows in (" ".join(start), shown)]
            assert cells[0] == pytest.approx(cells[1], abs=5e-4)
