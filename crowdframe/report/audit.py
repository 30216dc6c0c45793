"""Computing every number that the report shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from crowdframe.analysis.agreement.api import agreement
from crowdframe.analysis.coverage import infer_every_example
from crowdframe.analysis.decisions.review import queue_of
from crowdframe.analysis.scoring.evaluation import evaluate, evaluate_classes
from crowdframe.analysis.workers.confusions import confusion
from crowdframe.analysis.workers.pairs import worker_pairs
from crowdframe.analysis.workers.quality import quality_by_peers
from crowdframe.analysis.workers.spam import LIKELY_SPAM
from crowdframe.inference import Inference, MethodLike, infer_encoded
from crowdframe.tables.duplicates import workers_per_example
from crowdframe.tables.encoding import Crowd, encode, known_gold
from crowdframe.tables.ids import dense_codes, positions, take
from crowdframe.tables.responses import summarize

CONFIDENT = 0.9
SUSPECT = 0.5
"""No pair of real workers in the accuracy benchmark's main suite reaches this suspicion."""
ENOUGH_GOLD = 30
SPAM, CONTRARY, COPIES, WEAK = "Likely spam", "Systematically wrong", "Shares mistakes", "Weak"
FINE, UNKNOWN, UNJUDGED = "No concern", "Too little to tell", "Cannot be judged"
FLAGS = SPAM, CONTRARY, COPIES, WEAK
VERDICTS = {
    SPAM: f"A spam score of {LIKELY_SPAM:.2f} or more: the answers say almost nothing.",
    CONTRARY: "The answers follow the true class, but are right less often than a guess.",
    COPIES: "Part of a flagged pair.",
    WEAK: "Even the top of the interval is ten points below the typical worker.",
    FINE: "None of the checks found anything.",
    UNKNOWN: "The interval is over 50 points wide.",
    UNJUDGED: "No example in common with another worker, or with gold.",
}
_MAX_PAIRS = 5000
_MIN_OVERLAP = 5
_WEAKER_BY = 0.1


