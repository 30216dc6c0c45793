"""What the shared battery needs."""

import polars as pl
from hypothesis import strategies as st

import crowdframe as cf
from tests.strategies import IDS


def table(rows):
    schema = {"worker": pl.Int64, "example": pl.Int64, "label": pl.List(pl.String)}
    return pl.DataFrame(rows, schema, orient="row")


def labels():
    """Duplicate rows, repeated tags, empty lists and nulls are all common."""
    ticked = st.lists(st.sampled_from("abcd"), max_size=4) | st.none()
    row = st.tuples(st.sampled_from(IDS[2:]), st.sampled_from(IDS), ticked)
    return st.lists(row, max_size=30).map(table)


def sample(seed):
    return cf.simulate.tags(60, 12, 8, seed=seed)[:2]
