"""Krippendorff's alpha on sets of tags, and on each tag."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.analysis.agreement import responses as classes
from crowdframe.analysis.agreement.alpha import Resamples, distance_alpha, resampled_alpha
from crowdframe.analysis.agreement.distances import Nominal, Pairwise
from crowdframe.analysis.agreement.estimate import estimate_columns
from crowdframe.analysis.agreement.kappas import binary_kappas
from crowdframe.kernels.models.tags import count_shared
from crowdframe.tables.ids import stable_keys, take
from crowdframe.tables.randomness import generator
from crowdframe.tables.results import count_columns, float_columns, ratio
from crowdframe.tags.encoding import Responses, Ticks

_MOST_SETS_PAIRED_EXACTLY = 8000
_N_SAMPLED_PAIRS = 20_000_000


@dataclass(frozen=True)
class _SetDistance(Pairwise):
    """Jaccard's distance, or MASI (Passonneau 2006). Set ``s`` owns a sorted slice of ``tags``."""

    offsets: Array
    sizes: Array
    tags: Array
    is_masi: bool
    seed: int

    def between(self, first: Array, second: Array) -> Array:
        shared = np.empty(len(first))
        count_shared(self.offsets, self.tags, first, second, shared)
        a, b = self.sizes[first], self.sizes[second]
        similarity = shared / np.maximum(a + b - shared, 1)
        if self.is_masi:
            similarity *= np.where(shared == np.minimum(a, b), 2 / 3, 1 / 3)
        return 1 - similarity

    def to_all(self, sizes: Array) -> Array:
        if len(sizes) <= _MOST_SETS_PAIRED_EXACTLY or not sizes.any():
            return super().to_all(sizes)
        # All pairs would take too long, so each response meets some random partners.
        rng, sets = generator(self.seed, "tag pairs"), np.arange(len(sizes))
        given = rng.permutation(np.repeat(sets, np.rint(sizes).astype(int)))
        sums, n_partners = np.zeros(len(given)), max(10, _N_SAMPLED_PAIRS // len(given))
        for shift in rng.integers(1, len(given), n_partners):
            partners = np.roll(given, shift)
            sums += self.between(given, partners) * (given != partners)
        means = np.bincount(given, sums / n_partners, len(sizes)) / np.maximum(sizes, 1)
        return means * (len(given) - 1)


def set_agreement(distance: str, seed: int, labels: pl.DataFrame) -> pl.DataFrame:
    given = Responses.of(labels)
    sets = given.sets
    offsets = np.searchsorted(sets.owners, np.arange(len(given.workers) + 1))
    # The sum of its tags' 64-bit hashes names a set.
    sums = np.append(np.uint64(0), np.cumsum(stable_keys(sets.names, 0)[sets.tags]))
    _, first, codes = np.unique(np.diff(sums[offsets]), return_index=True, return_inverse=True)
    sizes = np.diff(offsets)[first]
    starts = np.append(0, np.cumsum(sizes))
    tags = sets.tags[np.repeat(offsets[first] - starts[:-1], sizes) + np.arange(starts[-1])]

    responses = _as_classes(given, codes)
    between = _SetDistance(starts, sizes, tags, distance == "masi", seed)
    n_examples = responses.pairable.sum()
    differing = (responses.shares * responses.disagreements(Nominal())).sum()
    return pl.DataFrame(
        float_columns(observed=1 - ratio(differing, n_examples))
        + estimate_columns(alpha=distance_alpha(responses, between, seed))
        + count_columns(n_examples=n_examples)
    )


def tag_agreement(seed: int, labels: pl.DataFrame) -> pl.DataFrame:
    ticks = Ticks.of(labels, None)
    given, tags, n_tags = ticks.responses, ticks.cell_tags, len(ticks.names)
    responses = _as_classes(given, np.zeros(len(given.workers), np.int64))
    examples = (np.cumsum(ticks.n_responses > 0) - 1)[ticks.cell_examples]
    n_workers, is_pairable = responses.n_workers[examples], responses.pairable[examples]
    n_ticks = np.diff(ticks.offsets) * is_pairable
    differing = n_ticks * (n_workers - n_ticks) / np.maximum(n_workers - 1, 1)

    resamples = Resamples.of(responses, seed, n_tags)
    total = resamples.sum(responses.pairable_weights, responses.examples)
    sizes, observed = (resamples.sum(x, examples, tags, n_tags) for x in (n_ticks, differing))
    kappas = binary_kappas(
        responses.n_workers, examples, tags, n_tags, ticks.shares, 2 * differing / n_workers
    )
    alone, ticked = (np.bincount(tags, x / n_workers, n_tags) for x in (differing, n_ticks))
    return pl.DataFrame(
        [
            ticks.names,
            *float_columns(observed=1 - ratio(alone, ticked)),
            *estimate_columns(alpha=resampled_alpha(total, observed, sizes * (total - sizes))),
            *count_columns(n_examples=np.bincount(tags, is_pairable, n_tags)),
            *estimate_columns(**kappas),
        ]
    )


def _as_classes(given: Responses, codes: Array) -> classes.Responses:
    examples = take(given.example_ids.coded, given.examples)
    table = pl.DataFrame({"worker": given.workers, "example": examples, "label": codes})
    return classes.Responses.of(table)
