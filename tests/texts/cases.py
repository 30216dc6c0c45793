"""Inputs for the battery in tests/kinds."""

import polars as pl
from hypothesis import strategies as st

import crowdframe as cf
from tests.strategies import IDS

SCHEMA = {"worker": pl.Int64, "example": pl.Int64, "label": pl.String}
PIECES = [
    "a",
    "A",
    "b",
    "c",
    "x",
    "it's",
    " ",
    " ",
    " ",
    ", ",
    ".",
    "\n",
    "猫",
    "犬",
    "。",
    "é",
    "😀",
]


def texts():
    return st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


def labels():
    row = st.tuples(st.sampled_from(IDS[2:]), st.sampled_from(IDS[3:6]), texts() | st.none())
    return st.lists(row, max_size=20).map(lambda rows: pl.DataFrame(rows, SCHEMA, orient="row"))


def sample(seed):
    return cf.simulate.texts(60, 12, careless=0.2, seed=seed)[:2]
