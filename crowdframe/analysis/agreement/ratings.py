"""Agreement on ratings."""

import polars as pl

from crowdframe._checks import check_choice, check_number
from crowdframe.analysis.agreement.alpha import ordered_alpha
from crowdframe.analysis.agreement.estimate import estimate_columns
from crowdframe.analysis.agreement.icc import intraclass_correlations
from crowdframe.analysis.agreement.responses import Responses, coded_numbers
from crowdframe.tables.results import count_columns


def rating_agreement(labels: pl.DataFrame, level: str = "interval", seed: int = 0) -> pl.DataFrame:
    """Measure a checked table of ratings; ``level`` is "ordinal", "interval" or "ratio".

    The row has ``alpha``, ``icc1``, ``icc2``, ``icc3``, ``icc1k``, ``icc2k`` and ``icc3k``, each
    followed by its ``_low`` and ``_high``, and then ``n_examples``.
    """
    check_choice("level", level, ("ordinal", "interval", "ratio"))
    check_number("seed", seed, whole=True)
    codes, numbers = coded_numbers(labels["label"])
    responses = Responses.of(pl.DataFrame([labels["worker"], labels["example"], codes]), numbers)
    values = responses.crowd.classes.to_numpy()
    return pl.DataFrame(
        estimate_columns(
            alpha=ordered_alpha(responses, values, level, seed),
            **intraclass_correlations(responses, values),
        )
        + count_columns(n_examples=responses.pairable.sum())
    )
