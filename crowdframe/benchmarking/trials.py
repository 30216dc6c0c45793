"""One method on one draw of one data set."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from crowdframe.analysis.scoring.evaluation import evaluate
from crowdframe.analysis.scoring.timing import timed
from crowdframe.benchmarking.sources import Tables
from crowdframe.errors import InputError
from crowdframe.inference import Inference, MethodLike, infer_encoded, takes
from crowdframe.tables.columns import EXAMPLE_NAMES, LABELS_SYNONYMS, find_columns
from crowdframe.tables.datasets.sampling import sample_labels
from crowdframe.tables.encoding import encode, known_gold
from crowdframe.tables.ids import as_ids, dense_codes
from crowdframe.tables.randomness import random_order
from crowdframe.tables.schemas import without_nulls

Row = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """What all trials of a benchmark share."""

    kind: str
    gold_size: int
    per_example: int | None
    seed: int

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in vars(self).items())


def run_trial(tables: Tables | str, method: MethodLike, repeat: int, settings: Settings) -> Row:
    """Return the scores and seconds, or the error. ``tables`` is an error if they did not load."""
    if isinstance(tables, str):
        return {"error": tables}
    try:
        return _scores(*tables, method, settings.seed + repeat, settings)
    except Exception as error:  # One method's failure must not end a long run.
        return {"error": described(error)}


def described(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _scores(
    labels: pl.DataFrame, gold: pl.DataFrame, method: MethodLike, seed: int, settings: Settings
) -> Row:
    is_classes = settings.kind == "classes"
    package = importlib.import_module(f"crowdframe.{'inference' if is_classes else settings.kind}")
    if settings.per_example is not None:
        sample = sample_labels if is_classes else _sample_workers
        labels = sample(labels, settings.per_example, seed=seed)
    given, scored = _split_gold(known_gold(gold) if is_classes else gold, settings.gold_size, seed)

    def fit() -> Inference:
        if is_classes:
            quiet = {"progress": False} if takes(method, "progress") else {}
            inference = infer_encoded(encode(labels, given), method, seed=seed, **quiet)
        else:
            inference = package.infer(labels, method, gold=given, seed=seed)
        _ = inference.consensus
        return inference

    result, seconds = timed(fit)
    if is_classes:
        scores = evaluate(result.consensus, scored, probabilities=result.probabilities)
    else:
        scores = package.evaluate(result, scored)
    return scores.row(0, named=True) | {"seconds": seconds}


def _split_gold(
    gold: pl.DataFrame, size: int, seed: int
) -> tuple[pl.DataFrame | None, pl.DataFrame]:
    """Draw the gold that the methods are given; the rest is scored."""
    if size == 0:
        return None, gold
    key = find_columns(gold.columns, {"example": (*EXAMPLE_NAMES, "model")}, "gold")["example"]
    codes, ids = dense_codes(without_nulls(as_ids(gold[key], "gold"), "gold"))
    if size >= len(ids):
        raise InputError(
            f"gold_size={size:,} leaves none of the {len(ids):,} gold examples to score."
        )
    is_given = np.isin(codes, random_order(ids, seed, "benchmark gold")[:size])
    return gold.filter(is_given), gold.filter(~is_given)


def _sample_workers(labels: pl.DataFrame, n: int, *, seed: int) -> pl.DataFrame:
    """Keep the answers of at most ``n`` workers per example; an answer may have several rows."""
    roles = ["worker", "example"]
    found = find_columns(labels.columns, {role: LABELS_SYNONYMS[role] for role in roles}, "labels")
    ids = pl.DataFrame([as_ids(labels[found[role]], "labels").alias(role) for role in roles])
    kept = sample_labels(ids.unique().with_columns(label=0), n, seed=seed)
    rows = ids.with_row_index().join(kept, roles, "semi", maintain_order="left")
    return labels[rows["index"]]
