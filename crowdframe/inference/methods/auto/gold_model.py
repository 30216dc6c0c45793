"""Learning from a random sample of gold: a logistic model on top of the fit without gold.

For an example with n responses, the log probability of class k is, up to a constant,

    base[k] + sharpness * base[k] + to_vote * (log vote[k] - base[k]) + bias[k]
    + the sum over responses (worker, label) of
        (trust[worker] * [label = k] + own[worker, label, k]) / sqrt(n) + crowd[label, k] / n

where ``base`` is the log of the probabilities without gold. Every weight has a Normal prior around
0, so the result stays the one without gold until the gold says otherwise.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from crowdframe._blas import one_blas_thread
from crowdframe._typing import Array
from crowdframe.inference.engine.blocks import Block, PerBlock
from crowdframe.inference.engine.posterior import Posterior, entries
from crowdframe.kernels.models import gold_model as kernels
from crowdframe.tables.ids import stable_keys, take
from crowdframe.tables.posterior import SparsePosterior

# The priors' standard deviations.
_MEMBERS, _TRUST, _BIAS, _CROWD, _OWN = 0.3, 1.0, 0.3, 0.6, 0.4
_MAX_TERM_SIZE = 50_000
"""A confusion term with more weights than this is left out."""
_MAX_GOLD = 50_000
"""Beyond this many, a sample of the gold is used; more would only add time."""
_FOLDS = 5

Weights = tuple[Array, Array, Array, Array, Array]
_Ragged = tuple[Array, Array, Array]
"""Offsets and two columns, in which example ``i`` owns ``offsets[i]:offsets[i + 1]``."""
_Examples = tuple[Array, Array, _Ragged, _Ragged]
"""Some examples' keys, gold, responses and posterior entries."""


@dataclass(frozen=True)
class GoldModel:
    """The gold examples, gathered in one process, and the weights that they give."""

    base: PerBlock[Posterior]
    """The probabilities without gold, on blocks that have their gold."""
    examples: _Examples

    @classmethod
    def of(cls, base: PerBlock[Posterior], n_gold: int) -> "GoldModel":
        parts = base.sum(_gather, base.run.seed, min(_MAX_GOLD / n_gold, 1.0))
        keys, gold, responses, listed = zip(*parts, strict=True)
        joined = np.concatenate(keys), np.concatenate(gold), _joined(responses), _joined(listed)
        # In the order of their keys, so that the sums do not depend on the blocks.
        return cls(base, _taken(joined, np.argsort(joined[0], kind="stable")))

    @cached_property
    def weights(self) -> Weights:
        return self._fit(self.examples)

    def corrected(self) -> PerBlock[Posterior]:
        """The corrected probabilities, in which gold examples are certain."""
        return self.base.map(_correct, self.weights)

    def held_out(self) -> PerBlock[Posterior]:
        """Probabilities in which each gold example is corrected by weights that did not see it."""
        folds = self.examples[0] % _FOLDS
        fits = [self._fit(_taken(self.examples, np.flatnonzero(folds != i))) for i in range(_FOLDS)]
        return self.base.map(_correct_by_fold, fits, self.base.run.seed)

    def _fit(self, examples: _Examples) -> Weights:
        from scipy.optimize import minimize  # Slow to import, and only needed with gold.

        _, gold, responses, listed = examples
        n_workers, n_classes = self.base.run.n_workers, self.base.run.n_classes
        sizes = [2, n_workers, n_classes]
        for size in (n_classes**2, n_workers * n_classes**2):
            sizes.append(size if size <= _MAX_TERM_SIZE and not len(self.examples[3][1]) else 0)
        scales = np.repeat([_MEMBERS, _TRUST, _BIAS, _CROWD, _OWN], sizes)
        scratch, bounds = np.empty(len(listed[2])), list(pairwise(accumulate(sizes, initial=0)))

        def terms(flat: Array) -> Weights:
            return tuple(flat[start:stop] for start, stop in bounds)  # type: ignore[return-value]

        def loss(standardised: Array) -> tuple[float, Array]:
            gradient, weights = np.zeros(len(scales)), terms(standardised * scales)
            value = kernels.correct(responses, listed, gold, weights, terms(gradient), scratch)
            return value + (standardised**2).sum() / 2, gradient * scales + standardised

        options = {"ftol": 1e-14, "gtol": 1e-7, "maxiter": 300}
        with one_blas_thread():
            best = minimize(loss, 0 * scales, jac=True, method="L-BFGS-B", options=options)
        return terms(best.x * scales)


def _gather(block: Block, posterior: Posterior, seed: int, share: float) -> list[_Examples]:
    rows = np.flatnonzero(block.gold >= 0)
    keys = stable_keys(take(block.examples, rows), seed)
    rows, keys = rows[keys / 2.0**64 <= share], keys[keys / 2.0**64 <= share]
    return [(keys, block.gold[rows], _rows(block.responses, rows), _rows(entries(posterior), rows))]


def _positions(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The offsets of these rows alone, and where their items lie."""
    starts = offsets[rows].astype(np.int64)
    lengths = offsets[rows + 1] - starts
    own = np.concatenate([[0], np.cumsum(lengths)])
    return own.astype(offsets.dtype), np.repeat(starts - own[:-1], lengths) + np.arange(own[-1])


def _rows(ragged: _Ragged, rows: Array) -> _Ragged:
    offsets, items = _positions(ragged[0], rows)
    return offsets, ragged[1][items] if len(ragged[1]) else ragged[1], ragged[2][items]


def _taken(examples: _Examples, rows: Array) -> _Examples:
    return examples[0][rows], examples[1][rows], _rows(examples[2], rows), _rows(examples[3], rows)


def _joined(parts: tuple[_Ragged, ...]) -> _Ragged:
    offsets, first, second = zip(*parts, strict=True)
    ends = np.concatenate([[0], *map(np.diff, offsets)]).cumsum().astype(offsets[0].dtype)
    return ends, np.concatenate(first), np.concatenate(second)


def _predict(responses: _Ragged, listed: _Ragged, weights: Weights) -> Array:
    corrected, no_gold = np.empty(len(listed[2])), np.full(len(listed[0]) - 1, -1, np.int32)
    kernels.correct(responses, listed[:], no_gold, weights, weights, corrected)
    return corrected


def _like(posterior: Posterior, values: Array) -> Posterior:
    if isinstance(posterior, SparsePosterior):
        return posterior._replace(probabilities=values)
    return values.reshape(posterior.shape)


def with_gold(block: Block, posterior: Posterior) -> Posterior:
    """A copy in which the gold examples are certain."""
    if isinstance(posterior, SparsePosterior):
        pinned = posterior.with_gold(block.gold)
        return pinned._replace(offsets=pinned.offsets.astype(np.int64))
    is_gold = block.gold[:, None] == np.arange(block.n_classes)
    return np.where(block.gold[:, None] >= 0, is_gold, posterior)


def _correct(block: Block, posterior: Posterior, weights: Weights) -> Posterior:
    return with_gold(
        block, _like(posterior, _predict(block.responses, entries(posterior), weights))
    )


def _correct_by_fold(
    block: Block, posterior: Posterior, fits: list[Weights], seed: int
) -> Posterior:
    listed, known = entries(posterior), np.flatnonzero(block.gold >= 0)
    values, folds = listed[2].copy(), stable_keys(take(block.examples, known), seed) % _FOLDS
    for fold, weights in enumerate(fits):
        rows = known[folds == fold]
        own = _rows(block.responses, rows), _rows(listed, rows)
        values[_positions(listed[0], rows)[1]] = _predict(*own, weights)
    return _like(posterior, values)
