import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from crowdframe.tables.encoding import encode
from crowdframe.tables.group_encoding import encode_groups
from crowdframe.tables.groups import Groups
from tests.strategies import labels_tables


@given(labels_tables(min_size=1), st.data())
def test_it_equals_encoding_each_group_alone(labels, data):
    keys = st.lists(
        st.sampled_from(["x", "y", None]), min_size=labels.height, max_size=labels.height
    )
    frame = labels.with_columns(q=pl.Series(data.draw(keys), dtype=pl.String))
    groups, codes = Groups.coded(frame, ["q"])
    crowds = encode_groups(frame, codes, groups.keys.height)
    for found, part in zip(crowds, groups.split(frame), strict=True):
        expected = encode(part)
        for name in ("offsets", "workers", "labels", "all_gold"):
            np.testing.assert_array_equal(
                getattr(found, name), getattr(expected, name), strict=True
            )
        for name in ("example_ids", "worker_ids"):
            ours, theirs = getattr(found, name), getattr(expected, name)
            assert ours.all.equals(theirs.all, check_dtypes=True, check_names=True)
            assert ours.coded.equals(theirs.coded)
        assert found.classes.equals(expected.classes, check_dtypes=True, check_names=True)
