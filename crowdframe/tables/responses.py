"""Looking over a labels table, and tidying it."""

import polars as pl

from crowdframe._checks import check_choice, checks_options
from crowdframe._typing import By, Table
from crowdframe.tables.groups import by_columns
from crowdframe.tables.schemas import as_labels, labels_table


@checks_options
def drop_repeats(labels: Table, *, keep: str = "last", by: By = None) -> pl.DataFrame:
    """Keep one row for each worker and example, in the order they came.

    ``keep`` is "first" or "last", by row order. A null label never displaces a response. Rows that
    differ in the ``by`` columns, such as a question, are no repeats.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": "ann", "example": 7, "label": ["cat", "dog", None]})
    >>> drop_repeats(labels).rows()
    [('ann', 7, 'dog')]
    """
    check_choice("keep", keep, ("first", "last"))
    frame = as_labels(labels)
    pair = [*map(pl.selectors.by_name, by_columns(by, frame)), pl.col("worker"), pl.col("example")]
    answered = pl.col("label").is_not_null()
    kind = pl.struct(*pair, answered)
    chosen = kind.is_first_distinct() if keep == "first" else kind.is_last_distinct()
    return frame.filter(chosen).filter(answered | pl.struct(pair).is_unique())


@checks_options
def summarize(labels: Table) -> pl.DataFrame:
    """Describe a labels table in one row.

    ``n_labels`` counts responses, ``n_blank`` the rows with a null label, ``n_repeats`` the
    responses to an example that their worker had answered already, and ``n_unlabelled`` the
    examples with no response. The figures per example and per worker are over those with one.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann", "bob", "bob"], "example": 7, "label": [1, 0, 0]})
    >>> summarize(labels).select("n_labels", "n_workers", "n_classes", "n_repeats").row(0)
    (3, 2, 2, 1)
    """
    frame = labels_table(labels)
    responses = frame.drop_nulls("label")
    counts = {
        "n_labels": responses.height,
        "n_examples": frame["example"].n_unique(),
        "n_workers": frame["worker"].n_unique(),
        "n_classes": responses["label"].n_unique(),
        "n_blank": frame.height - responses.height,
        "n_repeats": responses.height - responses.n_unique(["worker", "example"]),
        "n_unlabelled": frame["example"].n_unique() - responses["example"].n_unique(),
    }
    columns = [pl.Series(name, [count], pl.Int64) for name, count in counts.items()]
    for role in ("example", "worker"):
        sizes = responses.group_by(role).len()["len"]
        columns += [
            pl.Series(f"labels_per_{role}", [sizes.mean()], pl.Float64),
            pl.Series(f"min_labels_per_{role}", [sizes.min()], pl.Int64),
            pl.Series(f"max_labels_per_{role}", [sizes.max()], pl.Int64),
        ]
    return pl.DataFrame(columns)
