"""Tables of boxes for the shared battery and for this package's tests."""

import polars as pl
from hypothesis import strategies as st

import crowdframe as cf
from tests.strategies import IDS

CORNERS = ["x_min", "y_min", "x_max", "y_max"]
SCHEMA = {
    "worker": pl.Int64,
    "example": pl.Int64,
    **dict.fromkeys(CORNERS, pl.Float64),
    "label": pl.String,
}


def table(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row")


def labels():
    """Draw from few values, so that duplicates, overlaps and ties are common."""
    low, side = st.integers(-1, 1), st.integers(2, 4)
    box = st.builds(
        lambda x, y, width, height, label: (x, y, x + width, y + height, label),
        *(low, low, side, side, st.sampled_from("ab")),
    )
    ids = st.tuples(st.sampled_from(IDS[2:6]), st.sampled_from(IDS[2:5]))
    row = st.builds(tuple.__add__, ids, st.one_of(box, box, box, st.just((None,) * 5)))
    return st.lists(row, max_size=30).map(table)


def sample(seed):
    return cf.simulate.boxes(25, 12, careless=0.2, seed=seed)[:2]
