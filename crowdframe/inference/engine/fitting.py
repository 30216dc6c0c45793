"""A model, and its fit to one crowd on this machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from crowdframe._messages import listing
from crowdframe.errors import InputError
from crowdframe.inference.engine.blocks import Block, Run
from crowdframe.inference.engine.decoding import (
    Estimates,
    consensus_table,
    probability_table,
    summary_table,
)
from crowdframe.inference.engine.local import LocalRun
from crowdframe.inference.engine.settling import settle
from crowdframe.inference.result import Inference
from crowdframe.tables.encoding import Crowd
from crowdframe.tables.ids import positions, stable_keys, take
from crowdframe.tables.schemas import take_rows

_FOLDS = 5


@dataclass(frozen=True)
class Model(ABC):
    """A method with its options checked: a built-in one, or a user's function."""

    name: str

    @abstractmethod
    def infer(self, crowd: Crowd, seed: int, is_group: bool = False) -> Inference:
        """Fit an encoded crowd, which holds any gold and history."""

    def held_out(
        self, crowd: Crowd, seed: int, is_group: bool, blind: Inference | None = None
    ) -> pl.DataFrame:
        """The gold examples as inferred without their gold.

        That is taken from ``blind``, or else from fits that each lack a fifth of the gold.
        """
        ids = crowd.example_ids
        rows = np.flatnonzero(crowd.all_gold >= 0)
        answered = rows[ids.spread(np.ones(crowd.n_examples, bool), False)[rows]]
        answered = answered[np.argsort(stable_keys(take(ids.all, answered), seed))]
        unanswered = take(ids.all, np.setdiff1d(rows, answered))
        nothing = take(crowd.classes, np.full(len(unanswered), -1))
        types = {"probability": pl.Float64, "chosen": pl.Boolean}
        figures = [pl.Series(name, [None] * len(unanswered), kind) for name, kind in types.items()]
        table = pl.DataFrame([unanswered, nothing, *figures])
        n_folds = _FOLDS if blind is None else 1
        for fold in range(min(n_folds, len(answered))):
            hidden = answered[fold::n_folds]
            if n_folds > 1 or blind is None:
                blind = self.infer(crowd.without_gold(hidden), seed, is_group)
            places = positions(blind.probabilities["example"], take(ids.all, hidden))
            found = take_rows(blind.probabilities, np.flatnonzero(places >= 0))
            chosen = take(blind.consensus["label"], hidden[places[places >= 0]])
            table.vstack(found.hstack([(found["label"] == chosen).alias("chosen")]), in_place=True)
        return table


@dataclass(frozen=True)
class BlockModel(Model):
    """A built-in method, whose ``fit`` takes any run."""

    fit: Callable[[Run], Estimates]
    two_class: bool = False
    may_collapse: bool = True
    is_one_kernel: bool = False

    def solve(self, run: Run) -> Estimates:
        if self.two_class and run.n_classes > 2:
            raise InputError(
                f"{self.name} is for two classes, but there are {run.n_classes:,}: "
                f"{listing(run.classes)}. Use another method, such as 'auto' or 'dawid_skene'."
            )
        estimates = self.fit(run)
        # The fit may have worked on altered blocks; the tables are about the responses as given.
        posterior = estimates.posterior.on(run)
        warning = settle(posterior, self.name, self.may_collapse)
        return replace(estimates, posterior=posterior, warning=warning)

    def infer(self, crowd: Crowd, seed: int, is_group: bool = False) -> Inference:
        return self.decoded(crowd, self.solve(LocalRun.of(crowd, seed, is_group)))

    def decoded(self, crowd: Crowd, estimates: Estimates) -> Inference:
        """The result whose tables are built from these estimates."""
        run = estimates.posterior.run

        def build(name: str) -> pl.DataFrame | None:
            if name == "consensus":
                return consensus_table(crowd, estimates.decisions().parts)
            if name == "probabilities":
                return probability_table(crowd, estimates.posterior.parts)
            if name != "held_out":
                return summary_table(name, estimates, crowd.worker_ids)
            blind = None
            if estimates.held_out is not None:
                # A rule with costs would choose the gold, wherever the blocks have it.
                posterior = estimates.held_out().on(run.on(run.map(Block.without_gold)))
                blind = self.decoded(
                    crowd.without_gold(crowd.all_gold >= 0),
                    Estimates(posterior, rule=estimates.rule),
                )
            return self.held_out(crowd, run.seed, run.is_group, blind)

        converged, threshold = estimates.trace.converged, estimates.threshold
        return Inference(self.name, converged, threshold, build, _warning=estimates.warning)
