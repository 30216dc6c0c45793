"""A chart of the methods' ranking over many data sets."""

import polars as pl

from crowdframe._checks import checks_options
from crowdframe._typing import Table
from crowdframe.plot import style
from crowdframe.plot.style import Chart, altair

_GROUPS = ["best, or not clearly worse", "worse than the best (p < 0.05)", "fewer data sets"]


@checks_options
def ranking(ranks: Table, *, score: str = "score") -> Chart:
    """Draw each method's mean over data sets with its interval, and whether it trails the best.

    Parameters
    ----------
    ranks : Table
        The result of ``cf.rank_methods``.
    score : str, default "score"
        The score's name, for the axis.

    Returns
    -------
    altair.LayerChart
        One line per method, in the order of the table.

    Examples
    --------
    >>> import crowdframe as cf
    >>> results = pl.DataFrame({"dataset": [1, 1, 2, 2], "method": ["a", "b"] * 2})
    >>> results = results.with_columns(accuracy=pl.Series([0.6, 0.7, 0.8, 0.9]))
    >>> ranking(cf.rank_methods(results), score="accuracy").data["method"].to_list()
    ['b', 'a']
    """
    alt = altair()
    numbers = ["mean", "low", "high", "mean_rank", "wins", "p_value", "n_datasets"]
    frame = style.read_columns(ranks, ["method"], numbers, "cf.rank_methods").drop_nulls("mean")
    fewer = pl.when(pl.col("n_datasets") < pl.max("n_datasets")).then(pl.lit(_GROUPS[2]))
    group = (
        fewer.when(pl.col("p_value") < 0.05).then(pl.lit(_GROUPS[1])).otherwise(pl.lit(_GROUPS[0]))
    )
    data = frame.with_columns(
        method=style.safe_names(frame["method"]), key=style.axis_keys(frame["method"]), group=group
    )
    shown = [
        (g, c)
        for g, c in zip(_GROUPS, (style.BLUE, style.ORANGE, style.GREY), strict=True)
        if g in data["group"]
    ]
    colours = alt.Scale(domain=[g for g, _ in shown], range=[c for _, c in shown])
    name = style.safe_text(score).replace("_", " ")
    base = alt.Chart(data).encode(
        y=alt.Y("key:N", axis=style.name_axis(None, grid=True)),
        color=alt.Color("group:N", scale=colours, legend=style.legend(labelLimit=200)),
        tooltip=["method:N", *(alt.Tooltip(f"{column}:Q", format=".4~g") for column in numbers)],
    )
    x = {
        "scale": alt.Scale(zero=False, padding=10),
        "axis": style.axis(f"mean {name}", tickCount=5),
    }
    chart = base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", **x), x2="high:Q")
    chart += base.mark_circle(size=70, opacity=1).encode(x=alt.X("mean:Q", **x))
    note = "Lines are 95% intervals over data sets.\n"
    note += "The test is paired, so it can separate methods whose lines overlap."
    return style.titled(chart, f"Methods by {name}", note, 20 * max(data.height, 3))
