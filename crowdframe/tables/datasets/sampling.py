"""Cutting and reordering data sets by example, with labels, gold and features in step."""

from collections.abc import Callable, Iterable
from typing import Any, overload

import numpy as np
import polars as pl

from crowdframe._checks import check_choice, check_number, checks_options
from crowdframe._messages import listing, warn
from crowdframe._typing import Array, By, Table
from crowdframe.errors import InputError
from crowdframe.tables.columns import LABELS_SYNONYMS, find_columns
from crowdframe.tables.dataset import Dataset, check_dataset
from crowdframe.tables.datasets.combining import combine, stacked_ids
from crowdframe.tables.frames import column_names, to_frame
from crowdframe.tables.groups import by_columns
from crowdframe.tables.ids import as_ids, dense_codes, positions, shared_positions, take
from crowdframe.tables.randomness import generator, random_order
from crowdframe.tables.schemas import as_labels, take_rows

__all__ = ["combine", "folds", "sample_labels", "select_examples", "shuffle", "split"]


@checks_options
def split(
    dataset: Dataset, *, test: float = 0.3, stratify: bool = False, seed: int = 0
) -> tuple[Dataset, Dataset]:
    """Cut a data set at random into ``(train, test)``; an example lies wholly on one side.

    ``test`` is a share of the examples or, as a whole number, a count. With ``stratify``, each
    class gives its share, to within one example. The class is gold's, or without a gold table the
    most frequent response.

    Examples
    --------
    >>> dataset = Dataset(pl.DataFrame({"worker": "ann", "example": range(10), "label": "cat"}))
    >>> split(dataset, test=0.3)
    (Dataset(labels: 7 rows), Dataset(labels: 3 rows))
    """
    examples = _Examples(dataset)
    n = len(examples.ids)
    if isinstance(test, int | np.integer):
        check_number("test, as a count of examples,", test, 1, max(n - 1, 1), whole=True)
        n_test = int(test)
    else:
        check_number("test, as a share of the examples,", test, 0, 1, open_low=True)
        if test == 1:
            raise InputError("test=1.0 leaves nothing to train on. Give a share below 1.")
        n_test = min(max(round(test * n), 1), n - 1)
    # Evenly spaced picks along an order that keeps each class together.
    places = examples.places(stratify, seed, "split")
    held_out = (places + 1) * n_test // max(n, 1) > places * n_test // max(n, 1)
    return examples.select(~held_out), examples.select(held_out)


@checks_options
def folds(
    dataset: Dataset, k: int, *, stratify: bool = False, seed: int = 0
) -> list[tuple[Dataset, Dataset]]:
    """List ``k`` pairs ``(train, test)``; each example is tested once. See ``split``.

    Examples
    --------
    >>> dataset = Dataset(pl.DataFrame({"worker": "ann", "example": range(10), "label": "cat"}))
    >>> [test.labels.height for train, test in folds(dataset, 3)]
    [4, 3, 3]
    """
    examples = _Examples(dataset)
    check_number("k", k, 2, whole=True)
    if k > len(examples.ids) > 0:
        raise InputError(f"{len(examples.ids):,} examples cannot fill {k:,} folds. Ask for fewer.")
    fold = examples.places(stratify, seed, "folds") % k
    return [(examples.select(fold != i), examples.select(fold == i)) for i in range(k)]


@checks_options
def shuffle(dataset: Dataset, *, seed: int = 0) -> Dataset:
    """Put the examples in one random order in all three tables.

    An example's responses stay together, in the order they came.

    Examples
    --------
    >>> dataset = Dataset(pl.DataFrame({"worker": "ann", "example": range(5), "label": "cat"}))
    >>> sorted(shuffle(dataset).labels["example"])
    [0, 1, 2, 3, 4]
    """
    examples = _Examples(dataset)
    places = examples.places(False, seed, "shuffle")
    return examples.rebuilt(lambda codes: np.argsort(places[codes], kind="stable"))


@checks_options
def select_examples(
    dataset: Dataset, examples: Iterable[Any] | Table, *, keep: bool = True
) -> Dataset:
    """Keep only the named examples or, with ``keep=False``, drop them.

    ``examples`` is a list of ids, or any table with the column ``example``.

    Examples
    --------
    >>> dataset = Dataset(pl.DataFrame({"worker": "ann", "example": range(4), "label": "cat"}))
    >>> select_examples(dataset, [1, 2], keep=False).labels["example"].to_list()
    [0, 3]
    """
    check_choice("keep", keep, (True, False))
    present = _Examples(dataset)
    wanted = dense_codes(_named_ids(examples))[1]
    rows = shared_positions(wanted, present.ids, "examples", "the data set")
    if len(absent := np.flatnonzero(rows < 0)) and len(present.ids):
        warn(f"The data set has no example {listing(take(wanted, absent), 5)}.")
    named = np.zeros(len(present.ids), bool)
    named[rows[rows >= 0]] = True
    return present.select(named == keep)