@dataclass(frozen=True)
class Audit:
    """Checked responses and gold, and the results derived from them, each computed on first use."""

    labels: pl.DataFrame
    gold: pl.DataFrame | None
    method: MethodLike
    seed: int

    @cached_property
    def summary(self) -> dict[str, int]:
        return summarize(self.labels).row(0, named=True)

    @cached_property
    def crowd(self) -> Crowd:
        return encode(self.labels)

    @cached_property
    def fit(self) -> Inference:
        """The inference without gold, so that gold can test it."""
        return infer_every_example(self.crowd, self.method, seed=self.seed)

    @cached_property
    def _fit_with_gold(self) -> tuple[Crowd, Inference]:
        if self.gold is None:
            return self.crowd, self.fit
        crowd = encode(self.labels, self.gold)
        return crowd, infer_every_example(crowd, self.method, seed=self.seed)

    @cached_property
    def confidence(self) -> np.ndarray:
        """The confidence of each example that has a response."""
        rows = positions(self.crowd.example_ids.coded, self.fit.consensus["example"])
        return take(self.fit.consensus["confidence"], rows).to_numpy()

    @cached_property
    def n_single(self) -> int:
        """The number of examples that only one worker answered."""
        return int((workers_per_example(self.crowd) == 1).sum())

    @cached_property
    def n_unanswered_gold(self) -> int:
        """The number of gold examples that nobody answered."""
        return 0 if self.gold is None else known_gold(self.gold).height - self.n_gold

    @cached_property
    def n_gold(self) -> int:
        """The number of gold examples that somebody answered."""
        return int((self._fit_with_gold[0].gold >= 0).sum())

    @cached_property
    def scores(self) -> dict[str, float] | None:
        """On gold: the ``accuracy``, the mean ``confidence``, and the accuracy of the ``vote``."""
        if self.gold is None or not self.n_gold:
            return None
        vote = infer_encoded(self.crowd, "majority_vote", seed=self.seed).consensus
        return {
            "accuracy": evaluate(self.fit.consensus, self.gold)["accuracy"].item(),
            "vote": evaluate(vote, self.gold)["accuracy"].item(),
            "confidence": float(self.confidence[self._fit_with_gold[0].gold >= 0].mean()),
        }

    @cached_property
    def classes(self) -> pl.DataFrame:
        """``label, n_examples, alpha`` and, with gold, ``recall``; the largest class first."""
        names, chosen = self.crowd.classes, self.fit.consensus["label"].drop_nulls()
        table = pl.DataFrame(
            {
                "label": names,
                "n_examples": np.bincount(positions(chosen, names), minlength=len(names)),
                "alpha": agreement(self.labels, per_class=True, seed=self.seed)["alpha"],
            }
        )
        if self.gold is not None and self.n_gold:
            scores = evaluate_classes(self.fit.consensus, self.gold)
            table = table.with_columns(take(scores["recall"], positions(names, scores["label"])))
        return table.sort("n_examples", descending=True, maintain_order=True)

    @cached_property
    def agreement(self) -> dict[str, float]:
        return agreement(self.labels, seed=self.seed).row(0, named=True)

    @cached_property
    def alpha_without_flagged(self) -> float | None:
        """Alpha among the workers who are not flagged as poor."""
        flagged = self.flagged(SPAM, CONTRARY, WEAK)["worker"]
        if flagged.is_empty():
            return None
        others = self.labels.filter(positions(self.labels["worker"], flagged) < 0)
        return agreement(others)["alpha"].item()

    @cached_property
    def confusion(self) -> pl.DataFrame:
        """The confusion table of all workers as one."""
        pooled = self.labels.with_columns(worker=0)
        return confusion(pooled, self._fit_with_gold[1].consensus.select("example", "label"))

    @cached_property
    def pairs_by_gold(self) -> bool:
        return self.n_gold >= max(self.crowd.n_examples / 2, 1)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        truth = self.gold if self.pairs_by_gold else None
        pairs = worker_pairs(self.labels, truth, min_overlap=_MIN_OVERLAP, limit=_MAX_PAIRS)
        suspicion = pl.col("suspicion")
        return pairs.filter(suspicion > 0).with_columns(suspect=suspicion >= SUSPECT)

    @cached_property
    def suspect_groups(self) -> list[list[object]]:
        """The groups of workers that suspect pairs link."""
        return _connected_groups(self.pairs.filter("suspect"))

    @cached_property
    def identical_groups(self) -> list[list[object]]:
        """Groups with identical responses, including mistakes, but too few to be suspect."""
        pairs = self.pairs.filter(~pl.col("suspect"), pl.col("shared_mistakes") >= 3, agreement=1.0)
        workers = self._quality
        sizes = (
            take(workers["n_labels"], positions(pairs[side], workers["worker"]))
            for side in ("worker_a", "worker_b")
        )
        return _connected_groups(pairs.filter(pl.col("overlap") == size for size in sizes))

    @cached_property
    def _quality(self) -> pl.DataFrame:
        crowd, fit = self._fit_with_gold
        return quality_by_peers(crowd, fit)

    @cached_property
    def typical_accuracy(self) -> float | None:
        """The median accuracy of the workers, weighted by their numbers of responses."""
        judged = self._quality.drop_nulls("accuracy").sort("accuracy")
        done = judged["n_labels"].to_numpy().cumsum()
        return judged["accuracy"][int(np.searchsorted(done, done[-1] / 2))] if len(done) else None

    @cached_property
    def workers(self) -> pl.DataFrame:
        """``worker_quality``'s table with a ``verdict``; those who need attention come first."""
        suspects = self.pairs.filter("suspect")
        linked = dense_codes(suspects["worker_a"].clone().append(suspects["worker_b"]))[1]
        high, spam = pl.col("high"), pl.col("spam_score")
        verdicts = {
            SPAM: spam >= LIKELY_SPAM,
            CONTRARY: (high < 1 / max(self._fit_with_gold[0].n_classes, 2)) & (spam < 0.5),
            COPIES: pl.lit(pl.Series(positions(self._quality["worker"], linked) >= 0)),
            WEAK: high < (self.typical_accuracy or 0) - _WEAKER_BY,
            FINE: high - pl.col("low") < 0.5,
            UNKNOWN: high.is_not_null(),
            UNJUDGED: high.is_null(),
        }
        verdict = pl.coalesce(pl.when(rule).then(pl.lit(name)) for name, rule in verdicts.items())
        table = self._quality.with_columns(verdict=verdict.cast(pl.Enum(list(verdicts))))
        flagged = pl.col("verdict").is_in(FLAGS)
        within = pl.when(flagged).then(-pl.col("n_labels")).otherwise("accuracy")
        return table.sort("verdict", within, maintain_order=True)

    def flagged(self, *verdicts: str) -> pl.DataFrame:
        """The workers with one of these verdicts."""
        return self.workers.filter(pl.col("verdict").is_in(verdicts))

    @cached_property
    def queue(self) -> pl.DataFrame:
        """The rows of the review queue whose label is missing or has low confidence."""
        crowd, fit = self._fit_with_gold
        queue = queue_of(crowd, fit.consensus, fit.probabilities, None, self.seed)
        return queue.filter(pl.col("confidence").fill_null(0) < CONFIDENT)


def _connected_groups(pairs: pl.DataFrame) -> list[list[object]]:
    """Join pairs that share a worker into groups, the largest first."""
    group_of: dict[object, list[object]] = {}
    for first, second in pairs.select("worker_a", "worker_b").rows():
        group, other = group_of.setdefault(first, [first]), group_of.setdefault(second, [second])
        if group is not other:
            group += other
            group_of.update(dict.fromkeys(other, group))
    return sorted({id(group): group for group in group_of.values()}.values(), key=len, reverse=True)
