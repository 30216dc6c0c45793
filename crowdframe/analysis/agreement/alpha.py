"""How far the workers agree: Krippendorff's alpha (2004) and Fleiss' kappa (1971)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import check_choice, check_number, checks_options
from crowdframe._messages import listing
from crowdframe._typing import Array, By, Table
from crowdframe.analysis.grouped import per_group
from crowdframe.errors import InputError
from crowdframe.tables.duplicates import (
    first_of_duplicates,
    first_of_worker,
    keep_responses,
    own_response_counts,
    same_label_weights,
    workers_per_example,
)
from crowdframe.tables.encoding import Crowd, encode
from crowdframe.tables.ids import as_ids, positions, take
from crowdframe.tables.randomness import generator, random_order
from crowdframe.tables.results import count_columns, float_columns, ratio

_N_RESAMPLES = 1000
_MAX_BAGS = 1000
_MAX_BAG_CELLS = 10_000_000


@checks_options
def agreement(
    labels: Table,
    *,
    level: str = "nominal",
    order: Sequence[object] | None = None,
    per_class: bool = False,
    by: By = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Measure inter-annotator agreement: Krippendorff's alpha and Fleiss' kappa.

    Only examples that two or more workers answered are used.

    Parameters
    ----------
    labels : Table
        One row per response, with the columns ``worker, example, label``.
    level : {"nominal", "ordinal", "interval"}, default "nominal"
        The level of measurement for alpha. The last two need labels that are numbers or an Enum, or
        else ``order``.
    order : list, optional
        The classes from lowest to highest.
    per_class : bool, default False
        Return one row per class, for that class against all others. Needs the nominal level.
    by : str or list of str, optional
        Columns whose groups are handled separately, such as a question. They come first in the
        result.
    seed : int, default 0
        The random seed of the bootstrap.

    Returns
    -------
    polars.DataFrame
        One row, or one per class. Undefined values are null.

        - ``label``: the class, only with ``per_class=True``.
        - ``observed``: the probability that two workers give an example the same label. Per
          class, the probability that a second worker gives the class if one worker did.
        - ``alpha``: Krippendorff's alpha.
        - ``fleiss_kappa``: Fleiss' kappa, with equal weight for each example.
        - ``alpha_low``, ``alpha_high``: the 95% bootstrap interval of alpha.
        - ``n_examples``: the examples used. Per class, those that were given the class.

    Examples
    --------
    >>> labels = pl.DataFrame({"worker": ["ann", "bob"] * 3, "example": [1, 1, 2, 2, 3, 3]})
    >>> labels = labels.with_columns(label=pl.Series([1, 1, 2, 2, 2, 3]))
    >>> [round(agreement(labels, level=x)["alpha"].item(), 2) for x in ("nominal", "interval")]
    [0.55, 0.71]
    """
    check_choice("level", level, ("nominal", "ordinal", "interval"))
    check_choice("per_class", per_class, (False, True))
    check_number("seed", seed, whole=True)
    if level == "nominal" and order is not None:
        raise InputError("order= has no effect on nominal labels. Add level='ordinal'.")
    if level != "nominal" and per_class:
        raise InputError(f"per_class=True needs level='nominal', not level={level!r}.")
    measure = partial(_measure, level=level, order=order, per_class=per_class, seed=seed)
    return per_group(measure, by, {"labels": labels})


@dataclass(frozen=True)
class _PairableResponses:
    """The responses to examples with two or more workers.

    The weights of one worker's responses to one example sum to 1.
    """

    labels: Array
    weights: Array
    examples: Array
    worker_runs: Array
    """One code per combination of example and worker."""
    n_workers: Array
    """Per example, including the examples with fewer than two workers."""
    disagreements: Array
    """The share of the other workers who gave another label."""

    @classmethod
    def of(cls, crowd: Crowd) -> "_PairableResponses":
        n_workers = workers_per_example(crowd)
        crowd = keep_responses(
            crowd, first_of_duplicates(crowd) & (n_workers > 1)[crowd.examples()]
        )
        examples, weights = crowd.examples(), 1 / own_response_counts(crowd)
        disagreements = 1 - same_label_weights(crowd, weights) / (n_workers[examples] - 1)
        worker_runs = np.cumsum(first_of_worker(crowd)) - 1
        return cls(crowd.labels, weights, examples, worker_runs, n_workers, disagreements)

    def squared_distances(self, values: Array) -> Array:
        """For each response, its mean squared distance from the other workers' ``values``."""

        def of_others(terms: Array) -> Array:
            terms = terms * self.weights
            everyone = np.bincount(self.examples, terms)[self.examples]
            others = everyone - np.bincount(self.worker_runs, terms)[self.worker_runs]
            return others / (self.n_workers[self.examples] - 1)

        return np.maximum(values**2 - 2 * values * of_others(values) + of_others(values**2), 0)