@overload
def sample_labels(
    labels: Dataset, n: int, *, how: str = ..., by: By = ..., seed: int = ...
) -> Dataset: ...
@overload
def sample_labels(
    labels: Table, n: int, *, how: str = ..., by: By = ..., seed: int = ...
) -> pl.DataFrame: ...
@checks_options
def sample_labels(
    labels: Table, n: int, *, how: str = "random", by: By = None, seed: int = 0
) -> pl.DataFrame | Dataset:
    """Keep at most ``n`` responses of each example: ``"random"`` ones, or the ``"first"``.

    Rows keep their order, and for one seed a smaller sample lies within a larger one. Rows with
    a null label go, unless the example has no other. With ``by``, each question keeps ``n``.
    Given a ``Dataset``, it returns one.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann", "bob", "cy"], "example": 7, "label": [None, 1, 0]})
    >>> sample_labels(labels, 1, how="first").rows()
    [('bob', 7, 1)]
    """
    if isinstance(labels, Dataset):
        fewer = sample_labels(labels.labels, n, how=how, by=by, seed=seed)
        return Dataset(fewer, labels.gold, labels.features)
    check_number("n", n, 1, whole=True)
    check_choice("how", how, ("random", "first"))
    rng = generator(seed, "sample")
    frame = as_labels(labels)
    groups = {f"by{i}": frame[name] for i, name in enumerate(by_columns(by, frame))}
    group = ["example", *groups]
    rows = frame.select("worker", "example", "label", **groups).with_row_index()
    if how == "random":
        rows = rows.sort(*group, "worker", "label")[rng.permutation(rows.height)]
    answered = pl.col("label").is_not_null()
    kept = rows.filter(
        ((answered & (answered.cum_sum() <= min(n, rows.height))) | ~answered.any()).over(group)
    )
    return frame[kept["index"].sort()]


class _Examples:
    """The examples of all of a data set's tables, and which of them each row is about."""

    def __init__(self, dataset: Dataset) -> None:
        check_dataset(dataset)
        self.tables = {name: table for name, table in vars(dataset).items() if table is not None}
        coded = {name: dense_codes(table["example"]) for name, table in self.tables.items()}
        for name, (_, ids) in list(coded.items())[1:]:
            shared_positions(ids, coded["labels"][1], name, "labels")
        self.ids = dense_codes(stacked_ids([ids for _, ids in coded.values()]))[1]
        self.codes = {name: positions(ids, self.ids)[rows] for name, (rows, ids) in coded.items()}

    def rebuilt(self, rows_for: Callable[[Array], Array]) -> Dataset:
        tables = self.tables.items()
        return Dataset(**{n: take_rows(table, rows_for(self.codes[n])) for n, table in tables})

    def select(self, chosen: Array) -> Dataset:
        return self.rebuilt(lambda codes: np.flatnonzero(chosen[codes]))

    def places(self, stratify: bool, seed: int, purpose: str) -> Array:
        """Give each example its place in a random order; stratified, a class stays together."""
        check_choice("stratify", stratify, (True, False))
        order = random_order(self.ids, seed, purpose)
        if stratify:
            order = order[np.argsort(self._classes()[order], kind="stable")]
        return np.argsort(order)

    def _classes(self) -> Array:
        name = "gold" if "gold" in self.tables else "labels"
        label = self.tables[name]["label"].cast(pl.String).rank("dense")
        votes = pl.DataFrame({"example": self.codes[name], "label": label}).drop_nulls()
        winners = votes.group_by("example", "label").len().sort("len", "label")
        winners = winners.unique("example", keep="last")
        classes = np.zeros(len(self.ids), np.int64)
        classes[winners["example"].to_numpy()] = winners["label"].to_numpy()
        return classes


def _named_ids(examples: Any) -> pl.Series:
    if isinstance(examples, pl.LazyFrame) or hasattr(examples, "columns"):
        names = column_names(examples, "examples")
        found = find_columns(names, {"example": LABELS_SYNONYMS["example"]}, "examples")
        ids = to_frame(examples, "examples", [found["example"]]).to_series()
    elif isinstance(examples, str | bytes) or not isinstance(examples, Iterable):
        raise InputError(f"examples must be a list of ids or a table, such as [{examples!r}].")
    elif isinstance(examples, pl.Series):
        ids = examples
    else:
        listed = examples.tolist() if hasattr(examples, "tolist") else list(examples)
        ids = pl.Series(listed, strict=False)
    if ids.dtype == pl.Boolean and len(ids) > 2:
        raise InputError("examples must be ids, not a mask. Filter a table by it and pass that.")
    return as_ids(ids.alias("example"), "examples").drop_nulls()
