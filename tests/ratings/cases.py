"""How ratings join the battery in tests/kinds."""

import polars as pl
from hypothesis import strategies as st

import crowdframe as cf
from tests.strategies import IDS

SCHEMA = {"worker": pl.Int64, "example": pl.Int64, "label": pl.Float64}
VALUES = [None, 0.0, -0.0, 1.0, 2.0, 2.5, 3.0, -4.0, 0.1, 55.0, 1e-300, 1e12, 1e100, -1e100]


def labels():
    row = st.tuples(st.sampled_from(IDS[2:]), st.sampled_from(IDS), st.sampled_from(VALUES))
    return st.lists(row, max_size=40).map(lambda rows: pl.DataFrame(rows, SCHEMA, orient="row"))


def sample(seed):
    return cf.simulate.ratings(60, 12, per_example=(1, 6), typos=0.01, seed=seed)[:2]
