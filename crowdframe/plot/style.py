"""What all charts share: the Altair import, the style, and escaping of users' text."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import polars as pl

from crowdframe._checks import import_extra
from crowdframe._messages import listing, printable
from crowdframe._typing import Table
from crowdframe.errors import InputError
from crowdframe.tables.frames import column_names, to_frame

Chart: TypeAlias = Any
"""An Altair chart."""

WIDTH, HEIGHT = 420, 220
BLUE, ORANGE, GREY, INK, MUTED = "#2563a8", "#c8541a", "#9aa3ad", "#1d2733", "#5a6573"
PALETTE = [BLUE, GREY, "#2e8b6a", ORANGE, "#8a5bb0", "#b08a12"]
ZERO_WIDTH_SPACE = "\u200b"
"""Put after each ``<``. Altair writes data unescaped into a script, which a tag could end."""
_MAX_NAME_LENGTH = 120


def altair() -> Any:
    """Import Altair, or say how to install it."""
    return import_extra("altair", "plot", "Drawing a chart")


def titled(chart: Chart, title: str, subtitle: str = "", height: float = HEIGHT) -> Chart:
    """Give a chart its title and size. A chart with a config could not be combined."""
    heading = altair().Title(
        title,
        subtitle=subtitle.splitlines(),
        anchor="start",
        color=INK,
        fontSize=14,
        subtitleColor=MUTED,
        subtitleFontSize=12,
        offset=12,
    )
    return chart.properties(title=heading, width=WIDTH, height=height)


def axis(title: str | None, **options: Any) -> Any:
    """An axis with light lines."""
    look = {
        "domain": False,
        "ticks": False,
        "gridColor": "#e6e9ed",
        "labelColor": MUTED,
        "labelFlush": False,
        "labelFontSize": 12,
        "labelPadding": 6,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    }
    return altair().Axis(title=title, **look | options)


def share_axis(title: str, **options: Any) -> Any:
    """An axis of percentages."""
    return axis(title, **{"format": "~%", "tickCount": 5} | options)


def count_axis(title: str, highest: int) -> Any:
    """An axis of whole numbers."""
    return axis(title, format="~s" if highest >= 10_000 else ",d", tickCount=min(int(highest), 4))


def name_axis(title: str | None, **options: Any) -> Any:
    """An axis for ``axis_keys``."""
    look = {"labelExpr": "slice(datum.value, 4)", "labelLimit": 130, "labelColor": INK}
    return axis(title, **look | options)


def legend(**options: Any) -> Any:
    """A legend under the chart, without a title."""
    return altair().Legend(
        title=None, orient="bottom", labelFontSize=12, labelColor=INK, offset=10, **options
    )


def safe_text(value: object) -> str:
    """Write an id or a label so that it can be drawn."""
    return printable(str(value)[:_MAX_NAME_LENGTH]).replace("<", "<" + ZERO_WIDTH_SPACE)


def safe_names(values: Iterable[object]) -> pl.Series:
    """Write a column of ids or labels so that they can be drawn."""
    return pl.Series([safe_text(value) for value in values], dtype=pl.String)


def axis_keys(values: Iterable[object]) -> pl.Series:
    """Prefix names with numbers, so that an axis keeps their order and never merges two."""
    return pl.Series(
        [f"{i:03} {name}" for i, name in enumerate(safe_names(values))], dtype=pl.String
    )


def read_columns(
    table: Table, ids: Sequence[str], numbers: Sequence[str], maker: str
) -> pl.DataFrame:
    """Take the columns ``ids`` and ``numbers`` from a table that ``maker`` returns."""
    what = "The chart's data"
    present = column_names(table, what)
    if missing := [name for name in (*ids, *numbers) if name not in present]:
        raise InputError(
            f"{what} has no column {listing(missing)}; it has {listing(present, 40)}. "
            f"Pass what {maker} returns."
        )
    values = to_frame(table, what, numbers)
    for column in values:
        if not column.dtype.is_numeric() and column.null_count() < len(column):
            raise InputError(f"The column {column.name!r} must hold numbers, not {column.dtype}.")
    keys = to_frame(table, what, ids)
    for column in keys:  # A table made with by= lists each id once per group.
        if len(twice := column.filter(column.is_duplicated())):
            raise InputError(
                f"The {column.name} {twice[0]!r} has several rows. Filter the table to one group."
            )
    return pl.DataFrame([*keys, *values.cast(pl.Float64).fill_nan(None)])
