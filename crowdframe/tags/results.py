"""From the probabilities of the cells to tables."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from crowdframe._typing import Array
from crowdframe.inference.engine.loop import Trace
from crowdframe.tables.ids import take
from crowdframe.tables.results import count_columns, float_columns, ratio
from crowdframe.tables.tags import as_lists
from crowdframe.tags.encoding import Ticks
from crowdframe.tags.unticked import Unticked

_MOST_DENSE_ROWS = 1_000_000


@dataclass(frozen=True)
class Tagged:
    """What a method estimated."""

    ticks: Ticks
    probabilities: Array
    """Per cell."""
    unticked: Unticked
    truth: Array
    """Per cell, what the workers are scored against."""
    trace: Trace = field(default_factory=Trace)

    @classmethod
    def by_vote(cls, ticks: Ticks) -> "Tagged":
        shares = ticks.with_gold(ticks.shares)
        return cls(ticks, shares, Unticked.never(ticks), (shares > 0.5).astype(float))

    def consensus_table(self) -> pl.DataFrame:
        ticks, chosen = self.ticks, self.probabilities > 0.5
        tags = take(ticks.names, ticks.cell_tags[chosen])
        lists = as_lists(ticks.cell_examples[chosen], tags, ticks.n_examples)
        logs = self._by_example(np.log(np.maximum(self.probabilities, 1 - self.probabilities)))
        logs = logs + self.unticked.by_example(np.log1p(-self.unticked.table))
        is_seen = self._is_seen()
        return pl.DataFrame(
            [
                ticks.responses.example_ids.all,
                take(lists, np.where(is_seen, np.arange(ticks.n_examples), -1)),
                *float_columns(confidence=np.where(is_seen, np.exp(np.minimum(logs, 0)), np.nan)),
            ]
        )

    def probabilities_table(self) -> pl.DataFrame:
        ticks, n_tags = self.ticks, len(self.ticks.names)
        examples, tags, probabilities = ticks.cell_examples, ticks.cell_tags, self.probabilities
        if ticks.n_examples * n_tags <= _MOST_DENSE_ROWS:
            dense = self.unticked.table[self.unticked.levels]
            dense[examples, tags] = probabilities
            examples, tags = np.nonzero(np.broadcast_to(self._is_seen()[:, None], dense.shape))
            probabilities = dense[examples, tags]
        return pl.DataFrame(
            [
                take(ticks.responses.example_ids.all, examples),
                take(ticks.names, tags),
                *float_columns(probability=probabilities),
            ]
        )

    def workers_table(self) -> pl.DataFrame:
        ticks, responses = self.ticks, self.ticks.responses

        def by_worker(workers: Array, terms: Array | None = None) -> Array:
            sums = np.bincount(workers, terms, responses.n_workers)
            return responses.worker_ids.spread(sums, 0)

        n_labels, n_ticks = by_worker(responses.workers), by_worker(ticks.workers)
        right = by_worker(ticks.workers, ticks.per_tick(self.truth))
        missed_by_all = np.maximum(self.unticked.by_example(self.unticked.table), 0)
        to_find = (self._by_example(self.truth) + missed_by_all)[ticks.examples]
        return pl.DataFrame(
            [
                responses.worker_ids.all,
                *count_columns(n_labels=n_labels, n_ticks=n_ticks),
                *float_columns(
                    precision=ratio(right, n_ticks),
                    recall=np.minimum(ratio(right, by_worker(responses.workers, to_find)), 1),
                ),
            ]
        )

    def _by_example(self, of_cells: Array) -> Array:
        return np.bincount(self.ticks.cell_examples, of_cells, self.ticks.n_examples)

    def _is_seen(self) -> Array:
        return (self.ticks.n_responses > 0) | self.ticks.is_gold
