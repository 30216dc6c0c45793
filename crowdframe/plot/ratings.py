"""The chart of the workers who gave ratings."""

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._typing import Array, Table
from crowdframe.inference import Inference
from crowdframe.plot import style
from crowdframe.plot.style import Chart, altair

_MAX_DRAWN, _MAX_NAMED, _MAX_NAME_LENGTH = 300, 12, 16
_HEIGHT, _LINE_HEIGHT, _LETTER_WIDTH = 260, 13, 6.5


@checks_options
def raters(workers: Table | Inference) -> Chart:
    """Draw each worker's bias against their spread.

    Up to 12 workers are named, starting with the most unusual, where their names have room. Of more
    than 300 workers, the most unusual and the most active are drawn.

    Parameters
    ----------
    workers : Table or Inference
        The result of ``cf.ratings.infer`` or its ``workers``, for one group.

    Returns
    -------
    altair.LayerChart
        One dot per worker, which grows with their number of responses.

    Examples
    --------
    >>> import crowdframe as cf
    >>> fit = cf.ratings.infer(cf.simulate.ratings(100, 8).labels)
    >>> cf.plot.raters(fit.workers).data.height
    8
    """
    alt = altair()
    workers = workers.workers if isinstance(workers, Inference) else workers
    numbers = ["n_labels", "bias", "spread"]
    frame = style.read_columns(workers, ["worker"], numbers, "cf.ratings.infer(labels).workers")
    judged = (
        frame.drop_nulls().sort(pl.col("bias") ** 2 + pl.col("spread") ** 2, "worker").reverse()
    )
    busiest = judged[_MAX_NAMED:].sort("n_labels", "worker", descending=[True, False])
    drawn = pl.concat([judged.head(_MAX_NAMED), busiest]).head(_MAX_DRAWN)
    bias, spread = drawn["bias"].to_numpy(), drawn["spread"].to_numpy()
    widest, highest = 1.15 * np.abs(bias).max(initial=0) or 1, 1.15 * spread.max(initial=0) or 1
    names = style.safe_names(drawn["worker"])
    short = [x if len(x) <= _MAX_NAME_LENGTH else x[: _MAX_NAME_LENGTH - 1] + "…" for x in names]
    shown = _with_room(short, bias / widest * style.WIDTH / 2, spread / highest * _HEIGHT)
    data = drawn.with_columns(worker=names, name=pl.Series(shown, dtype=pl.String))

    notes = ["In the unit of the ratings. Larger dots have more responses."]
    if drawn.height < judged.height:
        notes.append(f"{drawn.height} of {judged.height:,} are drawn: the most unusual and active.")
    if judged.height < frame.height:
        notes.append(f"{frame.height - judged.height:,} more have no estimate.")
    x = alt.X(
        "bias:Q",
        scale=alt.Scale(domain=[-widest, widest], nice=False),
        axis=style.axis("Bias, from rating too low to too high", tickCount=6),
    )
    y = alt.Y(
        "spread:Q",
        scale=alt.Scale(domain=[0, highest], nice=False),
        axis=style.axis("Spread (lower is more precise)", tickCount=5),
    )
    values = [alt.Tooltip(f"{name}:Q", format=",.3~f") for name in numbers]
    base = alt.Chart(data)
    unbiased = base.transform_aggregate(n="count()").mark_rule(color=style.GREY)
    dots = base.mark_circle(color=style.BLUE, opacity=0.65).encode(
        x,
        y,
        alt.Size("n_labels:Q", scale=alt.Scale(range=[12, 110]), legend=None),
        tooltip=["worker:N", *values],
    )
    labels = base.mark_text(dy=-12, fontSize=11, color=style.INK).encode(x, y, text="name:N")
    chart = unbiased.encode(x=alt.datum(0)) + dots + labels
    return style.titled(chart, "Bias and spread of each worker", "\n".join(notes), _HEIGHT)


def _with_room(names: list[str], x: Array, y: Array) -> list[str]:
    """Keep the first names that cover no other name or dot, by their places in pixels."""
    widths = _LETTER_WIDTH * np.array([len(name) for name in names])
    is_named = np.zeros(len(names), bool)
    for i in range(min(len(names), _MAX_NAMED)):
        apart, above = np.abs(x - x[i]), y - y[i]
        on_name = is_named & (apart < (widths + widths[i]) / 2) & (np.abs(above) < _LINE_HEIGHT)
        on_dot = (apart < widths[i] / 2) & (above > 4) & (above < 1.5 * _LINE_HEIGHT)
        is_named[i] = not (on_name | on_dot).any()
    return [name if named else "" for name, named in zip(names, is_named, strict=True)]
