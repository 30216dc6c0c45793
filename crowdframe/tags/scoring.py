"""Scoring sets of tags against gold."""

import numpy as np
import polars as pl

from crowdframe._messages import listing, warn
from crowdframe.tables.ids import comparable, dense_codes, positions
from crowdframe.tables.results import count_columns, float_columns, ratio
from crowdframe.tags.encoding import sets_by_example


def score(result: pl.DataFrame, gold: pl.DataFrame) -> pl.DataFrame:
    examples, chosen = sets_by_example(result, "result")
    gold_examples, true = sets_by_example(gold, "gold")
    rows = positions(gold_examples, examples)
    is_scored = np.zeros(len(examples) + 1, bool)  # The last is for gold without a result.
    is_scored[rows[rows >= 0]] = True

    codes, names = dense_codes(pl.concat(comparable(chosen.names, true.names)))
    if min(len(chosen.names), len(true.names)) > 1 and len(names) == len(codes):
        warn(
            f"result and gold share no tag: one has {listing(chosen.names, 3)} and the other "
            f"{listing(true.names, 3)}. Check that both spell the tags alike."
        )
    n_tags = max(len(names), 1)
    chosen_codes, true_codes = np.split(codes, [len(chosen.names)])
    given = (chosen.owners * n_tags + chosen_codes[chosen.tags])[is_scored[chosen.owners]]
    wanted = (rows[true.owners] * n_tags + true_codes[true.tags])[is_scored[rows[true.owners]]]
    cells, counts = np.unique(np.concatenate([given, wanted]), return_counts=True)

    right = np.bincount(cells[counts > 1] % n_tags, minlength=n_tags)
    either = np.bincount(cells % n_tags, counts, n_tags)
    per_tag = 2 * right[either > 0] / either[either > 0]
    n_scored, n_wrong = is_scored.sum(), len(np.unique(cells[counts == 1] // n_tags))
    return pl.DataFrame(
        count_columns(n_scored=n_scored, n_missing=len(rows) - n_scored)
        + float_columns(
            precision=ratio(right.sum(), len(given)),
            recall=ratio(right.sum(), len(wanted)),
            f1=ratio(2 * right.sum(), either.sum()),
            macro_f1=ratio(per_tag.sum(), len(per_tag)),
            exact=ratio(n_scored - n_wrong, n_scored),
        )
    )
