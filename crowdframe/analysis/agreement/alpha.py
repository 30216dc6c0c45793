"""Krippendorff's alpha (2004), with a bootstrap interval."""

from dataclasses import dataclass

import numpy as np

from crowdframe._typing import Array
from crowdframe.analysis.agreement.distances import Distance, Ratio, Squared, shrunk
from crowdframe.analysis.agreement.estimate import Estimate
from crowdframe.analysis.agreement.responses import Responses
from crowdframe.errors import InputError
from crowdframe.tables.ids import take
from crowdframe.tables.randomness import generator, random_order
from crowdframe.tables.results import ratio

_N_RESAMPLES = 1000
_MAX_BAGS = 1000
_MAX_BAG_CELLS = 10_000_000


@dataclass(frozen=True)
class Resamples:
    """The pairable examples, and then bootstrap resamples of them.

    With many examples, they are first put at random into bags, and whole bags are resampled. Sums
    over bags have the same variance as sums over examples, and the cost stops growing with the
    data.
    """

    bags: Array
    """The bag of each example."""
    multiplicities: Array
    """Resamples × bags. The first row is the data itself."""

    @classmethod
    def of(cls, responses: Responses, seed: int, n_columns: int = 1) -> "Resamples":
        used = np.flatnonzero(responses.pairable)
        bags = np.zeros(len(responses.pairable), np.int64)
        if len(used) < 2:
            return cls(bags, np.ones((1, 1)))
        room = _MAX_BAG_CELLS // max(n_columns, 1)
        n_bags = min(len(used), _MAX_BAGS, max(20, room))
        ids = take(responses.crowd.example_ids.coded, used)
        bags[used[random_order(ids, seed, "agreement bags")]] = np.arange(len(used)) % n_bags
        n_resamples = min(_N_RESAMPLES, max(200, room))
        draws = generator(seed, "agreement").multinomial(n_bags, [1 / n_bags] * n_bags, n_resamples)
        return cls(bags, np.vstack([np.ones(n_bags), draws]))

    def sum(
        self, terms: Array, examples: Array, columns: Array | int = 0, n_columns: int = 1
    ) -> Array:
        """Sum ``terms``, which belong to ``examples``, in each resample and column."""
        shape = self.multiplicities.shape[1], n_columns
        cells = self.bags[examples] * n_columns + columns
        return self.multiplicities @ np.bincount(cells, terms, shape[0] * shape[1]).reshape(shape)


def nominal_alpha(
    responses: Responses, disagreements: Array, seed: int, per_class: bool = False
) -> Estimate:
    """Alpha over all classes, or for each class against the others."""
    n_classes, weights = responses.crowd.n_classes, responses.pairable_weights
    resamples = Resamples.of(responses, seed, n_classes)
    sizes, observed = (
        resamples.sum(terms, responses.examples, responses.labels, n_classes)
        for terms in (weights, weights * disagreements)
    )
    total = sizes.sum(axis=1, keepdims=True)
    chance = sizes * (total - sizes)
    if not per_class:
        observed, chance = (part.sum(axis=1, keepdims=True) for part in (observed, chance))
    return resampled_alpha(total, observed, chance)


def ordered_alpha(responses: Responses, values: Array, level: str, seed: int) -> Estimate:
    """Alpha for classes with these ``values``, at the ordinal, interval or ratio level."""
    if level == "ratio":
        if (values < 0).any():
            raise InputError(
                f"level='ratio' needs labels of 0 or more, but one is {values.min():g}. "
                "Use level='interval'."
            )
        return distance_alpha(responses, Ratio(shrunk(values)), seed)
    weights = responses.pairable_weights
    ranks = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(ranks, responses.by_class(weights))
    mid_ranks = (np.cumsum(sizes) - sizes / 2)[ranks]
    values = shrunk(mid_ranks if level == "ordinal" else values)
    if len(values):  # Around the median, sums of squares lose the fewest digits.
        values = values - values[np.abs(mid_ranks - sizes.sum() / 2).argmin()]
    own, resamples = values[responses.labels], Resamples.of(responses, seed)
    total, sums, squares, observed = (
        resamples.sum(weights * terms, responses.examples)
        for terms in (1, own, own**2, responses.disagreements(Squared(values)))
    )
    spread = total * squares - sums**2
    return resampled_alpha(total, observed, 2 * spread * (spread > 1e-12 * total * squares))


def distance_alpha(responses: Responses, distance: Distance, seed: int) -> Estimate:
    """Alpha for any distance. In a resample, the chance disagreement is taken to first order."""
    weights, resamples = responses.pairable_weights, Resamples.of(responses, seed)
    to_all = distance.to_all(responses.by_class(weights))[responses.labels]
    total, observed, to_data = (
        resamples.sum(weights * terms, responses.examples)
        for terms in (1, responses.disagreements(distance), to_all)
    )
    # A sum over pairs changes twice as fast as the sum in which only one side is resampled.
    return resampled_alpha(total, observed, ratio(to_data**2, to_data[0]))


def resampled_alpha(total: Array, observed: Array, chance: Array) -> Estimate:
    """Alpha from the responses and the summed distances, one row per resample.

    The interval is the middle 95% of the resamples in which alpha is defined, widened to include
    alpha.
    """
    alphas = 1 - (total - 1) * ratio(observed, chance)
    if len(alphas) == 1:
        return Estimate(alphas[0], alphas[0] * np.nan, alphas[0] * np.nan)
    ordered = np.sort(alphas, axis=0)
    last = np.maximum((~np.isnan(alphas)).sum(axis=0) - 1, 0)
    columns = np.arange(alphas.shape[1])
    low, high = (ordered[np.rint(last * share).astype(int), columns] for share in (0.025, 0.975))
    return Estimate(alphas[0], np.minimum(low, alphas[0]), np.maximum(high, alphas[0]))