def _measure(
    labels: pl.DataFrame, *, level: str, order: Sequence[object] | None, per_class: bool, seed: int
) -> pl.DataFrame:
    crowd = encode(labels)
    n_classes = crowd.n_classes
    responses = _PairableResponses.of(crowd)
    used = responses.n_workers > 1
    disagreements = responses.disagreements

    def by_class(terms: Array | float) -> Array:
        return np.bincount(responses.labels, responses.weights * terms, n_classes)

    # Fleiss gives equal weight to every example, and Krippendorff to every response.
    per_example = 1 / responses.n_workers[responses.examples] / max(used.sum(), 1)
    shares, disagreeing = by_class(per_example), by_class(per_example * disagreements)
    by_chance = shares * (shares.sum() - shares)

    if level == "nominal":
        distances, expected = disagreements, _differing_pairs
    else:
        values = _class_values(crowd.classes, level, order, by_class(1.0))
        distances = responses.squared_distances(values[responses.labels])
        expected = partial(_squared_spread, values)

    sizes, disagreement = _resampled(crowd, responses, distances, seed)
    n_pairable, chance = sizes.sum(axis=1, keepdims=True), expected(sizes)
    if per_class:
        class_column = [crowd.classes]
        n_examples = _examples_with_each_class(responses, n_classes)
    else:
        class_column, n_examples = [], used.sum()
        disagreement, chance, shares, disagreeing, by_chance = (
            part.sum(axis=-1, keepdims=True)
            for part in (disagreement, chance, shares, disagreeing, by_chance)
        )
    alphas = 1 - (n_pairable - 1) * ratio(disagreement, chance)
    low, high = _interval(alphas) if used.sum() > 1 else (alphas[0] * np.nan,) * 2
    return pl.DataFrame(
        class_column
        + float_columns(
            observed=1 - ratio(disagreeing, shares),
            alpha=alphas[0],
            fleiss_kappa=1 - ratio(disagreeing, by_chance),
            alpha_low=low,
            alpha_high=high,
        )
        + count_columns(n_examples=n_examples)
    )


def _differing_pairs(sizes: Array) -> Array:
    return sizes * (sizes.sum(axis=1, keepdims=True) - sizes)


def _squared_spread(values: Array, sizes: Array) -> Array:
    """Each class's part of the summed squared distance between all pairs of responses."""
    total = sizes.sum(axis=1, keepdims=True)
    mean = ratio((sizes * values).sum(axis=1, keepdims=True), total)
    spread = 2 * total * sizes * (values - mean) ** 2
    return np.where(spread > 1e-18 * total**2, spread, 0)  # Ignore rounding error.


def _examples_with_each_class(responses: _PairableResponses, n_classes: int) -> Array:
    cells = np.sort(responses.examples.astype(np.int64) * n_classes + responses.labels)
    distinct = cells[np.diff(cells, prepend=-1) > 0]
    return np.bincount(distinct % max(n_classes, 1), minlength=n_classes)


def _resampled(
    crowd: Crowd, responses: _PairableResponses, distances: Array, seed: int
) -> list[Array]:
    """Sum responses and distances by class: first in the data, then in each bootstrap resample.

    With many examples, they are first put at random into bags, and whole bags are resampled. Sums
    over bags have the same variance as sums over examples, and the cost stops growing with the
    data.
    """
    used = np.flatnonzero(responses.n_workers > 1)
    n_classes = crowd.n_classes
    if len(used) == 0:
        return [np.zeros((1, n_classes))] * 2
    n_bags = min(len(used), _MAX_BAGS, max(20, _MAX_BAG_CELLS // n_classes))
    bags = np.zeros(crowd.n_examples, np.int64)
    shuffled = used[random_order(take(crowd.example_ids.coded, used), seed, "agreement bags")]
    bags[shuffled] = np.arange(len(used)) % n_bags
    cells = bags[responses.examples] * n_classes + responses.labels

    n_resamples = min(_N_RESAMPLES, max(200, _MAX_BAG_CELLS // n_classes))
    draws = generator(seed, "agreement").multinomial(n_bags, [1 / n_bags] * n_bags, n_resamples)
    multiplicities = np.vstack([np.ones(n_bags), draws])
    return [
        multiplicities @ np.bincount(cells, terms, n_bags * n_classes).reshape(n_bags, n_classes)
        for terms in (responses.weights, responses.weights * distances)
    ]


def _interval(alphas: Array) -> tuple[Array, Array]:
    """The middle 95% of the resamples in which alpha is defined, widened to include alpha."""
    ordered = np.sort(alphas, axis=0)
    last = np.maximum((~np.isnan(alphas)).sum(axis=0) - 1, 0)
    columns = np.arange(alphas.shape[1])
    low, high = (ordered[np.rint(last * share).astype(int), columns] for share in (0.025, 0.975))
    return np.minimum(low, alphas[0]), np.maximum(high, alphas[0])


def _class_values(
    classes: pl.Series, level: str, order: Sequence[object] | None, sizes: Array
) -> Array:
    """Place the classes on a line from 0 to 1. Ordinal distances are those between mid-ranks."""
    numbers = classes.cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
    places = None
    if order is not None:
        places = _places_in(order, classes)
    elif classes.dtype == pl.Enum:
        places = classes.to_physical().to_numpy()
    elif len(classes) <= 2:
        places = np.arange(len(classes))
    if np.isfinite(numbers).all() and (level == "interval" or places is None):
        places = numbers
    if places is None:
        raise InputError(
            f"level={level!r} needs the order of the classes {listing(classes)}. Pass it as "
            "order=[lowest, ..., highest], or cast the labels to a pl.Enum."
        )
    values = places.astype(np.float64)
    if level == "ordinal":
        ascending = np.argsort(values)
        values[ascending] = np.cumsum(sizes[ascending]) - sizes[ascending] / 2
    values -= values.min(initial=np.inf)
    return values / (values.max(initial=0) or 1)


def _places_in(order: Sequence[object], classes: pl.Series) -> Array:
    if isinstance(order, str) or not hasattr(order, "__len__"):
        raise InputError(f"order must list the classes from lowest to highest, not {order!r}.")
    listed = as_ids(pl.Series("order", list(order), strict=False), "the call")
    if listed.has_nulls() or listed.n_unique() < len(listed):
        raise InputError(f"order must name each class once, not {listing(listed)}.")
    places = positions(classes, listed)
    if (places < 0).any():
        raise InputError(f"order lacks the class {listing(classes.filter(places < 0))}. Add it.")
    return places
