"""Accuracy and calibration of every method on a folder of data sets, against other implementations.

python benchmarks/accuracy.py FOLDER [--per-set]
"""

import argparse

import polars as pl
from common import print_table, read_reference, real_crowds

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


def summary(scores):
    for (method,), sets in scores.group_by("method", maintain_order=True):
        main, others = sets.filter(suite="main"), sets.filter(pl.col("suite") != "main")
        row = [f"`{method}`", main.height, main["accuracy"].mean(), main["ece"].mean()]
        row.append(f"{100 * (main['accuracy'] - main['our_vote']).min():+.1f}")
        row += [others["accuracy"].mean(), others["ece"].mean()]
        if (peer := PEERS.get(method)) in main.columns:
            both = main.drop_nulls(peer)
            difference = 100 * (both["accuracy"] - both[peer]).mean()
            owner = OWNERS[peer.split("_")[0]]
            row.append(f"{round(difference, 1) + 0:+.1f} ({owner}: {both[peer].mean():.3f})")
        yield [*row, None][:8]


def per_set(scores):
    for (name,), rows in scores.group_by("dataset", maintain_order=True):
        ours, best = rows.filter(method="auto"), rows.sort("accuracy")[-1]
        skene = rows.filter(method="dawid_skene")["accuracy"].item()
        figures = [ours["our_vote"].item(), skene, ours["accuracy"].item(), ours["ece"].item()]
        yield [name, *figures, f"{best['accuracy'].item():.3f} {best['method'].item()}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds NAME.response.txt and NAME.gold.txt for each set")
    parser.add_argument("--reference", help="a CSV of dataset, suite and the peers' accuracies")
    parser.add_argument("--per-set", action="store_true", help="also print one row per data set")
    args = parser.parse_args()

    scores = pl.concat(
        cf.compare(data.labels, data.gold).select("method", "accuracy", "ece", dataset=pl.lit(name))
        for name, data in real_crowds(args.folder).items()
    )
    vote = pl.col("accuracy").filter(pl.col("method") == "majority_vote").first().over("dataset")
    scores = scores.with_columns(our_vote=vote)
    if (reference := read_reference(args.folder, args.reference)) is None:
        scores = scores.with_columns(suite=pl.lit("main"))
    else:
        scores = scores.join(reference, on="dataset", how="left", maintain_order="left")
        scores = scores.with_columns(pl.col("suite").fill_null("main"))
    header = [
        "method",
        "sets",
        "accuracy",
        "ECE",
        "worst against the vote",
        "other sets: accuracy",
        "ECE",
        "against a peer",
    ]
    print_table(header, summary(scores))
    if args.per_set:
        print_table(["set", "vote", "Dawid-Skene", "auto", "auto's ECE", "best"], per_set(scores))


if __name__ == "__main__":
    main()
