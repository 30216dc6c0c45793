"""What every method shares: from the caller's table to words, and from texts to tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from crowdframe._typing import Array, By, Table
from crowdframe.inference import Inference
from crowdframe.inference.engine.loop import Trace
from crowdframe.kinds import Fit
from crowdframe.tables.ids import take
from crowdframe.tables.results import count_columns, float_columns, ratio
from crowdframe.texts import edits
from crowdframe.texts.answers import Answers
from crowdframe.texts.tables import KIND


@dataclass(frozen=True)
class Estimate:
    """One text per answered example, both as typed and in the form of ``Answers.strings``."""

    texts: pl.Series
    strings: Array
    confidence: Array | None = None
    """By default, the answers' mean similarity to the text."""
    trace: Trace = field(default_factory=Trace)
    workers: Mapping[str, Array] = field(default_factory=dict)


def run_method(
    name: str,
    estimate: Callable[[Answers], Estimate],
    labels: Table,
    gold: Table | None,
    by: By,
    seed: int,
    distinct: bool = False,
) -> Inference:
    """The body of a method: call ``estimate`` on each group, and make the tables."""

    def fit(frame: pl.DataFrame, known: pl.DataFrame | None, seed: int) -> Fit:
        answers = Answers.of(frame, known, seed, distinct)
        return _tables(answers, estimate(answers))

    return KIND.solve(name, fit, labels, gold, by, seed)


def errors(answers: Answers, strings: Array) -> tuple[Array, Array]:
    """Each answer's word edits to its example's string, and that string's number of words."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings)) - 1
    return edits.distances(answers.strings, strings[answers.example]), lengths[answers.example]


def _tables(answers: Answers, estimate: Estimate) -> Fit:
    gold = np.flatnonzero(answers.is_gold)
    known, strings = answers.example[gold], estimate.strings.copy()
    texts = estimate.texts.clone().scatter(known, take(answers.texts, gold))
    strings[known] = answers.strings[gold]
    n_errors, n_words = errors(answers, strings)
    confidence = estimate.confidence
    if confidence is None:
        distances = n_errors / np.maximum(n_words, answers.tokens.lengths).clip(min=1)
        confidence = 1 - answers.per_example(distances) / np.diff(answers.offsets)
    confidence[known] = 1
    rows = np.full(len(answers.examples), -1)
    rows[answers.answered] = np.arange(len(answers.answered))
    columns = [texts.alias("label"), *float_columns(confidence=confidence)]
    consensus = pl.DataFrame([answers.examples, *(take(column, rows) for column in columns)])

    n_labels = answers.per_worker(np.ones(len(n_errors)))[:-1]
    wer = ratio(*(answers.per_worker(n * answers.is_checked) for n in (n_errors, n_words)))[:-1]
    own = {name: np.where(n_labels, values, np.nan) for name, values in estimate.workers.items()}
    workers = [answers.workers, *count_columns(n_labels=n_labels), *float_columns(wer=wer, **own)]
    return Fit(consensus, pl.DataFrame(workers), estimate.trace)
