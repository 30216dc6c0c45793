"""How ``auto`` fits its members and weighs them."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from crowdframe._checks import checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference.engine.blocks import RESPONSES, Block, Run
from crowdframe.inference.engine.decoding import Estimates
from crowdframe.inference.engine.loop import Loop, Trace
from crowdframe.inference.engine.posterior import POSTERIOR
from crowdframe.inference.engine.solve import solve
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
_BLEND = "blend"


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

    It fits Dawid-Skene with priors learned from the crowd for ``max_iter`` rounds, and measures how
    far the workers' errors depend on each other. If hardly at all, that model runs on to
    convergence. The more they do, the more its evidence is discounted and blended with a vote
    weighted by skill and, on two classes, with a model of hard and clear examples. The result's
    ``members`` shows the weights. A worker's identical repeats count once.

    Examples
    --------
    >>> import crowdframe as cf
    >>> crowd = cf.simulate.crowd(200, 10, quality=0.9)
    >>> round(auto(crowd.labels).members["weight"].sum(), 6)
    1.0
    """
    return solve(
        "auto", partial(_fit, loop=Loop(max_iter, tol, progress)), labels, gold, by, seed, history
    )


def _fit(run: Run, loop: Loop) -> Estimates:
    n_responses = run.sum(_drop_identical_repeats)
    if not _matrices_fit(run, n_responses):
        trace = fit_shortlists(run, loop, _CORRELATION_PER_DEPENDENCE * _USUAL_DEPENDENCE)
        return _estimates(trace, True, {"one_coin": 1.0}, _USUAL_DEPENDENCE)

    model = PooledModel.start(run, kinds=1)
    trace = loop.run("auto", model.next_round)
    dependence = _dependence(run, model, n_responses)
    weights = _weights(dependence, run.n_classes)
    correlation = _CORRELATION_PER_DEPENDENCE * dependence

    run.sum(_start_blend, _skill(model), weights["weighted_vote"])
    run.sum(_add_member, correlation, weights["early_dawid_skene"])
    converged = True
    if weight := weights["converged_dawid_skene"]:
        longer = replace(loop, max_iter=_ROUNDS_TO_CONVERGE * loop.max_iter)
        converged = longer.run("auto", partial(model.next_round, learn_strength=True)).converged
        run.sum(_add_member, correlation, weight)
    if weight := weights["hard_and_clear"]:
        longer = replace(loop, max_iter=_ROUNDS_FOR_KINDS * loop.max_iter)
        longer.run("auto", PooledModel.start(run, kinds=2).next_round)
        run.sum(_add_member, correlation, weight)
    run.sum(_finish)
    return _estimates(trace, converged, weights, dependence)


def _matrices_fit(run: Run, n_responses: int) -> bool:
    """Whether a matrix a worker is in proportion to the data, and has room."""
    an_example, a_worker = 2 * run.n_classes, run.n_classes**2
    n_floats = run.n_examples * an_example + 8 * run.n_workers * a_worker
    return n_floats <= max(2**26, 64 * n_responses) and run.has_room(an_example, a_worker)


def _dependence(run: Run, model: PooledModel, n_responses: int) -> float:
    """The correlation between two workers' being right on one example, given its class."""
    covariance, variance, untold = run.sum(_shared_luck, model.accuracy)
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
    trace: Trace, converged: bool, weights: dict[str, float], dependence: float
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
    return Estimates(replace(trace, converged=converged), tables={"members": members})


def _drop_identical_repeats(block: Block) -> int:
    is_new = np.ones(len(block.workers), np.bool_)
    kernels.mark_new(*block.responses, is_new)
    if not is_new.all():
        offsets = np.concatenate([[0], is_new.cumsum()]).astype(np.uint32)[block.offsets]
        block.state[RESPONSES] = offsets, block.workers[is_new], block.labels[is_new]
    return len(block.responses[1])


def _shared_luck(block: Block, accuracy: Array) -> tuple[float, float, float]:
    return kernels.shared_luck(*block.responses, accuracy, block.state[POSTERIOR])


def _start_blend(block: Block, skill: Array, weight: float) -> None:
    block.state[_BLEND] = np.zeros((block.n_examples, block.n_classes))
    kernels.add_vote(*block.responses, skill, weight, block.state[_BLEND])


def _add_member(block: Block, correlation: float, weight: float) -> None:
    posterior = merged_subtypes(block)
    kernels.add_tempered(block.responses[0], posterior, correlation, weight, block.state[_BLEND])


def _finish(block: Block) -> None:
    block.state[POSTERIOR] = block.state.pop(_BLEND)
