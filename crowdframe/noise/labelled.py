"""A consensus matched with features, and the two kinds of table that come of it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from crowdframe._checks import check_number
from crowdframe._typing import Array, Table
from crowdframe.kernels.models.decoding import TIE_TOLERANCE
from crowdframe.learn.decisions import choose
from crowdframe.learn.features import feature_rows, training_features
from crowdframe.learn.fitting import Learner
from crowdframe.learn.running import Runner
from crowdframe.noise.panel import Panel
from crowdframe.tables.ids import dense_codes, take
from crowdframe.tables.schemas import gold_table, take_rows


@dataclass(frozen=True)
class Labelled:
    """The examples that can be judged: those with a label and features, if there are two."""

    consensus: pl.DataFrame
    """``example, label`` of every example, sorted."""
    places: Array
    """Where in ``consensus`` the judged examples lie."""
    codes: Array
    learner: Learner

    @classmethod
    def of(cls, features: Table, consensus: Table, seed: int) -> "Labelled":
        check_number("seed", seed, whole=True)
        known, columns = training_features(features)
        frame = gold_table(consensus, "consensus")
        frame = take_rows(frame, np.argsort(dense_codes(frame["example"])[0]))
        places = np.flatnonzero(frame["label"].is_not_null().to_numpy())
        examples = take(frame["example"], places)
        rows = feature_rows(examples, "consensus", known, columns, "They keep their labels.")
        judged = (rows >= 0) & ((rows >= 0).sum() > 1)
        codes, classes = dense_codes(take(frame["label"], places[judged]))
        learner = Learner(take_rows(columns, rows[judged]), classes, seed)
        return cls(frame, places[judged], codes.astype(np.int64), learner)

    @property
    def rows(self) -> Array:
        return np.arange(len(self.codes))

    @property
    def examples(self) -> pl.Series:
        return take(self.consensus["example"], self.places)

    def panel(self, runner: Runner) -> Panel:
        """Make a panel with its own copy of the codes."""
        return Panel(self.learner, self.codes.copy(), runner)

    def suspicion(self, probabilities: Array, rows: Array) -> Array:
        """Score labels from 0 to 1; above a half, another class is likelier."""
        own = np.arange(len(rows)), self.codes[rows]
        rivals = probabilities.copy()
        rivals[own] = 0
        lead = rivals.max(axis=1, initial=0) - probabilities[own]
        return (1 + np.where(np.abs(lead) > TIE_TOLERANCE, lead, 0)) / 2

    def objections(self, opinions: Iterable[Array], rows: Array) -> tuple[Array, Array]:
        """Count the models that reject each label; score by that, then by their mean suspicion."""
        counts, total, n_models = np.zeros(len(rows), np.int64), np.zeros(len(rows)), 0
        for probabilities in opinions:
            suspicion = self.suspicion(probabilities, rows)
            counts += suspicion > 0.5
            total += suspicion
            n_models += 1
        return counts, (counts + total / max(n_models, 1)) / (n_models + 1)

    def winners(self, scores: Array, rows: Array) -> Array:
        """Pick each row's best class. A tie that includes its label keeps it; another is drawn."""
        examples, codes = take(self.examples, rows), self.codes[rows]
        best, _ = choose(scores, examples, self.learner.classes, self.learner.seed)
        own = scores[np.arange(len(rows)), codes]
        return np.where(own >= scores.max(axis=1, initial=-np.inf) - TIE_TOLERANCE, codes, best)

    def votes(self, opinions: Iterable[Array], rows: Array) -> Array:
        """Count the models that choose each class."""
        counts = np.zeros((len(rows), len(self.learner.classes)))
        for probabilities in opinions:
            counts[np.arange(len(rows)), self.winners(probabilities, rows)] += 1
        return counts

    def flagged(self, noisy: Array, scores: Array) -> pl.DataFrame:
        """Make a filter's table. An example that was not judged has a null score."""
        return self.consensus.with_columns(
            pl.Series("noisy", self._spread(noisy, False)),
            pl.Series("score", self._spread(scores, np.nan), nan_to_null=True),
        )

    def corrected(self, codes: Array) -> pl.DataFrame:
        """Make a corrector's table."""
        new = take(self.learner.classes, self._spread(codes, -1))
        return self.consensus.with_columns(
            label=pl.coalesce(new, "label"),
            original="label",
            changed=pl.Series(self._spread(codes != self.codes, False)),
        )

    def _spread(self, values: Array, otherwise: float) -> Array:
        spread = np.full(self.consensus.height, otherwise)
        spread[self.places] = values
        return spread
