"""A fitted model, and its way back to tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np
import polars as pl

from crowdframe._threads import run_all
from crowdframe._typing import Array
from crowdframe.inference.engine import posterior as scores
from crowdframe.inference.engine.blocks import Block, LocalRun, Run
from crowdframe.inference.engine.loop import Trace
from crowdframe.inference.engine.posterior import POSTERIOR, Rule, Scores
from crowdframe.tables.encoding import Crowd, Ids
from crowdframe.tables.ids import take


@dataclass(frozen=True)
class Estimates:
    """What a method found, beside the posterior that it left in each block's state."""

    trace: Trace = field(default_factory=Trace)
    workers: Mapping[str, Array] = field(default_factory=dict)
    """The method's own worker columns; NaN is undefined."""
    example_columns: tuple[str, ...] = ()
    """The names in a block's state that join the consensus."""
    rule: Rule = field(default_factory=Rule)
    threshold: float | None = None
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    """A method with its options, ready for any run."""

    name: str
    fit: Callable[[Run], Estimates]

    def solve(self, run: Run) -> Estimates:
        estimates = self.fit(run)
        scores.settle(run)
        run.sum(_keep_only, (POSTERIOR, *estimates.example_columns))
        return estimates


class Examples(Protocol):
    """What decoding needs of a crowd, or of a cluster's shard of one."""

    @property
    def example_ids(self) -> Ids: ...
    @property
    def all_gold(self) -> Array: ...
    @property
    def classes(self) -> pl.Series: ...


def _keep_only(block: Block, names: tuple[str, ...]) -> None:
    for name in set(block.state) - set(names):
        del block.state[name]


def floats(name: str, values: Array) -> pl.Series:
    """Make a column in which what is undefined is null."""
    column = pl.Series(name, values, pl.Float64)
    return column.scatter(np.flatnonzero(~np.isfinite(values)), None)


def worker_table(run: Run, estimates: Estimates, ids: Ids) -> pl.DataFrame:
    own = {"accuracy": run.sum(scores.count_correct) / run.n_labels, **estimates.workers}
    n_labels = pl.Series("n_labels", ids.spread(run.n_labels, 0), pl.Int64)
    return pl.DataFrame(
        [ids.all, n_labels, *(floats(k, ids.spread(v, np.nan)) for k, v in own.items())]
    )


def class_table(run: Run) -> pl.DataFrame:
    totals = run.sum(scores.class_totals)[: len(run.classes)]
    shares = totals / run.n_examples if run.n_examples else totals * np.nan
    return pl.DataFrame([run.classes, floats("share", shares)])


def decisions(block: Block, classes: pl.Series, estimates: Estimates, seed: int) -> list[Array]:
    """A block's part of the consensus: class codes, confidence, ties and the method's columns."""
    own = [block.state[name] for name in estimates.example_columns]
    return [*scores.decide(block, classes, estimates.rule, seed), *own]


def consensus_table(
    crowd: Examples, decided: list[Array], own_names: tuple[str, ...]
) -> pl.DataFrame:
    """Decode ``decisions``. An example without a response gets its gold label, or null."""
    ids, all_gold, classes = crowd.example_ids, crowd.all_gold, crowd.classes
    codes, confidence, tied, *own = decided
    if ids.rows is not None:
        codes = np.where(all_gold >= 0, all_gold, ids.spread(codes, -1))
        confidence = np.where(all_gold >= 0, 1.0, ids.spread(confidence, np.nan))
    return pl.DataFrame(
        [
            ids.all,
            take(classes, codes),
            floats("confidence", confidence),
            pl.Series("tied", ids.spread(tied, False)),
            *(floats(n, ids.spread(v, np.nan)) for n, v in zip(own_names, own, strict=True)),
        ]
    )


def probability_table(crowd: Examples, blocks: list[Block]) -> pl.DataFrame:
    ids, all_gold, classes = crowd.example_ids, crowd.all_gold, crowd.classes
    parts, first = [], 0
    for block in blocks:
        entries = Scores.of(block.state[POSTERIOR])
        examples, codes = entries.rows()
        parts.append((examples + first, codes, np.minimum(entries.values, 1.0)))
        first += block.n_examples
    examples, codes, values = map(np.concatenate, zip(*parts, strict=True))
    if ids.rows is not None:
        examples = ids.rows[examples].astype(np.int64)
        only_gold = np.setdiff1d(np.flatnonzero(all_gold >= 0), ids.rows)
        places = np.searchsorted(examples, only_gold)
        examples = np.insert(examples, places, only_gold)
        codes = np.insert(codes, places, all_gold[only_gold])
        values = np.insert(values, places, 1.0)
    return pl.DataFrame(
        [take(ids.all, examples), take(classes, codes), floats("probability", values)]
    )


@dataclass(frozen=True)
class Fitted:
    """A model fitted to one crowd on this machine."""

    model: Model
    crowd: Crowd
    run: LocalRun
    estimates: Estimates

    @classmethod
    def of(cls, model: Model, crowd: Crowd, seed: int) -> "Fitted":
        run = LocalRun.of(crowd, seed)
        return cls(model, crowd, run, model.solve(run))

    def consensus(self) -> pl.DataFrame:
        crowd, estimates = self.crowd, self.estimates
        decide = partial(decisions, classes=crowd.classes, estimates=estimates, seed=self.run.seed)
        parts = run_all(decide, self.run.blocks)
        decided = [np.concatenate(column) for column in zip(*parts, strict=True)]
        return consensus_table(crowd, decided, estimates.example_columns)

    def build(self, name: str) -> pl.DataFrame | None:
        if name == "consensus":
            return self.consensus()
        if name == "probabilities":
            return probability_table(self.crowd, self.run.blocks)
        return summary_table(name, self.run, self.estimates, self.crowd.worker_ids)


def summary_table(name: str, run: Run, estimates: Estimates, workers: Ids) -> pl.DataFrame | None:
    """Build one of the tables that do not grow with the examples."""
    if name == "workers":
        return worker_table(run, estimates, workers)
    if name == "classes":
        return class_table(run)
    return estimates.trace.table() if name == "trace" else estimates.tables.get(name)
