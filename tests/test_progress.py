import sys
import time

import pytest

from crowdframe import progress


@pytest.mark.parametrize(
    ("setting", "where", "delay", "shown"),
    [
        (True, "pipe", 60, True),
        (False, "terminal", 0.01, False),
        (None, "pipe", 0.01, False),
        (None, "terminal", 60, False),
        (None, "terminal", 0.01, True),
        (None, "notebook", 0.01, True),
    ],
)
def test_when_the_bar_is_shown(capsys, monkeypatch, setting, where, delay, shown):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: where == "terminal")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if where == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", None)

    with progress.progress_bar("fitting", 2, setting) as advance:
        time.sleep(0.11)  # tqdm redraws at most ten times per second.
        advance()

    out, err = capsys.readouterr()
    assert out == ""
    assert "fitting" in err if shown else err == ""
