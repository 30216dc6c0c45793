"""The chart of a leaderboard."""

from crowdframe._checks import check_number, checks_options
from crowdframe._typing import Table
from crowdframe.inference import Inference
from crowdframe.plot import style
from crowdframe.plot.style import Chart, altair

_NUMBERS = ("score", "low", "high", "rank")


@checks_options
def leaderboard(result: Table | Inference, *, top: int = 30) -> Chart:
    """Draw the items' scores with their intervals, the best first.

    Parameters
    ----------
    result : Table or Inference
        The result of ``cf.preferences.aggregate`` or ``infer``, for one group.
    top : int, default 30
        The most items to draw, up to 500.

    Returns
    -------
    altair.LayerChart
        One dot and one line per item.

    Examples
    --------
    >>> import crowdframe as cf
    >>> board = cf.preferences.aggregate(cf.simulate.preferences().labels)
    >>> leaderboard(board, top=3).data["rank"].to_list()
    [1.0, 2.0, 3.0]
    """
    alt = altair()
    check_number("top", top, 1, 500, whole=True)
    table = result.consensus if isinstance(result, Inference) else result
    frame = style.read_columns(table, ["item"], _NUMBERS, "cf.preferences.aggregate")
    frame = frame.drop_nulls(["score", "rank"])
    data = frame.sort("rank", maintain_order=True).head(top)
    noun = "item " if data["item"].dtype.is_integer() else ""  # "1. 4" would read as a decimal.
    names = (f"{rank:.0f}. {noun}{item}" for rank, item in data.select("rank", "item").rows())
    data = data.with_columns(item=style.safe_names(data["item"]), key=style.axis_keys(names))

    base = alt.Chart(data).encode(
        y=alt.Y("key:N", axis=style.name_axis(None, grid=True, labelLimit=220)),
        tooltip=["item:N", *(alt.Tooltip(f"{name}:Q", format=".3~f") for name in _NUMBERS)],
    )
    scale, axis = alt.Scale(zero=False, padding=10), style.axis("Score", tickCount=6)
    lines = base.mark_rule(color=style.BLUE, strokeWidth=2, opacity=0.5)
    dots = base.mark_circle(color=style.BLUE, size=70, opacity=1)
    chart = lines.encode(alt.X("low:Q", scale=scale, axis=axis), x2="high:Q")
    chart += dots.encode(alt.X("score:Q", scale=scale, axis=axis))
    note = "Higher is better. The lines are the scores' intervals."
    if data.height < frame.height:
        note += f"\nThe best {data.height} of {frame.height:,} items."
    return style.titled(chart, "Leaderboard", note, 20 * max(data.height, 3))
