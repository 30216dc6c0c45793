"""Tables of spans for the shared battery and for this package's tests."""

import polars as pl
from hypothesis import strategies as st

import crowdframe as cf
from tests.strategies import IDS

SCHEMA = dict.fromkeys(["worker", "example", "start", "end"], pl.Int64) | {"label": pl.String}


def table(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row")


def labels():
    """Draw from few values, so that duplicates, overlaps and ties are common."""
    span = st.builds(
        lambda start, length, label: (start, start + length, label),
        st.integers(0, 4),
        st.integers(1, 3),
        st.sampled_from("ab"),
    )
    ids = st.tuples(st.sampled_from(IDS[2:6]), st.sampled_from(IDS[2:5]))
    row = st.builds(tuple.__add__, ids, st.one_of(span, span, span, st.just((None,) * 3)))
    return st.lists(row, max_size=30).map(table)


def sample(seed):
    return cf.simulate.spans(40, 12, nested=0.2, careless=0.2, seed=seed)[:2]
