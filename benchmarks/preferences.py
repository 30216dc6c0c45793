"""Leaderboards: accuracy on real sets, coverage of intervals, speed against evalica, and growth.

python benchmarks/preferences.py accuracy DATA
python benchmarks/preferences.py coverage
python benchmarks/preferences.py speed
python benchmarks/preferences.py growth

DATA has the folder preferences/, with NAME.parquet and NAME.gold.parquet.
"""

import argparse
import time
from functools import partial

import numpy as np
import polars as pl
from common import peer_figures, print_growth, print_machine, print_table, real_sets, timed

import crowdframe as cf

METHODS = ("win_rate", "bradley_terry", "auto")
BY_PROMPT = {"n_comparisons": 5000, "n_prompts": 40, "spread": 0.5}
CROWDS = {
    "10 items, 2,000 comparisons": ({}, "auto"),
    "100 items, 20,000 comparisons": ({"n_comparisons": 20_000, "n_items": 100}, "auto"),
    "5 items, 40 comparisons": ({"n_comparisons": 40, "n_items": 5, "n_workers": 3}, "auto"),
    "200 items, 1,000 comparisons": ({"n_comparisons": 1000, "n_items": 200}, "auto"),
    "the same, scores twice as far apart": (
        {"n_comparisons": 1000, "n_items": 200, "spread": 2},
        "auto",
    ),
    "1,000 workers with 5 comparisons each, 30% careless": (
        {"n_comparisons": 5000, "n_items": 20, "n_workers": 1000, "careless": 0.3},
        "auto",
    ),
    "40 prompts, resampled by row": (BY_PROMPT, "row"),
    "40 prompts, resampled by prompt": (BY_PROMPT, "prompt"),
}


def accuracy(folder):
    # One public set compares an item with itself in two rows, which crowdframe refuses.
    sets = {
        name: (labels.filter(pl.col("left") != pl.col("right")), gold)
        for name, labels, gold in real_sets(folder, "preferences")
    }
    figures = peer_figures(folder, "preferences")
    for method in METHODS:
        figures[f"`{method}`"] = {
            name: cf.preferences.evaluate(cf.preferences.aggregate(labels, method), gold)[0, 0]
            for name, (labels, gold) in sets.items()
        }
    rows = [(method, [own.get(name) for name in sets]) for method, own in figures.items()]
    rows = [[method, *own, None if None in own else float(np.mean(own))] for method, own in rows]
    print_table(["Spearman", *sets, "mean"], rows)


def share_covered(method, options, resample, seed):
    labels, gold, _ = cf.simulate.preferences(**options, seed=seed)
    board = cf.preferences.aggregate(labels, method, resample=resample).join(gold, "item")
    return board.select(pl.col("score_right").is_between("low", "high").mean()).item()


def coverage():
    def mean(*case):
        return float(np.mean([share_covered(*case, seed) for seed in range(100, 200)]))

    rows = ([name, *(mean(m, *case) for m in METHODS[1:])] for name, case in CROWDS.items())
    print_table(["share of true scores in the 95% interval", *METHODS[1:]], rows)


def speed_rows(clock):
    import evalica

    labels = cf.simulate.preferences(1_000_000, 100, 1000, ties=0.1, careless=0.1).labels
    named = labels.with_columns(("model " + pl.col("left", "right").cast(pl.String)).name.keep())
    sides = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    winners = [sides[label] for label in labels["label"]]
    for ids, table in {"integers": labels, "text": named}.items():
        # Lists are evalica's fastest input, and making them is not timed.
        calls = [
            partial(
                evalica.bradley_terry, table["left"].to_list(), table["right"].to_list(), winners
            )
        ]
        calls += [partial(cf.preferences.aggregate, table, method) for method in METHODS[1:]]
        times = np.median([[timed(call, clock)[1] for call in calls] for _ in range(6)][1:], axis=0)
        yield [ids, *times, *(times[0] / times[1:])]


def speed(clock):
    print_machine()
    header = ["item ids", "evalica, s", "bradley_terry, s", "auto, s"]
    header += ["bradley_terry, times as fast", "auto, times as fast"]
    print_table(header, speed_rows(clock), digits=2, title="1,000,000 comparisons of 100 items")


def growth():
    print_machine()
    calls = {method: partial(cf.preferences.infer, method=method) for method in METHODS}
    for sizes in (
        [(200_000, 100, 200), (2_000_000, 100, 2000)],
        [(100_000, 10_000, 100), (1_000_000, 100_000, 1000)],
    ):
        tables = [cf.simulate.preferences(*size, careless=0.2).labels for size in sizes]
        print(f"\n{sizes[0][1]:,} and {sizes[1][1]:,} items")
        print_growth(calls, *tables)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "coverage", "speed", "growth"])
    parser.add_argument("data", nargs="?")
    parser.add_argument("--cpu", action="store_true", help="time speed by the CPU's clock")
    arguments = parser.parse_args()
    if arguments.part == "accuracy" and arguments.data is None:
        parser.error("accuracy needs the data folder")
    parts = {
        "accuracy": partial(accuracy, arguments.data),
        "coverage": coverage,
        "speed": partial(speed, time.process_time if arguments.cpu else time.perf_counter),
        "growth": growth,
    }
    parts[arguments.part]()


if __name__ == "__main__":
    main()
