"""Accuracy and calibration of every method on the public data sets, and against other programs.

python benchmarks/accuracy.py DATA [--output FILE]
"""

import argparse
from pathlib import Path

import polars as pl
from common import all_sets, print_table

import crowdframe as cf

PEERS = {
    "majority_vote": "vote",
    "dawid_skene": "crowdkit_ds",
    "gal_dawid_skene": "ceka_ds",
    "glad": "crowdkit_glad",
    "zencrowd": "crowdkit_onecoin",
    "kos": "ceka_kos",
    "plat": "ceka_plat",
    "awmv": "ceka_awmv",
    "gtic": "ceka_gtic",
    "iwmv": "ceka_iwmv",
    "mace": "crowdkit_mace",
    "bwa": "li_bwa",
    "ibcc": "li_ibcc",
    "ebcc": "li_ebcc",
}
OWNERS = {"crowdkit": "crowd-kit", "ceka": "CEKA", "li": "Li", "vote": "expected"}


SCORES = ("accuracy", "brier", "ece")


def by_method(results, peers):
    for (method,), sets in results.group_by("method", maintain_order=True):
        main = sets.join(peers, "dataset")
        row = [f"`{method}`", sets.height, *sets.select(SCORES).mean().row(0)]
        row += [f"{100 * sets['lead'].min():+.1f}", main["accuracy"].mean(), None]
        if peer := PEERS.get(method):
            lead = 100 * (main["accuracy"] - main[peer]).mean()
            row[-1] = f"{round(lead, 1) + 0:+.1f} ({OWNERS[peer.split('_')[0]]})"
        yield row


def by_family(results):
    for (family,), sets in results.group_by("family", maintain_order=True):
        for method in ("auto", "majority_vote", "dawid_skene", "mace", "ebcc"):
            own = sets.filter(method=method)
            yield [family, f"`{method}`", own.height, *own.select(SCORES).mean().row(0)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="holds the folders crowd and panels")
    parser.add_argument("--output", help="keep the results here, and resume from it")
    args = parser.parse_args()
    sets, about = all_sets(args.data)
    reference = Path(args.data).resolve().parent / "reference"
    peers, panels = (pl.read_csv(reference / name) for name in ("accuracy.csv", "panels.csv"))
    # The vote's accuracy with ties broken at random, so that no lead is the luck of one draw.
    votes = pl.concat(table.select("dataset", expected="vote") for table in (peers, panels))

    results = cf.benchmark(sets, output=args.output).filter(pl.col("error").is_null())
    results = results.join(about.join(votes, "dataset"), "dataset", maintain_order="left")
    results = results.with_columns(lead=pl.col("accuracy") - pl.col("expected"))

    header = ["method", "sets", "accuracy", "Brier", "ECE", "worst against the vote", "main suite"]
    print_table([*header, "against a peer"], by_method(results, peers.filter(suite="main")))
    print_table(["family", "method", "sets", "accuracy", "Brier", "ECE"], by_family(results))
    ranks = cf.rank_methods(results.filter(pl.len().over("method") == len(sets)))
    print_table(ranks.columns, ranks.rows())
    ours = results.filter(method="auto").sort("lead").select("dataset", *SCORES, "lead")
    print_table(ours.columns, ours.rows())


if __name__ == "__main__":
    main()
