"""Coefficients of the form 1 − disagreement / chance disagreement, with equal weight per example.

They are Fleiss' kappa (1971), Conger's kappa (1980), Brennan and Prediger's coefficient (1981) and
Gwet's AC1 and AC2 (2008). The intervals use Gwet's linearised variance.
"""

from dataclasses import dataclass, replace

import numpy as np

from crowdframe._typing import Array
from crowdframe.analysis.agreement.distances import Absolute, Distance, Squared, Triangular, shrunk
from crowdframe.analysis.agreement.estimate import Estimate
from crowdframe.analysis.agreement.responses import Responses
from crowdframe.tables.order import Scale
from crowdframe.tables.results import ratio

WEIGHTS = ("quadratic", "linear", "ordinal")


@dataclass(frozen=True)
class Examples:
    """The examples behind one or more rows of the result. Equal examples may share an entry."""

    rows: Array
    n_rows: int
    counts: Array
    pairable: Array
    disagreements: Array
    """The mean distance between two workers, or 0 if there is only one."""

    @classmethod
    def of(cls, responses: Responses, disagreements: Array) -> "Examples":
        n = len(responses.pairable)
        own = responses.by_example(responses.shares * disagreements)
        return cls(np.zeros(n, np.intp), 1, np.ones(n), responses.pairable, own)

    def only_pairable(self) -> "Examples":
        return replace(self, counts=self.counts * self.pairable)

    def sum(self, terms: Array | float) -> Array:
        return np.bincount(self.rows, self.counts * terms, self.n_rows)

    def mean(self, terms: Array) -> Array:
        return ratio(self.sum(terms), self.sum(1))

    def beyond(self, chance: Array) -> Estimate:
        """The coefficient whose chance disagreement is the mean of ``chance``, one per example."""
        from scipy.special import stdtrit

        n, n_pairable, expected = self.sum(1), self.sum(self.pairable), self.mean(chance)
        expected[expected < 1e-14] = np.nan
        value = 1 - ratio(self.sum(self.disagreements), n_pairable) / expected
        own_value, own_expected = value[self.rows], expected[self.rows]
        influence = (
            ratio(n, n_pairable)[self.rows] * (self.pairable - self.disagreements / own_expected)
            + 2 * (1 - own_value) * (chance / own_expected - 1)
            - own_value
        )
        error = np.sqrt(ratio(self.sum(influence**2), n * (n - 1)))
        margin = np.where(n_pairable > 1, error * stdtrit(np.maximum(n - 1, 1), 0.975), np.nan)
        low = np.maximum(value - margin, np.minimum(value, -1))
        return Estimate(value, low, np.minimum(value + margin, 1))


def nominal_kappas(responses: Responses, examples: Examples, n_classes: int) -> dict[str, Estimate]:
    """The coefficients for ``n_classes`` possible classes."""
    pairable = examples.only_pairable()
    return _unweighted(
        examples, _differing(responses, pairable), _differing(responses, examples), n_classes
    )


def binary_kappas(
    n_workers: Array, examples: Array, classes: Array, n_classes: int, shares: Array, split: Array
) -> dict[str, Estimate]:
    """The coefficients for each class against all others.

    There is one entry per example and class that it was given: the ``shares`` of the workers who
    gave it, and the share of the pairs of workers who ``split`` over it.
    """
    pairable, every, none = n_workers > 1, np.arange(n_classes), np.zeros(2 * n_classes)
    without = [
        kind.sum() - np.bincount(classes, kind[examples], n_classes)
        for kind in (pairable, ~pairable)
    ]
    entries = Examples(
        np.concatenate([classes, every, every]),
        n_classes,
        np.concatenate([np.ones(len(classes)), *without]),
        np.concatenate([pairable[examples], np.repeat([True, False], n_classes)]),
        np.concatenate([split, none]),
    )
    shares = np.concatenate([shares, none])

    def differing(among: Examples) -> Array:
        overall = among.mean(shares)[among.rows]
        return shares * (1 - overall) + (1 - shares) * overall

    return _unweighted(entries, differing(entries.only_pairable()), differing(entries), 2)


def weighted_kappas(responses: Responses, scale: Scale, weights: str) -> dict[str, Estimate]:
    """Gwet's AC2, and Conger's weighted kappa, which for two workers is Cohen's."""
    n_points = len(scale.points)
    on_scale, largest = _weighting(weights, scale.points, np.arange(n_points))
    distance = _weighting(weights, scale.points, scale.places)[0]
    examples = Examples.of(responses, responses.disagreements(distance) / largest)
    all_weights = n_points**2 - on_scale.to_all(np.ones(n_points)).sum() / largest
    guessing = all_weights / max(n_points * (n_points - 1), 1)
    return {
        "gwet_ac2": examples.beyond(1 - guessing * _differing(responses, examples)),
        "weighted_kappa": examples.beyond(_between_workers(responses, distance) / largest),
    }


def _unweighted(
    examples: Examples, differing_pairable: Array, differing: Array, n_classes: int
) -> dict[str, Estimate]:
    n_classes = max(n_classes, 2)  # If all gave one class, they still had a choice.
    return {
        "fleiss_kappa": examples.only_pairable().beyond(differing_pairable),
        "gwet_ac1": examples.beyond(1 - differing / (n_classes - 1)),
        "brennan_prediger": examples.beyond(np.full(len(differing), 1 - 1 / n_classes)),
    }


def _differing(responses: Responses, among: Examples) -> Array:
    """For each example, the chance that its response differs from that of a random example."""
    sizes = responses.by_class(responses.shares * among.counts[responses.examples])
    others = 1 - ratio(sizes, sizes.sum())
    return responses.by_example(responses.shares * others[responses.labels])


def _weighting(weights: str, points: Array, places: Array) -> tuple[Distance, float]:
    """The distance between the classes at ``places``, and that between the ends of the scale."""
    if weights == "ordinal":
        n_points = len(points)
        return Triangular(places.astype(np.float64)), max(n_points * (n_points - 1) / 2, 1)
    points = shrunk(points)
    span = (np.ptp(points) if len(points) else 0) or 1
    if weights == "linear":
        return Absolute(points[places]), span
    return Squared(points[places]), span**2


def _between_workers(responses: Responses, distance: Distance) -> Array:
    """Each example's part in the distance between two workers who answer from their own habits."""
    workers, n_examples = responses.crowd.workers.astype(np.intp), len(responses.pairable)
    weights = responses.weights / np.bincount(workers, responses.weights)[workers]
    to_all = distance.to_all(responses.by_class(weights))[responses.labels]
    to_others = to_all - distance.within(workers, responses.labels, weights)
    own = np.bincount(workers, weights * to_others)
    deviations = responses.by_example(weights * (to_others - own[workers]))
    return ratio(own.sum() + n_examples * deviations, len(own) * (len(own) - 1))
