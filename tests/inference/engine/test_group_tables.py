import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdframe as cf

CROWD = cf.simulate.crowd(60, 6, per_example=3)
LABELS = CROWD.labels.with_columns(part=pl.col("example") % 2)
GOLD = CROWD.gold.head(10).with_columns(part=pl.col("example") % 2)
HISTORY = cf.confusion(LABELS, CROWD.gold, by="part")


@pytest.mark.parametrize(
    ("name", "table", "by"),
    [
        ("gold", GOLD.with_columns(pl.col("example") + 100), None),
        ("gold", GOLD.with_columns(pl.col("example") + 100).drop("part"), "part"),
        ("gold", GOLD.with_columns(part=1 - pl.col("part")), "part"),
        ("gold", GOLD.with_columns(part=7), "part"),
        ("history", HISTORY.with_columns(pl.col("worker") + 100), None),
        ("history", HISTORY.with_columns(pl.col("worker") + 100), "part"),
        ("history", HISTORY.with_columns(part=7), "part"),
    ],
)
def test_an_unmatched_table_is_an_error_unless_it_is_allowed(name, table, by):
    with pytest.raises(cf.InputError, match="share no"):
        cf.aggregate(LABELS, by=by, **{name: table})
    with pytest.warns(cf.CrowdWarning, match=f"{name} has none of the") as caught:
        result = cf.aggregate(LABELS, by=by, allow_unmatched=True, **{name: table})
    assert len(caught) == 1
    assert_frame_equal(result, cf.aggregate(LABELS, by=by))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("by", [None, "part"])
def test_tables_that_match_in_part_are_used(by):
    options = {"gold": GOLD.head(1), "history": HISTORY.filter(worker=0, part=0), "by": by}
    assert_frame_equal(
        cf.aggregate(LABELS, allow_unmatched=True, **options), cf.aggregate(LABELS, **options)
    )
