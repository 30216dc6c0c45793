"""How ``auto`` fits its members and weighs them."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference.engine.blocks import Block, PerBlock, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop, Trace
from crowdframe.inference.engine.method import Method
from crowdframe.inference.engine.posterior import (
    Posterior,
)
from crowdframe.inference.methods.auto.pooling import PooledModel, crowd_accuracy
from crowdframe.inference.methods.auto.shortlist import fit_shortlists
from crowdframe.inference.parts.confusions import merged_subtypes
from crowdframe.inference.result import Inference
from crowdframe.kernels.models import auto as kernels

_USUAL_DEPENDENCE = 0.05  # Assumed where examples have too few responses to measure it.
_SLIGHT_DEPENDENCE = 0.02  # Below this, the workers may well be independent.
_HIDDEN_BY_FITTING = 0.3  # Fitted accuracies absorb some dependence: this much a row and response.
_CORRELATION_PER_DEPENDENCE = 2.0
_VOTE_PER_DEPENDENCE, _MOST_FOR_THE_VOTE = 8.0, 0.45
_HARD_AND_CLEAR = 0.7
_VOTE_PRIOR = 5.0
_ROUNDS_TO_CONVERGE, _ROUNDS_FOR_KINDS = 20, 2  # In multiples of max_iter.


@checks_options
def auto(
    labels: Table,
    *,
    gold: Table | None = None,
    history: Table | None = None,
    by: By = None,
    max_iter: int = 5,
    tol: float = 1e-4,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Infer the labels, with a confidence that allows for workers who err together.

    It fits Dawid-Skene with priors learned from the crowd, and measures how far the workers' errors
    depend on each other. If hardly at all, that model runs on to convergence. The more they do, the
    more its evidence is discounted and blended with a vote weighted by skill and, for two classes,
    with a model of hard and clear examples. A worker's duplicate responses count once.

    Parameters
    ----------
    labels : table
        One row per response, with the columns ``worker, example, label``.
    gold : table, optional
        Known labels, with the columns ``example, label``. These examples keep their label.
    history : table, optional
        The workers' confusion counts from earlier work, as ``confusion`` returns them.
    by : str or list of str, optional
        Columns whose groups are fitted separately.
    max_iter : int
        The rounds of the first model. The others run up to 20 times as many.
    tol : float
        Stop when no probability changes by more than this. 0 runs all ``max_iter`` rounds.
    progress : bool, optional
        Whether to show a progress bar. By default, only for long runs in a terminal or notebook.
    seed : int
        Decides ties and random starts.

    Returns
    -------
    Inference
        Its ``members`` shows the weights of the models.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> round(auto(crowd.labels).members["weight"].sum(), 6)
    1.0
    """
    return METHOD.infer(**locals())


def _fit(run: Run, loop: Loop) -> Estimates:
    run = run.on(run.map(_without_duplicates))
    n_responses = run.n_responses
    if not _matrices_fit(run, n_responses):
        shortlists, trace = fit_shortlists(
            run, loop, _CORRELATION_PER_DEPENDENCE * _USUAL_DEPENDENCE
        )
        return _estimates(shortlists, trace, True, {"one_coin": 1.0}, _USUAL_DEPENDENCE)

    model = PooledModel.start(run, kinds=1)
    trace = loop.run("auto", model.next_round)
    dependence = _dependence(run, model, n_responses)
    weights = _weights(dependence, run.n_classes)
    correlation = _CORRELATION_PER_DEPENDENCE * dependence

    blend = run.map(_start_blend, _skill(model), weights["weighted_vote"])
    blend = blend.zip(model.posterior).map(_add_member, correlation, weights["early_dawid_skene"])
    converged = True
    if weight := weights["converged_dawid_skene"]:
        longer = replace(loop, max_iter=_ROUNDS_TO_CONVERGE * loop.max_iter)
        converged = longer.run("auto", partial(model.next_round, learn_strength=True)).converged
        blend = blend.zip(model.posterior).map(_add_member, correlation, weight)
    if weight := weights["hard_and_clear"]:
        longer = replace(loop, max_iter=_ROUNDS_FOR_KINDS * loop.max_iter)
        model = PooledModel.start(run, kinds=2)
        longer.run("auto", model.next_round)
        blend = blend.zip(model.posterior).map(_add_member, correlation, weight)
    return _estimates(blend, trace, converged, weights, dependence)


