"""A vote on each word, weighted by the error rates of the answer and of its worker."""

from functools import partial

import numpy as np

from crowdframe._checks import check_choice, checks_options
from crowdframe._typing import Array, By, Table
from crowdframe.inference import Inference
from crowdframe.inference.engine.loop import Loop
from crowdframe.tables.ids import take
from crowdframe.texts import edits
from crowdframe.texts.answers import Answers
from crowdframe.texts.medoids import Medoids
from crowdframe.texts.merging import Aligner, Merged, merge, spell
from crowdframe.texts.transcripts import Estimate, errors, run_method

_OWN_SHARE = 0.25
"""How much of an answer's error rate is its own, and not its worker's."""
_USUAL_ERROR_RATE, _IMAGINED_ANSWERS = 0.1, 1
_SHARED_MISTAKES = 0.6
"""Workers mishear alike, so n answers carry the evidence of n ** (1 - this) independent ones."""
_GOLD_WEIGHT = 1e6


@checks_options
def auto(
    labels: Table,
    *,
    splice: bool = True,
    gold: Table | None = None,
    by: By = None,
    max_iter: int = 10,
    tol: float = 0.005,
    progress: bool | None = None,
    seed: int = 0,
) -> Inference:
    """Align each example's answers, and vote on each word with more weight for better workers.

    Parameters
    ----------
    labels : Table
        One row per response, with ``worker, example, label``. The label is text.
    splice : bool, default True
        Whether the result may join words from several answers. False chooses the best whole answer,
        which suits translations and paraphrases, where a splice need not be a sentence.
    gold : Table, optional
        Known texts, with ``example, label``. These examples keep their text, and the workers are
        judged by it.
    by : str or list of str, optional
        Columns whose groups are fitted separately.
    max_iter : int, default 10
        The most rounds to run.
    tol : float, default 0.005
        Stop when a round changes no more than this share of the words.
    progress : bool, optional
        Whether to show a progress bar. By default, only for long runs in a terminal or notebook.
    seed : int, default 0
        Decides ties.

    Returns
    -------
    Inference
        Its ``confidence`` estimates the share of the result's words that are right. Its workers
        have a ``reliability``: their estimated share of right words.

    Examples
    --------
    >>> import polars as pl
    >>> typed = ["The cat sat.", "The hat sat down.", "The cat sat down here.", "A cat sat down."]
    >>> labels = pl.DataFrame({"worker": [1, 2, 3, 4], "example": 1, "label": typed})
    >>> auto(labels).consensus["label"].item()
    'The cat sat down.'
    """
    check_choice("splice", splice, (True, False))
    estimate = partial(_estimate, splice=splice, loop=Loop(max_iter, tol, progress))
    return run_method("auto", estimate, labels, gold, by, seed, distinct=True)


def _estimate(answers: Answers, splice: bool, loop: Loop) -> Estimate:
    medoids, aligner = Medoids(answers, loop.progress), Aligner(answers)
    # Distances to the medoid would credit its worker with a perfect answer, so all pairs are used.
    # A pair's distance is about the sum of its two error rates.
    apart = medoids.mean_distances()
    usual = (answers.per_example(apart) / np.diff(answers.offsets))[answers.example]
    rates, worker_rates = _pooled(answers, (apart - usual / 2).clip(min=0))
    weights = _weights(answers, rates)
    chosen = medoids.choose(weights)
    strings = answers.strings[chosen]
    merged: Merged | None = None

    def next_round() -> tuple[float, None]:
        nonlocal weights, worker_rates, chosen, strings, merged
        before = strings
        if merged is not None or not splice:
            rates, worker_rates = _pooled(answers, _error_rates(answers, strings))
            weights = _weights(answers, rates)
        is_first_merge = splice and merged is None
        if splice:
            merged = merge(aligner, strings, weights)
            strings = merged.strings
        else:
            chosen = medoids.choose(weights)
            strings = answers.strings[chosen]
        change = edits.distances(before, strings).sum() / max(sum(map(len, strings)), 1)
        return 1.0 if is_first_merge else change, None

    trace = loop.run("auto", next_round)
    workers = {"reliability": 1 - worker_rates[:-1]}
    if merged is None:
        return Estimate(take(answers.texts, chosen), strings, None, trace, workers)
    return Estimate(spell(answers, merged, weights), strings, merged.certainty, trace, workers)


def _error_rates(answers: Answers, strings: Array) -> Array:
    """Each answer's share of wrong words. Two answers without a third share the blame."""
    n_errors, n_words = errors(answers, strings)
    rates = n_errors / np.maximum(n_words, answers.tokens.lengths).clip(min=1)
    is_pair = (np.diff(answers.offsets) == 2) & ~answers.is_gold[answers.offsets[:-1]]
    return np.where(
        is_pair[answers.example], answers.per_example(rates)[answers.example] / 2, rates
    )


def _pooled(answers: Answers, own: Array) -> tuple[Array, Array]:
    """Shrink each worker's error rate to the crowd's, and each answer's to its worker's."""
    checked = answers.is_checked
    crowd = (own[checked].sum() + _USUAL_ERROR_RATE) / (checked.sum() + 1)
    workers = answers.per_worker(own * checked) + _IMAGINED_ANSWERS * crowd
    workers /= answers.per_worker(checked) + _IMAGINED_ANSWERS
    usual = workers[answers.worker]
    return usual + _OWN_SHARE * checked * (own - usual), workers


def _weights(answers: Answers, error_rates: Array) -> Array:
    """The log odds of a right word, plus a term that orders the answers that are mostly wrong."""
    right = 1 - error_rates.clip(0.005, 0.995)
    weights = np.log(right / (1 - right)).clip(min=0) + right
    weights /= np.diff(answers.offsets)[answers.example] ** _SHARED_MISTAKES
    return np.where(answers.is_gold, _GOLD_WEIGHT, weights)
