"""How much of auto's score comes from its constants, and whether calibrate works with little gold.

python benchmarks/auto_constants.py FOLDER

Constants are chosen on a random half of the data sets and scored on the other half. Sets that
share their examples stay on one side.
"""

import argparse
import itertools
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from common import print_table, real_crowds

import crowdframe as cf
from crowdframe.inference.methods.auto import pooling, procedure

CONSTANTS = [
    (pooling, "_OWN_ACCURACY"),
    (pooling, "_CROWD_ACCURACY"),
    (procedure, "_VOTE_PER_DEPENDENCE"),
    (procedure, "_CORRELATION_PER_DEPENDENCE"),
]
LEAVES = ("leaves6", "alder", "oak", "maple", "tilia", "poplar", "eucalyptus")


def family(name):
    return "leaves" if name in LEAVES else name.split("_")[0].rstrip("0123456789")


def scores(crowds, method="auto", **options):
    """Each set's accuracy and ECE."""
    return np.array(
        [
            cf.evaluate(cf.aggregate(data.labels, method, **options), data.gold)
            .select("accuracy", "ece")
            .row(0)
            for data in crowds.values()
        ]
    )


def candidates(crowds):
    """Score each constant at half, once and twice its value, with 3, 5 and 10 early rounds."""
    for *factors, rounds in itertools.product(*[(0.5, 1, 2)] * len(CONSTANTS), (3, 5, 10)):
        with ExitStack() as stack:
            for (module, name), factor in zip(CONSTANTS, factors, strict=True):
                stack.enter_context(patch.object(module, name, getattr(module, name) * factor))
            yield scores(crowds, max_iter=rounds)


def held_out(grid, families):
    """Each set's mean scores under the constants that were best on halves without it."""
    rng, sums, counts = np.random.default_rng(0), np.zeros(grid.shape[1:]), np.zeros(len(families))
    distinct = sorted(set(families))
    for _ in range(200):
        chosen_on = np.isin(families, rng.permutation(distinct)[: len(distinct) // 2])
        accuracy, ece = grid[:, chosen_on].mean(axis=1).T
        sums[~chosen_on] += grid[(accuracy - 0.1 * ece).argmax(), ~chosen_on]
        counts += ~chosen_on
    return sums / counts[:, None]


def calibrated(data, method):
    fit, errors = cf.infer(data.labels, method), []
    for seed in range(20):
        drawn = data.gold[np.random.default_rng(seed).permutation(data.gold.height)]
        both = fit.consensus, cf.calibrate(fit, drawn[:50])
        errors.append([cf.evaluate(consensus, drawn[50:])["ece"].item() for consensus in both])
    return np.mean(errors, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds NAME.response.txt and NAME.gold.txt for each set")
    crowds = real_crowds(parser.parse_args().folder)

    grid = np.array(list(candidates(crowds)))
    rows = {
        "the constants as shipped": scores(crowds),
        "chosen on the other half": held_out(grid, [family(name) for name in crowds]),
        f"the least accurate of {len(grid)} settings": grid[grid[:, :, 0].mean(axis=1).argmin()],
        "Dawid-Skene": scores(crowds, "dawid_skene"),
        "the vote": scores(crowds, "majority_vote"),
    }
    header = [f"mean of {len(crowds)} sets", "accuracy", "ECE"]
    print_table(header, ([name, *result.mean(axis=0)] for name, result in rows.items()), digits=4)

    errors = {
        name: np.r_[calibrated(data, "auto"), calibrated(data, "dawid_skene")]
        for name, data in crowds.items()
    }
    errors["mean"] = np.mean(list(errors.values()), axis=0)
    header = ["ECE", "auto", "calibrated", "Dawid-Skene", "calibrated"]
    print_table(header, ([name, *row] for name, row in errors.items()))


if __name__ == "__main__":
    main()
