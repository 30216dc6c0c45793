"""Accuracy and cost of the methods for tags.

python benchmarks/tags.py FOLDER [--speed]

FOLDER holds NAME.parquet and NAME.gold.parquet for each real set.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from common import print_machine, print_table, seconds

import crowdframe as cf

CAREFUL = {"recall": 0.85, "spread": 0.1}
CROWDS = {
    "workers miss 40% of the tags": {},
    "the same, 1,000 tags": {"n_tags": 1000},
    "the same, 3 responses per example": {"per_example": 3},
    "careful workers": CAREFUL,
    "40% over-tickers": CAREFUL | {"over_tickers": 0.4},
    "40% spammers": CAREFUL | {"spammers": 0.4},
    "3 tags": CAREFUL | {"n_tags": 3, "tags_per_example": 1},
    "2 responses per example": CAREFUL | {"per_example": 2},
    "3 responses per worker": CAREFUL | {"per_example": 3, "n_workers": 1000},
    "10 examples, 3 workers": CAREFUL | {"n_examples": 10, "n_workers": 3},
}
SEEDS = range(10, 15)


def tempted(seed):
    """Careful workers, who each tick an example's one tempting tag a quarter of the time."""
    labels, gold, _ = cf.simulate.tags(**CAREFUL, seed=seed)
    rng = np.random.default_rng(seed)
    lure = pl.Series(rng.integers(30, size=gold.height)[labels["example"]])
    ticked = pl.when(pl.Series(rng.random(labels.height) < 0.25)).then(lure)
    return labels.with_columns(pl.concat_list("label", ticked)), gold


def confused(seed):
    """Careful workers, who each add the neighbour of a true tag a quarter of the time."""
    labels, gold, _ = cf.simulate.tags(**CAREFUL, seed=seed)
    rng, true = np.random.default_rng(seed), dict(gold.rows())
    added = [[(t + 1) % 30 for t in true[e] if rng.random() < 0.25] for e in labels["example"]]
    return labels.with_columns(
        pl.concat_list("label", pl.Series(added, dtype=gold["label"].dtype))
    ), gold


MISLED = {"one tempting wrong tag per example": tempted, "each true tag has a look-alike": confused}


def scores(labels, gold):
    """F1 of the vote and of auto, and what a tenth of the gold adds to auto on the rest."""

    def f1(result, truth):
        return cf.tags.evaluate(result, truth)["f1"].item()

    shuffled, n_known = gold.sample(fraction=1, shuffle=True, seed=0), gold.height // 10
    known, rest = shuffled[:n_known], shuffled[n_known:]
    plain, informed = cf.tags.infer(labels), cf.tags.infer(labels, gold=known)
    vote = cf.tags.infer(labels, "majority_vote")
    return f1(vote, gold), f1(plain, gold), f1(informed, rest) - f1(plain, rest)


def accuracy_rows(folder):
    for path in sorted(folder.glob("*.gold.parquet")):
        name = path.name.removesuffix(".gold.parquet")
        yield name, *scores(pl.read_parquet(folder / f"{name}.parquet"), pl.read_parquet(path))
    for name, options in CROWDS.items():
        runs = [scores(*cf.simulate.tags(**options, seed=seed)[:2]) for seed in SEEDS]
        yield name, *np.mean(runs, axis=0)
    for name, crowd in MISLED.items():
        yield name, *np.mean([scores(*crowd(seed)) for seed in SEEDS], axis=0)


def speed_rows():
    def polars_vote(labels):
        ticks = labels.with_columns(n=pl.len().over("example")).explode(
            "label", empty_as_null=False
        )
        return ticks.group_by("example", "label").agg(pl.len() / pl.col("n").first())

    for n_examples, n_tags in [(20_000, 30), (200_000, 30), (200_000, 5000)]:
        labels = cf.simulate.tags(n_examples, 2000, n_tags).labels
        cf.tags.aggregate(labels.head(50))
        peer = seconds(lambda labels=labels: polars_vote(labels), 3)
        ours = (seconds(lambda m=m, x=labels: cf.tags.aggregate(x, m)) for m in cf.tags.METHODS)
        yield f"{labels.height:,}", f"{n_tags:,}", peer, *(time / peer for time in ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--speed", action="store_true", help="measure time instead of accuracy")
    arguments = parser.parse_args()
    if arguments.speed:
        print_machine()
        ratios = [f"{method} / Polars" for method in cf.tags.METHODS]
        print_table(["responses", "tags", "a vote in Polars, s", *ratios], speed_rows(), 2)
    else:
        header = ["crowd", "majority_vote", "auto", "gain from 10% gold"]
        print_table(header, accuracy_rows(arguments.folder))
