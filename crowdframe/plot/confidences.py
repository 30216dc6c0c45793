"""Charts of how sure a consensus is, and whether it has reason to be."""

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._typing import Table
from crowdframe.analysis.grouped import per_group
from crowdframe.analysis.scoring.evaluation import Scored
from crowdframe.analysis.scoring.metrics import confidence_bins, expected_calibration_error
from crowdframe.analysis.workers.quality import score_interval
from crowdframe.plot import style
from crowdframe.plot.style import Chart, altair
from crowdframe.tables.schemas import numbers_column

_N_BARS = 20


@checks_options
def confidence(consensus: Table) -> Chart:
    """Draw how many examples have each confidence.

    Examples
    --------
    >>> import crowdframe as cf
    >>> cf.plot.confidence(cf.aggregate(cf.simulate.crowd(100).labels)).data["examples"].sum()
    100
    """
    alt = altair()
    values = _confidences(consensus)
    sizes = np.bincount(np.minimum((values * _N_BARS).astype(int), _N_BARS - 1), minlength=_N_BARS)
    bars = np.flatnonzero(sizes)
    data = pl.DataFrame(
        {"from": bars / _N_BARS, "to": (bars + 1) / _N_BARS, "examples": sizes[bars]}
    )
    start = min(np.floor(values.min(initial=1) * 10) / 10, 0.5)
    chart = (
        alt.Chart(data)
        .mark_bar(color=style.BLUE, binSpacing=2)
        .encode(
            x=alt.X(
                "from:Q",
                bin="binned",
                scale=alt.Scale(domain=[start, 1]),
                axis=style.share_axis("Confidence in the label"),
            ),
            x2="to:Q",
            y=alt.Y("examples:Q", axis=style.count_axis("Examples", sizes.max())),
            tooltip=["from:Q", "to:Q", alt.Tooltip("examples:Q", format=",")],
        )
    )
    note = f"The mean confidence is {values.mean():.1%}." if len(values) else ""
    return style.finished(chart, "How sure the consensus is", note)


@checks_options
def reliability(consensus: Table, gold: Table) -> Chart:
    """Draw how often labels of each confidence match gold, in the ten bins of the ECE.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(100)
    >>> cf.plot.reliability(cf.aggregate(crowd.labels), crowd.gold).title.text
    'Is the confidence deserved?'
    """
    alt = altair()
    _confidences(consensus)
    scored = per_group(_scored_confidences, None, {"consensus": consensus, "gold": gold})
    stated, right = (column.to_numpy() for column in scored)
    bins = np.unique(confidence_bins(stated), return_inverse=True)[1]
    sizes = np.bincount(bins)
    means, accuracy = np.bincount(bins, stated) / sizes, np.bincount(bins, right) / sizes
    low, high = score_interval(accuracy, sizes)
    data = pl.DataFrame(
        {"confidence": means, "accuracy": accuracy, "low": low, "high": high, "examples": sizes}
    )

    start = min(np.floor(means.min(initial=1) * 10) / 10, 0.5)
    across = alt.X(
        "confidence:Q",
        scale=alt.Scale(domain=[start, 1], nice=False),
        axis=style.share_axis("Confidence in the label"),
    )
    up = {"scale": alt.Scale(domain=[0, 1]), "axis": style.share_axis("Right on gold")}
    figures = [alt.Tooltip(f"{name}:Q", format=".1%") for name in ("confidence", "accuracy")]
    base = alt.Chart(data).encode(across, tooltip=[*figures, "examples:Q"])
    ideal = alt.Chart(pl.DataFrame({"confidence": [start, 1.0], "accuracy": [start, 1.0]}))
    chart = alt.layer(
        ideal.mark_line(color=style.GREY, strokeDash=[4, 4], strokeWidth=1.5).encode(
            across, alt.Y("accuracy:Q", **up)
        ),
        base.mark_rule(color=style.BLUE, strokeWidth=2, opacity=0.5).encode(
            alt.Y("low:Q", **up), y2="high:Q"
        ),
        base.mark_circle(color=style.BLUE, size=70, opacity=1).encode(alt.Y("accuracy:Q", **up)),
    )
    note = "Dots under the dashed line are too sure."
    if len(stated):
        note += f" ECE: {expected_calibration_error(stated, right):.3f}."
    return style.finished(chart, "Is the confidence deserved?", note)


def _confidences(consensus: Table) -> np.ndarray:
    frame = style.read(consensus, [], ["confidence"], "cf.aggregate")
    return numbers_column(frame["confidence"].drop_nulls(), "consensus", 1 + 1e-6).to_numpy()


def _scored_confidences(consensus: pl.DataFrame, gold: pl.DataFrame) -> pl.DataFrame:
    scored = Scored.of(consensus.drop_nans("confidence").drop_nulls("confidence"), gold)
    stated = np.empty(0) if scored.confidence is None else scored.confidence
    return pl.DataFrame({"confidence": stated, "right": scored.right})
