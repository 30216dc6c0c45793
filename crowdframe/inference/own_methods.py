"""A user's function as a method: calling it, and completing the tables that it does not return."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.errors import InputError
from crowdframe.inference.engine.decoding import worker_table
from crowdframe.inference.engine.fitting import Model
from crowdframe.inference.engine.loop import Trace
from crowdframe.inference.engine.posterior import Rule, decide
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import Crowd, all_classes, class_codes
from crowdframe.tables.frames import to_frame
from crowdframe.tables.ids import positions, shared_positions, take
from crowdframe.tables.posterior import SparsePosterior
from crowdframe.tables.results import float_columns, ratio
from crowdframe.tables.schemas import gold_table, numbers_column, probabilities_table, take_rows


@dataclass(frozen=True)
class FunctionModel(Model):
    """A function from a labels table to a consensus, a probabilities table or an ``Inference``."""

    function: Callable[..., Any]
    options: Mapping[str, Any]

    def infer(self, crowd: Crowd, seed: int, is_group: bool = False) -> Inference:
        named = inspect.signature(self.function).parameters
        offered = {"gold": crowd.gold_table(), "history": crowd.history_table(), "seed": seed}
        bound = getattr(self.function, "keywords", {})  # What a partial has fixed stays fixed.
        given = {k: value for k, value in offered.items() if k in named and k not in bound}
        result = self.function(crowd.table.clone(), **given, **self.options)
        what, own = f"The result of {self.name}", None
        if isinstance(result, Inference):
            own, tables = result, _tables(crowd, result.consensus, result.probabilities, seed, what)
            tables = {name: tables[name] for name in ("consensus", "probabilities")}
        elif "probability" in (frame := to_frame(result, what)):
            tables = _tables(crowd, None, frame, seed, what)
        else:
            tables = _tables(crowd, frame, None, seed, what)

        def build(name: str) -> pl.DataFrame | None:
            if name == "held_out":
                return self.held_out(crowd, seed, is_group)
            return tables.get(name) if own is None or name in tables else own._build(name)

        return (
            Inference(self.name, True, None, build)
            if own is None
            else replace(own, method=self.name, _build=build)
        )


def _tables(
    crowd: Crowd,
    consensus: pl.DataFrame | None,
    probabilities: pl.DataFrame | None,
    seed: int,
    what: str,
) -> dict[str, pl.DataFrame]:
    """Make all tables from one of the two. An example that the function left out gets nulls."""
    ids, n_examples = crowd.example_ids.all, len(crowd.example_ids.all)
    if consensus is not None:
        others = [name for name in consensus.columns if name not in ("example", "label")]
        consensus = gold_table(consensus, what, others)
    given = consensus if probabilities is None else probabilities_table(probabilities, what)
    assert given is not None
    classes = all_classes(crowd.classes, given.drop_nulls("label"), None, what)
    rows = shared_positions(given["example"], ids, what, "labels")
    if (rows < 0).any():
        stranger = given["example"][int(rows.argmin())]
        raise InputError(f"{what} has the example {stranger!r}, which labels does not have.")
    recoded = np.append(positions(crowd.classes, classes), -1)
    gold = recoded[crowd.all_gold]

    if probabilities is not None:
        codes, values = class_codes(given["label"], classes), given["probability"].to_numpy()
        posterior = SparsePosterior.of(rows, codes, values, n_examples)
    own = pl.DataFrame()
    if consensus is None:
        known = np.flatnonzero(posterior.known)
        compact = posterior._replace(offsets=np.unique(posterior.offsets).astype(np.int64))
        codes, confidence, tied = np.full(n_examples, -1), np.zeros(n_examples), gold < -1
        decided = decide(compact, take(ids, known), gold[known], classes, Rule(), seed)
        codes[known], confidence[known], tied[known] = decided
    else:
        own = take_rows(consensus, positions(ids, consensus["example"]))
        codes, confidence = class_codes(own["label"], classes), _confidence(own, what)
        tied = own["tied"].fill_null(False).to_numpy() if "tied" in own else gold < -1
        own = own.drop("example", "label", "confidence", "tied", strict=False)
        if probabilities is None:
            posterior = _spread(codes, confidence, len(classes))

    posterior, codes = posterior.with_gold(gold), np.where(gold >= 0, gold, codes)
    confidence = np.where(gold >= 0, 1.0, np.where(codes >= 0, confidence, np.nan))
    decision = take(classes, codes), *float_columns(confidence=confidence)
    entries = take(ids, posterior.examples()), take(classes, posterior.classes)
    totals = np.bincount(posterior.classes, posterior.probabilities, len(classes))
    return {
        "consensus": pl.DataFrame([ids, *decision, pl.Series("tied", tied & (gold < 0)), *own]),
        "probabilities": pl.DataFrame([*entries, *float_columns(probability=posterior[2])]),
        "workers": _workers(crowd, posterior, recoded[crowd.labels], len(classes)),
        "classes": pl.DataFrame([classes, *float_columns(share=ratio(totals, totals.sum()))]),
        "trace": Trace().table(),
    }


def _confidence(consensus: pl.DataFrame, what: str) -> Array:
    if "confidence" not in consensus:
        return np.ones(consensus.height)
    return (
        numbers_column(consensus["confidence"].fill_null(1), what, 1 + 1e-6).to_numpy().clip(0, 1)
    )


def _spread(codes: Array, confidence: Array, n_classes: int) -> SparsePosterior:
    """Give each label its confidence, and the other classes equal parts of the rest."""
    unsure = np.flatnonzero((codes >= 0) & (confidence < 1) & (n_classes > 1))
    sure = np.setdiff1d(np.flatnonzero(codes >= 0), unsure)
    examples, classes = unsure.repeat(n_classes), np.tile(np.arange(n_classes), len(unsure))
    rest = (1 - confidence[examples]) / max(n_classes - 1, 1)
    values = np.where(classes == codes[examples], confidence[examples], rest)
    return SparsePosterior.of(
        np.append(examples, sure),
        np.append(classes, codes[sure]),
        np.append(values, np.ones(len(sure))),
        len(codes),
    )


def _workers(
    crowd: Crowd, posterior: SparsePosterior, labels: Array, n_classes: int
) -> pl.DataFrame:
    examples = crowd.example_ids.gather(np.arange(len(crowd.all_gold)))[crowd.examples()]
    cells, wanted = (
        posterior.examples() * n_classes + posterior.classes,
        examples * n_classes + labels,
    )
    places = np.searchsorted(cells, wanted)
    support = np.append(posterior.probabilities, 0)[places] * (
        np.append(cells, -1)[places] == wanted
    )
    n_labels, n_judged, n_correct = (
        np.bincount(crowd.workers, weights, crowd.n_workers)
        for weights in (None, posterior.known[examples], support)
    )
    return worker_table(crowd.worker_ids, n_labels, accuracy=ratio(n_correct, n_judged))
