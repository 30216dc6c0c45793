"""``order=``: where classes lie on a scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl

from crowdframe._messages import listing
from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.tables.ids import as_ids, positions

Order: TypeAlias = Sequence[object] | bool | None
"""The classes from lowest to highest, or True for the order of numbers or of an Enum."""


@dataclass(frozen=True)
class Scale:
    """Classes on a line. A list or an Enum may have points that no class uses."""

    places: Array
    """The point of each class, counting from 0 for the lowest."""
    points: Array
    """The number that names each point or, if any is not a number, its place."""

    @property
    def values(self) -> Array:
        """The position of each class, for distances: 1, 2 and 10 are not evenly spaced."""
        return self.points[self.places]


def is_ordered(order: Order) -> bool:
    """Check the option, and say whether it asks for a scale. None and False do not."""
    if order is None or isinstance(order, bool):
        return bool(order)
    _listed(order)
    return True


def scale_of(order: Order, classes: pl.Series, what: str = "order=True") -> Scale:
    """Place the distinct ``classes``. Without a list, they must be numbers or an Enum.

    Numbers may be written as text. One or two classes need no order, as both ways round give the
    same distances. ``what`` names the option that needs the order, for the message.

    >>> scale_of(["low", "mid", "high"], pl.Series(["high", "low"])).places.tolist()
    [2, 0]
    >>> scale = scale_of(True, pl.Series(["1", "10", "2"]))
    >>> scale.places.tolist(), scale.values.tolist()
    ([0, 2, 1], [1.0, 10.0, 2.0])
    """
    if order is not None and not isinstance(order, bool):
        listed = _listed(order)
        places = _places_in(listed, classes)
        if (places < 0).any():
            lacking = listing(classes.filter(places < 0))
            raise InputError(f"order lacks the class {lacking}. Add it.")
        return Scale(places, _points(listed))
    if isinstance(classes.dtype, pl.Enum):
        places = classes.to_physical().to_numpy().astype(np.int64)
        return Scale(places, _points(classes.dtype.categories))
    if as_numbers(classes) is None and len(classes) > 2:
        raise InputError(
            f"{what} needs the order of the classes {listing(classes)}. Pass it as "
            "order=[lowest, ..., highest], or cast the labels to a pl.Enum."
        )
    points, places = np.unique(_points(classes), return_inverse=True)
    return Scale(places, points)


def as_numbers(classes: pl.Series) -> Array | None:
    """Read classes as floats, or give None unless all are finite numbers."""
    numbers = _floats(classes)
    return numbers if np.isfinite(numbers).all() else None


def _places_in(listed: pl.Series, classes: pl.Series) -> Array:
    if not (listed.dtype.is_float() or classes.dtype.is_float()):
        return positions(classes, listed)
    place_of = {number: place for place, number in enumerate(_floats(listed))}
    return np.array([place_of.get(number, -1) for number in _floats(classes)], np.int64)


def _floats(names: pl.Series) -> Array:
    plain = names if names.dtype.is_numeric() else names.cast(pl.String)
    return plain.cast(pl.Float64, strict=False).to_numpy()


def _points(names: pl.Series) -> Array:
    numbers = as_numbers(names)
    return np.arange(len(names), dtype=np.float64) if numbers is None else numbers


def _listed(order: Sequence[object]) -> pl.Series:
    if isinstance(order, str | bytes | set | frozenset | dict) or not hasattr(order, "__len__"):
        raise InputError(
            f"order must list the classes from lowest to highest, or be True, not {order!r}."
        )
    names = [name.item() if isinstance(name, np.generic) else name for name in order]
    listed = pl.Series("order", names, strict=False)
    listed = listed.fill_nan(None) if listed.dtype.is_float() else as_ids(listed, "the call")
    if listed.has_nulls() or len(set(listed)) < len(listed):
        raise InputError(f"order must name each class once, not {listing(listed)}.")
    return listed
