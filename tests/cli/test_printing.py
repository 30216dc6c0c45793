import polars as pl
import pytest

from crowdframe.cli.printing import aligned


def test_nothing_is_cut_off_or_wrapped():
    names = [f"worker_{i}_{'x' * 300}" for i in range(200)]
    table = pl.DataFrame({"worker": names} | {f"score_{i}": 0.25 for i in range(30)})
    header, *rows = (line.split() for line in aligned(table).splitlines())
    assert header == table.columns
    assert rows == [[name, *["0.2500"] * 30] for name in names]


@pytest.mark.parametrize("n_rows", [1, 2])
@pytest.mark.parametrize("as_type", [lambda _: pl.String, lambda _: pl.Categorical, pl.Enum])
def test_text_stays_text(n_rows, as_type):
    name = "\x1b[2J[b]007\n"
    column = pl.Series("^a\tb$", [name] * n_rows, as_type([name]))
    text = aligned(pl.DataFrame([column, pl.Series("value", [7] * n_rows)]))
    assert text.split().count(r"\x1b[2J[b]007\n") == n_rows
    assert r"^a\tb$" in text
    assert len(text.splitlines()) == n_rows + 1
