"""Inputs for the battery in tests/kinds."""

import polars as pl
from hypothesis import strategies as st

import crowdframe as cf
from tests.strategies import IDS

SCHEMA = {"worker": pl.Int64, "left": pl.Int64, "right": pl.Int64, "label": pl.String}


def table(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row")


def labels(min_size=0):
    pair = st.lists(st.sampled_from(IDS[:6]), min_size=2, max_size=2, unique=True)
    label = st.sampled_from(["left", "right", "left", "right", "tie", None])
    row = st.builds(lambda w, pair, y: (w, *pair, y), st.sampled_from(IDS[3:]), pair, label)
    return st.lists(row, min_size=min_size, max_size=30).map(table)


def sample(seed):
    return cf.simulate.preferences(400, 12, 12, ties=0.2, careless=0.2, seed=seed)[:2]
