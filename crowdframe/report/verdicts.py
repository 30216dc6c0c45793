"""The verdicts on workers that the reports share, and their order in a table."""

from collections.abc import Mapping

import polars as pl

SPAM, CONTRARY, COPIES, WEAK = "Likely spam", "Systematically wrong", "Shares mistakes", "Weak"
FINE, UNKNOWN, UNJUDGED = "No concern", "Too little to tell", "Cannot be judged"
RULE, BIASED, MISSES, ADDS = "Labelling rule", "Biased", "Misses tags", "Adds tags"
TONES = dict.fromkeys([SPAM, CONTRARY, COPIES], "act") | dict.fromkeys(
    [WEAK, BIASED, MISSES, ADDS], "watch"
)
"""The verdicts that are flags."""
LOWER_CORRELATION = 0.2
"""On a scale, a worker whose correlation is surely this far below the typical one is weak."""


def with_verdicts(workers: pl.DataFrame, rules: Mapping[str, pl.Expr], score: str) -> pl.DataFrame:
    """Give each worker the first ``verdict`` that applies, and sort them by it.

    Among flagged workers the busiest come first, and among the others the lowest ``score``.
    """
    verdict = pl.coalesce(pl.when(rule).then(pl.lit(name)) for name, rule in rules.items())
    table = workers.with_columns(verdict=verdict.cast(pl.Enum(list(rules))))
    flagged = pl.col("verdict").is_in([name for name in rules if name in TONES])
    within = pl.when(flagged).then(-pl.col("n_labels")).otherwise(score)
    return table.sort("verdict", within, maintain_order=True)


def typical(workers: pl.DataFrame, score: str) -> float | None:
    """The median of a score, with the workers weighted by their numbers of responses."""
    judged = workers.drop_nulls(score).sort(score)
    done = judged["n_labels"].to_numpy().cumsum()
    return judged[score][int(done.searchsorted(done[-1] / 2))] if len(done) else None