def _matrices_fit(run: Run, n_responses: int) -> bool:
    """Whether one matrix per worker is in proportion to the data, and has room."""
    per_example, per_worker = 2 * run.n_classes, run.n_classes**2
    n_floats = run.n_examples * per_example + 8 * run.n_workers * per_worker
    return n_floats <= max(2**26, 64 * n_responses) and run.has_room(per_example, per_worker)


def _dependence(run: Run, model: PooledModel, n_responses: int) -> float:
    """The correlation between two workers' being right on one example, given its class."""
    covariance, variance, untold = model.posterior.sum(_shared_luck, model.accuracy)
    if n_responses == 0:
        return _USUAL_DEPENDENCE
    measured = (covariance + _USUAL_DEPENDENCE * untold) / (variance + untold)
    n_labels = np.einsum("wls->w", model.counted.counts)
    n_fitted_rows = np.minimum(n_labels / _VOTE_PRIOR, run.n_classes).sum()
    return min(max(measured + _HIDDEN_BY_FITTING * n_fitted_rows / n_responses, 0.0), 1.0)


def _weights(dependence: float, n_classes: int) -> dict[str, float]:
    vote = min(_VOTE_PER_DEPENDENCE * dependence, _MOST_FOR_THE_VOTE)
    wary = min(dependence / _SLIGHT_DEPENDENCE, 1.0)
    # With more classes, a second row for each is mostly noise, and scored worse.
    hard = _HARD_AND_CLEAR if n_classes == 2 else 0.0
    return {
        "converged_dawid_skene": (1 - vote) * (1 - wary),
        "early_dawid_skene": (1 - vote) * wary * (1 - hard),
        "hard_and_clear": (1 - vote) * wary * hard,
        "weighted_vote": vote,
    }


def _skill(model: PooledModel) -> Array:
    """Each worker's weight in the vote: 0 at chance or below, and 1 at the crowd's accuracy."""
    right, seen = model.worker_record()
    crowd = crowd_accuracy(right.sum(), seen.sum(), model.run.n_classes)
    chance = 1 / max(model.run.n_classes, 2)
    accuracy = (right + _VOTE_PRIOR * crowd) / (seen + _VOTE_PRIOR)
    return np.maximum((accuracy - chance) / (crowd - chance), 0.0)


def _estimates(
    posterior: PerBlock[Posterior],
    trace: Trace,
    converged: bool,
    weights: dict[str, float],
    dependence: float,
) -> Estimates:
    used = {member: weight for member, weight in weights.items() if weight > 0}
    members = pl.DataFrame(
        {
            "member": list(used),
            "weight": list(used.values()),
            "dependence": [dependence] * len(used),
        }
    )
    # Stopping the first models early is the design, not a failure to converge.
    return Estimates(posterior, replace(trace, converged=converged), tables={"members": members})


def _without_duplicates(block: Block) -> Block:
    is_new = np.ones(len(block.workers), np.bool_)
    kernels.mark_new(*block.responses, is_new)
    if is_new.all():
        return block
    offsets = np.concatenate([[0], is_new.cumsum()]).astype(np.uint32)[block.offsets]
    return replace(
        block, offsets=offsets, workers=block.workers[is_new], labels=block.labels[is_new]
    )


def _shared_luck(block: Block, posterior: Array, accuracy: Array) -> tuple[float, float, float]:
    return kernels.shared_luck(*block.responses, accuracy, posterior)


def _start_blend(block: Block, skill: Array, weight: float) -> Array:
    blend = np.zeros((block.n_examples, block.n_classes))
    kernels.add_vote(*block.responses, skill, weight, blend)
    return blend


def _add_member(
    block: Block, pair: tuple[Array, Array], correlation: float, weight: float
) -> Array:
    blend = pair[0].copy()
    kernels.add_tempered(block.offsets, merged_subtypes(block, pair[1]), correlation, weight, blend)
    return blend


METHOD = Method(auto, _fit)
