import numpy as np
import polars as pl
import pytest

import crowdframe as cf
from crowdframe.tables.order import is_ordered, scale_of

WORDS = ["low", "mid", "high"]


@pytest.mark.parametrize(
    ("order", "classes", "places", "values", "n_points"),
    [
        (WORDS, pl.Series(["high", "low"]), [2, 0], [2, 0], 3),
        (np.array(WORDS), pl.Series(["high", "low"], dtype=pl.Categorical), [2, 0], [2, 0], 3),
        (True, pl.Series(["low", "high"], dtype=pl.Enum(WORDS)), [0, 2], [0, 2], 3),
        (True, pl.Series([-5, 1, 10]), [0, 1, 2], [-5, 1, 10], 3),
        (True, pl.Series(["0.5", "10", "2"]), [0, 2, 1], [0.5, 10, 2], 3),
        (range(5, 0, -1), pl.Series(["1", "4"]), [4, 1], [1, 4], 5),
        (True, pl.Series([False, True]), [0, 1], [0, 1], 2),
        (True, pl.Series([], dtype=pl.String), [], [], 0),
    ],
)
def test_classes_get_places_and_values(order, classes, places, values, n_points):
    scale = scale_of(order, classes)
    assert is_ordered(order)
    assert (scale.places.tolist(), scale.values.tolist()) == (places, values)
    assert len(scale.points) == n_points


def test_none_and_false_ask_for_no_scale():
    assert not is_ordered(None)
    assert not is_ordered(False)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (True, "order=True needs the order of the classes 'low', 'mid', 'high'"),
        (["low", "high"], "lacks the class 'mid'"),
        (["low", "low"], "each class once"),
        (["low", None], "each class once"),
        ("low", "must list"),
        (set(WORDS), "must list"),
        (1, "must list"),
    ],
)
def test_a_bad_order_is_named(order, message):
    with pytest.raises(cf.InputError, match=message):
        scale_of(order, pl.Series(WORDS))
