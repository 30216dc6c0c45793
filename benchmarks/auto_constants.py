"""How much of auto's score comes from the choice of its constants.

python benchmarks/auto_constants.py DATA

Constants are chosen on a random half of the sources, and scored on the other half.
"""

import argparse
import itertools
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from common import all_sets, print_table, scores_of

import crowdframe as cf
from crowdframe.inference.methods.auto import blend, evidence, pooling

CHOICES = {
    (blend, "_MAX_VOTE"): (0.45, 0.75, 0.9),
    (blend, "_VOTE_PER_DEPENDENCE"): (8.0, 16.0, 32.0),
    (blend, "_CORRELATION_PER_DEPENDENCE"): (1.0, 2.0, 4.0),
    (evidence, "_ENOUGH_EVIDENCE"): (2.0, 6.0, 18.0),
    (pooling, "_OWN_ACCURACY"): (1.5, 3.0, 6.0),
}


def scores(sets, method="auto"):
    return np.array([scores_of(cf.infer(x.labels, method), x.gold) for x in sets.values()])


def candidates(sets):
    for values in itertools.product(*CHOICES.values()):
        with ExitStack() as stack:
            for (module, name), value in zip(CHOICES, values, strict=True):
                stack.enter_context(patch.object(module, name, value))
            yield scores(sets)


def held_out(grid, sources):
    """Each set's mean scores under the constants that were best on halves without it."""
    rng, sums, counts = np.random.default_rng(0), np.zeros(grid.shape[1:]), np.zeros(len(sources))
    distinct = sorted(set(sources))
    for _ in range(200):
        chosen_on = np.isin(sources, rng.permutation(distinct)[: len(distinct) // 2])
        accuracy, brier, _ = grid[:, chosen_on].mean(axis=1).T
        sums[~chosen_on] += grid[(accuracy - brier).argmax(), ~chosen_on]
        counts += ~chosen_on
    return sums / counts[:, None]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="holds the folders crowd and panels")
    sets, about = all_sets(parser.parse_args().data)

    grid = np.array(list(candidates(sets)))
    rows = {
        "the constants as shipped": scores(sets),
        "chosen on the other half": held_out(grid, about["source"].to_list()),
        f"the least accurate of {len(grid)} settings": grid[grid[:, :, 0].mean(axis=1).argmin()],
        "majority vote": scores(sets, "majority_vote"),
    }
    header = [f"mean of {len(sets)} sets", "accuracy", "Brier", "ECE"]
    print_table(header, ([name, *result.mean(axis=0)] for name, result in rows.items()), digits=4)


if __name__ == "__main__":
    main()
